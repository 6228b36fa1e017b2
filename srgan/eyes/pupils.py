"""Reads labelled pupil centres."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from srgan.errors import SrganError
from srgan.media.tables import FileIndex, read_table

_COORDINATES = ("x1", "y1", "x2", "y2")
_NUMBER = re.compile(r"\+?(\d+|\d{1,3}([ .,']\d{3})+)([.,]\d*)?([eE][-+]?\d{1,2})?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1.101 is about one, or about a thousand.


def read_pupils(path: Path) -> FileIndex[np.ndarray]:
    """From columns file, x1, y1, x2 and y2, in pixels. The two eyes may come in either order."""
    pupils: FileIndex[np.ndarray] = FileIndex(path)
    rows = list(read_table(path, ("file", *_COORDINATES)))
    point = _decimal_mark([row[name] for _, row in rows for name in _COORDINATES])
    for line, row in rows:
        values = [_number(row[name], point) for name in _COORDINATES]
        for name, value in zip(_COORDINATES, values, strict=True):
            if value is None:
                raise SrganError(
                    f"{path}, line {line}: {name} is '{row[name]}'. Write pixels, as in 1234.5,"
                    " with one decimal mark throughout and none between thousands."
                )
        points = np.array(values).reshape(2, 2)
        if (points[0] == points[1]).all():
            raise SrganError(f"{path}, line {line}: both pupils are at one place. Correct the row.")
        pupils.add(line, row["file"], points)
    return pupils


def _decimal_mark(cells: list[str]) -> str:
    """The one that the cells which can be read only one way use. Empty if they do not tell."""
    clear = [cell for cell in cells if not _EITHER.fullmatch(cell)]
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
