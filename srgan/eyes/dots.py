"""Reads DOTS.csv: where a person was told to look, and in which picture or at what time."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from srgan.errors import SrganError, some_of
from srgan.media.inputs import Input
from srgan.media.numbers import read_numbers
from srgan.media.tables import FileIndex, Row, read_table

FEWEST_PLACES, MOST_DOTS = 5, 10_000
_REACTION_SECONDS = 0.3  # The eyes take about this long to reach a new dot.

log = logging.getLogger(__name__)


class Dot(NamedTuple):
    place: tuple[float, float]
    start_s: float | None  # None where it holds for the whole file.
    end_s: float | None

    def covers(self, time_s: float | None) -> bool:
        if self.start_s is None or self.end_s is None or time_s is None:
            return True
        settled = self.start_s + min(_REACTION_SECONDS, (self.end_s - self.start_s) / 3)
        return settled <= time_s < self.end_s


class Dots:
    def __init__(self, path: Path, inputs: Sequence[Input]) -> None:
        """With no inputs, they are for a camera."""
        self.path, self._by_file = path, dict[str | None, list[Dot]]()
        named: dict[str, list[Dot]] = {}
        for file, dot in _read(path):
            named.setdefault(file, []).append(dot)
        places = {dot.place for dots in named.values() for dot in dots}
        if (
            len(places) < FEWEST_PLACES
            or min(len(set(axis)) for axis in zip(*places, strict=True)) < 2
        ):
            raise SrganError(
                f"{path}: has {len(places)} places. Give {FEWEST_PLACES} or more, over the whole"
                " screen."
            )
        if "" in named:
            self._by_file[_only_video(path, inputs)] = named.pop("")
        if named:
            self._match(named, inputs)

    def of(self, row: Row) -> Dot | None:
        """The one that was shown when this row of `eyes track` was taken."""
        dots = self._by_file.get(row["file"]) or self._by_file.get(None, [])
        return next((dot for dot in dots if dot.covers(row.get("time_s"))), None)

    def _match(self, named: dict[str, list[Dot]], inputs: Sequence[Input]) -> None:
        index, matched = FileIndex[str](self.path), dict[str, str]()
        for name in named:
            index.add(0, name, name.casefold())
        dots = {file.casefold(): own for file, own in named.items()}
        for source in inputs:
            if (file := index.get(source.name) or index.get(source.own_name)) is None:
                continue
            if matched.setdefault(file, source.name) != source.name:
                raise SrganError(
                    f"{self.path}: {file} could be {matched[file]} or {source.name}."
                    " Give its folder too."
                )
            self._by_file.setdefault(source.name, []).extend(dots[file])
        if len(missing := [file for file in dots if file not in matched]) > len(dots) / 2:
            raise SrganError(f"{self.path}: no input is named {some_of(missing)}. Check the names.")
        if missing:
            log.warning("%s: no input is named %s. Left out.", self.path, some_of(missing))


def _read(path: Path) -> list[tuple[str, Dot]]:
    rows = []
    for entry in read_table(path, ("x", "y", "file"), ("x", "y", "start_s", "end_s")):
        rows.append(entry)
        if len(rows) > MOST_DOTS:
            raise SrganError(f"{path}: over the limit of {MOST_DOTS:,} dots. Give fewer.")
    timed = [(line, row) for line, row in rows if row.get("starts") or not row.get("file")]
    spans = read_numbers(path, timed, ("start_s", "end_s"), has_thousands=False)
    span_at = {line: span for (line, _), span in zip(timed, spans, strict=True)}
    found = []
    for (line, row), (x, y) in zip(rows, read_numbers(path, rows, ("x", "y")), strict=True):
        start, end = span_at.get(line) or (None, None)
        if start is not None and end is not None and end <= start:
            raise SrganError(f"{path}, line {line}: end_s is not after start_s. Correct the row.")
        found.append((row.get("file", ""), Dot((x, y), start, end)))
    return found


def _only_video(path: Path, inputs: Sequence[Input]) -> str | None:
    videos = [each.name for each in inputs if each.kind == "video"]
    if inputs and len(videos) != 1:
        raise SrganError(
            f"{path}: gives times, and there are {len(videos)} videos. Add a column file that names"
            " the picture or the video of each dot."
        )
    return videos[0] if videos else None
