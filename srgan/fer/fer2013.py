"""FER2013 in its three CSV layouts, and the votes of FER+."""

import logging
from functools import partial
from pathlib import Path

import numpy as np

from srgan.data.labels import EXPRESSIONS, canonical
from srgan.errors import SrganError
from srgan.fer.examples import Example
from srgan.media.tables import read_table, whole_number

SIDE = 48
_CODES: dict[int | None, str] = dict(
    enumerate(("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"))
)
_SPLITS = {"training": "train", "publictest": "test", "privatetest": "private_test"}
_VOTES = (
    *("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt"),
    *("unknown", "nf"),
)

log = logging.getLogger(__name__)


def read_csv(path: Path) -> list[Example]:
    """From a column `pixels`, with `emotion` and `Usage` where the file has them."""
    examples: list[Example] = []
    for line, row in read_table(path, ("pixels",)):
        place = f"{path}, line {line} (row {len(examples) + 1})"
        label = split = None
        if "emotion" in row:
            label = _CODES.get(whole_number(row["emotion"])) or canonical(row["emotion"])
            if label not in (*EXPRESSIONS, "contempt"):
                raise SrganError(
                    f"{place}: unknown label '{row['emotion']}'. Write 0 to 6, or an expression."
                )
        if "usage" in row and not (split := _SPLITS.get(row["usage"].casefold())):
            raise SrganError(
                f"{place}: unknown usage '{row['usage']}'."
                " Write Training, PublicTest or PrivateTest."
            )
        load = partial(np.repeat, _pixels(row["pixels"], place), 3, 2)
        examples.append(Example(f"row {len(examples) + 1}", load, label, split))
    if not examples:
        raise SrganError(f"{path}: has no row below its header. Use a whole copy.")
    return examples


def _pixels(cell: str, place: str) -> np.ndarray:
    try:
        pixels = np.loadtxt([cell], np.int64, comments=None) if cell else np.empty(0, int)
        if (pixels >> 8).any():
            raise ValueError
    except ValueError:
        raise SrganError(f"{place}: a pixel is not from 0 to 255. Correct the row.") from None
    if pixels.size != SIDE**2:
        raise SrganError(f"{place}: has {pixels.size} pixels, not {SIDE**2}. Correct the row.")
    return pixels.astype(np.uint8).reshape(SIDE, SIDE, 1)


def with_votes(examples: list[Example], path: Path) -> list[Example]:
    """Relabel by the most votes in `fer2013new.csv`, whose rows are those of `fer2013.csv`."""
    rows = list(read_table(path, _VOTES))
    if len(rows) != len(examples):
        raise SrganError(
            f"{path}: has {len(rows)} rows for {len(examples)} faces. Votes join by row,"
            " so use both files whole."
        )
    kept = []
    for example, (line, row) in zip(examples, rows, strict=True):
        votes = {name: count for name in _VOTES if (count := whole_number(row[name])) is not None}
        if len(votes) < len(_VOTES):
            raise SrganError(f"{path}, line {line}: a vote is not a count. Correct the row.")
        if example.split and _SPLITS.get(row.get("usage", "").casefold()) not in (
            None,
            example.split,
        ):
            raise SrganError(f"{path}, line {line}: its usage is not its face's. Undo any sorting.")
        first, second, *_ = sorted(_VOTES, key=lambda name: -votes[name])
        if votes[first] > votes[second] and first not in ("unknown", "nf"):
            kept.append(example._replace(label=canonical(first)))
    log.info("%d faces are left out: tied, unknown or not a face.", len(examples) - len(kept))
    return kept
