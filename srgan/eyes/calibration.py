"""From a face's gaze to a point on the screen, by a fit to dots that the person looked at."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from srgan.errors import SrganError
from srgan.eyes.dots import FEWEST_PLACES, Dot, Dots
from srgan.eyes.rows import GAZE
from srgan.media.tables import Row

_RIDGE = 0.3  # On inputs of unit spread.


def with_viewer(rows: Iterable[Row]) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether it is that of its frame's nearest face, who is taken to be viewing."""
    for _, group in itertools.groupby(rows, lambda row: (row["file"], row["frame"])):
        faces = list(group)
        nearest = min(faces, key=lambda row: row.get("head_z_cm", np.inf))
        yield from ((row, row is nearest) for row in faces)


class Calibration:
    """Each axis has a line of its own, through the irises' offset and the gaze angle along it.

    More inputs, such as the head's angles, fit a dozen dots better and other places worse.
    """

    def __init__(self, dots: Dots, rows: Iterable[Row]) -> None:
        seen: dict[tuple[str, Dot], list[np.ndarray]] = defaultdict(list)
        for row, is_viewer in with_viewer(rows):
            if is_viewer and row["status"] == "ok" and (dot := dots.of(row)):
                seen[row["file"], dot].append(_inputs(row))
        places = np.array([dot.place for _, dot in seen])
        self.count = len({dot.place for _, dot in seen})
        if self.count < FEWEST_PLACES:
            raise SrganError(
                f"{dots.path}: both irises are seen at {self.count} of its places, and"
                f" {FEWEST_PLACES} are needed. Check its names or times, and the light."
            )
        inputs = np.array([np.median(own, axis=0) for own in seen.values()])
        self._lines = _fit(inputs, places)
        self.errors: dict[tuple[float, ...], float] = {}  # At each place, by a fit to the others.
        for place in np.unique(places, axis=0):
            is_out = (places == place).all(1)
            guesses = _apply(_fit(inputs[~is_out], places[~is_out]), inputs[is_out])
            self.errors[tuple(place)] = float(np.linalg.norm(guesses - place, axis=1).mean())
        self.guessing = float(np.linalg.norm(places - places.mean(0), axis=1).mean())

    @property
    def error(self) -> float:
        return float(np.mean(list(self.errors.values())))

    def point(self, row: Row) -> list[float]:
        """For a row whose status is `ok`."""
        return _apply(self._lines, _inputs(row)[None])[0].tolist()


def _inputs(row: Row) -> np.ndarray:
    """(axis, input)."""
    offsets = (
        (row[f"left_gaze_{a}_eye_widths"] + row[f"right_gaze_{a}_eye_widths"]) / 2 for a in "xy"
    )
    return np.array(
        [[offset, row.get(name, 0)] for offset, name in zip(offsets, GAZE, strict=True)]
    )


def _fit(inputs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each axis, the slopes and then the intercept."""
    lines = []
    for own, wanted in zip(inputs.swapaxes(0, 1), places.T, strict=True):
        mean, spread = own.mean(0), own.std(0) + 1e-9
        scaled = (own - mean) / spread
        ridged = scaled.T @ scaled + _RIDGE * np.eye(len(mean))
        slopes = np.linalg.solve(ridged, scaled.T @ (wanted - wanted.mean())) / spread
        lines.append([*slopes, wanted.mean() - slopes @ mean])
    return np.array(lines)


def _apply(lines: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    return (inputs * lines[:, :-1]).sum(2) + lines[:, -1]
