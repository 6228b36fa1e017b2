"""Fixations by pymovements' I-DT (Salvucci and Goldberg 2000), the saccades between, and blinks."""

import itertools
import math
from collections.abc import Iterator
from types import ModuleType

import numpy as np

from srgan.errors import missing_extra
from srgan.eyes.recordings import Series
from srgan.eyes.rows import GAZE, SCREEN
from srgan.media.tables import Row

EVENT_COLUMNS = ["file", "track", "event", "start_s", "end_s", "duration_s", *GAZE, "amplitude_deg"]
_SHORTEST_FIXATION, _LONGEST_SACCADE, _LONGEST_BLINK = 0.1, 0.2, 0.5  # Seconds.
# A fixation's spread in x plus that in y: so many degrees, or times the recording's own precision.
_LEAST_SPREAD, _SPREAD_IN_STEPS = 3, 6


def import_pymovements() -> ModuleType:
    with missing_extra("The table of events", "eyes"):
        import pymovements
    return pymovements


def events_of(series: Series) -> list[Row]:
    """In order of time. Each lasts from its first frame to the frame after its last."""
    steps = np.diff(series.times) / np.diff(series.frames)
    if not len(steps) or (step := float(np.median(steps))) <= 0:
        return []
    events = [*_closures(series, step)]
    for run in series.runs(series.has_gaze):
        events += _movements(series, run, step)
    for event in events:
        event["duration_s"] = event["end_s"] - event["start_s"]
    return sorted(events, key=lambda event: event["start_s"])


def _closures(series: Series, step: float) -> Iterator[Row]:
    for run in series.runs(series.is_closed):
        start, end = series.times[run[0]], series.times[run[-1]] + step
        is_blink = series.is_blinking[run].any() and end - start <= _LONGEST_BLINK
        yield {"event": "blink" if is_blink else "eyes_closed", "start_s": start, "end_s": end}


def _movements(series: Series, run: np.ndarray, step: float) -> list[Row]:
    shortest, gaze = max(2, math.ceil(_SHORTEST_FIXATION / step - 0.1)), series.gaze[run]
    if len(run) <= shortest:
        return []
    spread = max(_LEAST_SPREAD, _SPREAD_IN_STEPS * (series.precision or 0))
    found = import_pymovements().events.idt(gaze, None, shortest, spread).frame
    fixations = []
    for first, last in zip(found["onset"], found["offset"], strict=True):
        # I-DT's window ends on the sample that broke it, which is the saccade's.
        own = run[first : last + (np.ptp(gaze[first : last + 1], axis=0).sum() < spread)]
        start, end = series.times[own[0]], series.times[own[-1]] + step
        row = {"event": "fixation", "start_s": start, "end_s": end}
        places = zip(
            (*GAZE, *SCREEN), np.hstack([series.gaze[own], series.screen[own]]).T, strict=True
        )
        fixations.append(
            row | {name: np.median(each) for name, each in places if not np.isnan(each).any()}
        )
    saccades = []
    for before, after in itertools.pairwise(fixations):
        amplitude = np.hypot(*(after[name] - before[name] for name in GAZE))
        if after["start_s"] - before["end_s"] <= _LONGEST_SACCADE and amplitude > spread / 2:
            span = {"start_s": before["end_s"], "end_s": after["start_s"]}
            saccades.append({"event": "saccade", "amplitude_deg": amplitude} | span)
    return fixations + saccades
