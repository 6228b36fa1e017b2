"""The plot of each recording's expressions in time."""

from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from srgan.media.tables import Row
from srgan.studies.parts import Chapter
from srgan.studies.report import Report
from srgan.studies.timelines import Panel, timeline

WARNING = "These are facial expressions, not what people feel."
_MOST_PLOTTED = 8  # Tracks of a recording: the longest.


class Timelines:
    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self._values: dict[str, dict[int, array[float]]] = {}

    def add(self, row: Row) -> None:
        if row.get("time_s") is not None:
            tracks = self._values.setdefault(row["file"], defaultdict(lambda: array("d")))
            if "track" in row:
                tracks[row["track"]].extend(row[each] for each in ("frame", "time_s", *self.labels))

    def summary(self) -> list[Row]:
        """For each track, the share of its frames in which each label is the likeliest."""
        rows = []
        for name in self._values:
            for track, table in self._tables(name).items():
                counts = np.bincount(table[:, 2:].argmax(1), minlength=len(self.labels))
                shares = dict(zip(self.labels, counts / len(table), strict=True))
                rows.append({"file": name, "track": track, "frames": len(table)} | shares)
        return rows

    def report(self) -> Report:
        chapters = []
        for name in self._values:
            tables = self._tables(name)
            longest = sorted(sorted(tables, key=lambda each: -len(tables[each]))[:_MOST_PLOTTED])
            panels = [self._panel(track, tables[track]) for track in longest]
            method = f"The probability of each label, for at most {_MOST_PLOTTED} tracks."
            plots = [timeline("Expressions", method, panels)] if panels else []
            chapters.append(Chapter(name, [] if panels else ["No face is found."], [*plots]))
        return Report("Expressions in time", [WARNING], "", chapters)

    def _tables(self, name: str) -> dict[int, np.ndarray]:
        width = len(self.labels) + 2
        return {key: np.array(own).reshape(-1, width) for key, own in self._values[name].items()}

    def _panel(self, track: int, table: np.ndarray) -> Panel:
        columns = zip(self.labels, table.T[2:], strict=True)
        return Panel(
            f"Face {track}", [(name, table[:, 0], table[:, 1], own) for name, own in columns]
        )
