"""What `eyes track` says of each recording: a line for the terminal, and a page with its plot."""

import numpy as np

from srgan.eyes.calibration import Calibration
from srgan.eyes.recordings import Recording, Recordings
from srgan.media.tables import Row
from srgan.studies.parts import Chapter
from srgan.studies.report import Report
from srgan.studies.timelines import Panel, timeline


def recording_line(summary: Row) -> str:
    precision = summary["precision_deg"]
    steadiness = "unknown" if precision is None else f"{precision:.2f} degrees from frame to frame"
    return (
        f"{summary['frames']:,} frames, {summary['gaze_lost']:.0%} without gaze and"
        f" {summary['face_lost']:.0%} without a face; precision {steadiness};"
        f" {summary['enhanced']:.0%} enhanced."
    )


def calibration_line(calibration: Calibration) -> str:
    return (
        f"Calibrated on {calibration.count} dots. The mean error on a dot that is left out is"
        f" {calibration.error:.4g}, in their unit; always guessing their centre gives"
        f" {calibration.guessing:.4g}."
    )


def summary_report(recordings: Recordings, calibration: Calibration | None) -> Report:
    chapters = [
        Chapter(name, [recording_line(each.summary())], [timeline("Gaze", _METHOD, _panels(each))])
        for name, each in recordings.items()
    ]
    answer = [f"{len(chapters)} recording{'' if len(chapters) == 1 else 's'}."]
    answer += [calibration_line(calibration)] if calibration else []
    introduction = "Precision is the median step of the gaze direction between consecutive frames."
    return Report("Eye tracking", answer, introduction, chapters)


_METHOD = "A line for each face. It is broken where an iris is not seen."


def _panels(recording: Recording) -> list[Panel]:
    titles = ("Degrees right", "Degrees down", "Screen x", "Screen y", "Eyes closed")
    panels = [Panel(title, []) for title in titles]
    for track, series in recording.tracks.items():
        values = (*series.gaze.T, *series.screen.T, series.is_closed.astype(float))
        for panel, own in zip(panels, values, strict=True):
            if not np.isnan(own).all():
                panel.lines.append((f"face {track}", series.frames, series.times, own))
    return [panel for panel in panels if panel.lines]
