"""Reads which group each image belongs to, and whom it shows."""

from collections.abc import Sequence
from pathlib import Path

from srgan.media.tables import FileIndex, read_table

UNGROUPED = "(no group)"


def read_groups(path: Path, names: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """By name, from a column `file` and `group`, `person` or both. Letter case parts no two."""
    cells: FileIndex[tuple[str, str]] = FileIndex(path)
    spellings: dict[str, str] = {}
    has_groups = False
    for line, row in read_table(path, ("file", "group"), ("file", "person")):
        group, has_groups = " ".join(row.get("group", "").split()), "group" in row
        group = spellings.setdefault(group.casefold(), group)
        cells.add(line, row["file"], (group, row.get("person", "").casefold()))
    cells.check_covers(names)
    found = {name: cells.get(name) or ("", "") for name in names}
    groups = {name: group or UNGROUPED for name, (group, _) in found.items() if has_groups}
    return groups, {name: person for name, (_, person) in found.items() if person}
