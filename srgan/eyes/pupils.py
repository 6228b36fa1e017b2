"""Reads labelled pupil centres."""

from pathlib import Path

import numpy as np

from srgan.errors import SrganError
from srgan.media.numbers import read_numbers
from srgan.media.tables import FileIndex, read_table

_COORDINATES = ("x1", "y1", "x2", "y2")


def read_pupils(path: Path) -> FileIndex[np.ndarray]:
    """From columns file, x1, y1, x2 and y2, in pixels. The two eyes may come in either order."""
    pupils: FileIndex[np.ndarray] = FileIndex(path)
    rows = list(read_table(path, ("file", *_COORDINATES)))
    for (line, row), values in zip(rows, read_numbers(path, rows, _COORDINATES), strict=True):
        points = np.array(values).reshape(2, 2)
        if points.min() < 0:
            raise SrganError(f"{path}, line {line}: a pupil is outside the photo. Correct the row.")
        if (points[0] == points[1]).all():
            raise SrganError(f"{path}, line {line}: both pupils are at one place. Correct the row.")
        pupils.add(line, row["file"], points)
    return pupils
