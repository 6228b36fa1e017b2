"""Numbers in a table, however a spreadsheet's locale has written them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from srgan.errors import SrganError
from srgan.media.tables import heading

_NUMBER = re.compile(r"(\d+|\d{1,3}([ .,']\d{3})+)([.,]\d*)?([eE][-+]?\d{1,2})?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1.101 is about one, or about a thousand.


def read_numbers(
    path: Path,
    rows: Sequence[tuple[int, dict[str, str]]],
    columns: Sequence[str],
    has_thousands: bool = True,
) -> list[list[float]]:
    """These columns of rows from `read_table`. Without `has_thousands`, any mark is a decimal."""
    cells = [[row.get(heading(name), "") for name in columns] for _, row in rows]
    unsigned = [[re.sub(r"^[-+\u2212]", "", cell) for cell in own] for own in cells]
    point = _decimal_mark([cell for own in unsigned for cell in own], has_thousands)
    found: list[list[float]] = []
    for (line, _), own, sizes in zip(rows, cells, unsigned, strict=True):
        found.append([])
        for name, cell, size in zip(columns, own, sizes, strict=True):
            if (value := _number(size, point)) is None:
                raise SrganError(
                    f"{path}, line {line}: {name} is '{cell}'. Write a number, as in 1234.5,"
                    " with one decimal mark throughout and none between thousands."
                )
            found[-1].append(-value if cell.startswith(("-", "\u2212")) else value)
    return found


def _decimal_mark(cells: list[str], has_thousands: bool) -> str:
    """The one that the cells which can be read only one way use. Empty if they do not tell."""
    clear = [cell for cell in cells if not (has_thousands and _EITHER.fullmatch(cell))]
    marks = Counter(found[1] for cell in clear if (found := re.search(r"([.,])\d*$", cell)))
    if marks:
        return marks.most_common(1)[0][0]
    # 120.125 is a place in a photo only as a decimal, but 1.101 could be either.
    thousands = [cell for cell in cells if re.fullmatch(r"\d\.\d{3}", cell)]
    return "" if thousands or any("," in cell for cell in cells) else "."


def _number(cell: str, point: str) -> float | None:
    if not _NUMBER.fullmatch(cell) or (not point and _EITHER.fullmatch(cell)):
        return None
    whole, _, fraction = cell.partition(point or ".")
    groups = re.split(r"[ .,']", whole)
    if any(len(group) != 3 for group in groups[1:]) or re.search(r"[ .,']", fraction):
        return None
    return float("".join(groups) + (f".{fraction}" if fraction else ""))
