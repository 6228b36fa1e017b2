"""Recognises what release 0.1.0 wrote in a folder of synthetic faces.

It kept no record. But it wrote its files one after another, so one that is newer has been edited.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from srgan.errors import SrganError
from srgan.fer.synth.generation import Settings
from srgan.media.tables import read_table
from srgan.outputs import Outputs

_WRITING_SECONDS = 10


def adopt_earlier_files(folder: Path, images: Sequence[Path], outputs: Outputs) -> None:
    """`images` are the folders that are to be filtered."""
    record, table, report = (
        folder / each for each in ("settings.json", "filters.csv", "report.html")
    )
    keys = {"format_version", *(each.name for each in fields(Settings))}
    with suppress(OSError, ValueError, TypeError):
        if not outputs.knows(record) and set(json.loads(record.read_bytes())) == keys:
            latest = record.stat().st_mtime + _WRITING_SECONDS
            _adopt([record, folder / "prompts.csv"], latest, outputs)
    with suppress(OSError, SrganError):
        rows = [row for _, row in read_table(table, ("file", "label", "status", "face"))]
        if not outputs.knows(table) and all((images[0] / row["file"]).exists() for row in rows):
            faces = [folder / row["face"] for row in rows if row["face"].startswith("faces/")]
            latest = min(report.stat().st_mtime, table.stat().st_mtime + _WRITING_SECONDS)
            _adopt([table, *faces, report], latest, outputs)


def _adopt(paths: Iterable[Path], latest: float, outputs: Outputs) -> None:
    for path in paths:
        if path.is_file() and path.stat().st_mtime <= latest:
            outputs.adopt(path)
