"""The rows of each video as series in time, and how good they are."""

from array import array
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from srgan.eyes.rows import GAZE, SCREEN
from srgan.media.tables import Row

_KEPT = ("frame", "time_s", *GAZE, *SCREEN, "blink", "enhanced")


class Series(NamedTuple):
    """Of one face. What was not measured is NaN."""

    frames: np.ndarray
    times: np.ndarray
    gaze: np.ndarray  # (samples, 2)
    screen: np.ndarray  # (samples, 2)
    is_blinking: np.ndarray
    is_enhanced: np.ndarray
    is_closed: np.ndarray

    @property
    def has_gaze(self) -> np.ndarray:
        return ~np.isnan(self.gaze[:, 0])

    @property
    def precision(self) -> float | None:
        """Degrees from one frame to the next. It is the median, which saccades do not move."""
        steps = np.linalg.norm(np.diff(self.gaze, axis=0), axis=1)[np.diff(self.frames) == 1]
        return None if np.isnan(steps).all() else float(np.nanmedian(steps))

    def runs(self, holds: np.ndarray) -> list[np.ndarray]:
        """The indices of each stretch of consecutive frames in which this holds."""
        (indices,) = holds.nonzero()
        breaks = (np.diff(self.frames[indices]) != 1).nonzero()[0] + 1
        return np.split(indices, breaks) if len(indices) else []


class Recording:
    """It takes 72 bytes for each frame and face."""

    def __init__(self) -> None:
        self.frames = 0
        self._values: dict[int, array[float]] = defaultdict(lambda: array("d"))

    def add(self, row: Row) -> None:
        self.frames = row["frame"] + 1
        if "track" in row:
            values = (row.get(name, np.nan) for name in _KEPT)
            self._values[row["track"]].extend([*values, row["status"] == "eyes_closed"])

    @property
    def tracks(self) -> dict[int, Series]:
        tracks = {}
        for track, values in self._values.items():
            table = np.array(values).reshape(-1, len(_KEPT) + 1)
            columns = *table.T[:2], table[:, 2:4], table[:, 4:6], *(table.T[6:] == 1)
            tracks[track] = Series._make(columns)
        return tracks

    def summary(self) -> Row:
        """Shares are of its frames. The precision is that of the face that has most gaze."""
        tracks = list(self.tracks.values())
        longest = max(tracks, key=lambda each: each.has_gaze.sum(), default=None)

        def share(frames: list[np.ndarray]) -> float:
            return len(np.unique(np.concatenate([[], *frames]))) / self.frames

        return {
            "frames": self.frames,
            "tracks": len(tracks),
            "face_lost": 1 - share([each.frames for each in tracks]),
            "gaze_lost": 1 - share([each.frames[each.has_gaze] for each in tracks]),
            "enhanced": share([each.frames[each.is_enhanced] for each in tracks]),
            "precision_deg": longest.precision if longest else None,
        }


class Recordings(dict[str, Recording]):
    """By file. Images have none."""

    def add(self, row: Row) -> None:
        if row.get("time_s") is not None:
            self.setdefault(row["file"], Recording()).add(row)
