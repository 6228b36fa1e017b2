"""`srgan eyes compare`: whether enhancement helps a tracker, as a table and a report."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from srgan.degradation.conditions import check_conditions
from srgan.errors import SrganError
from srgan.evaluation.comparison import Row
from srgan.evaluation.evaluate import CONDITION_NOTES
from srgan.evaluation.report import Chapter, Table, write_report
from srgan.evaluation.statistics import RESAMPLES, Difference, paired_difference
from srgan.eyes.geometry import EyeTracker
from srgan.eyes.pupils import read_pupils
from srgan.eyes.trials import (
    BLOCK_SECONDS,
    METHODS,
    STILL_FACES,
    STILL_FRAMES,
    STILL_MEGAPIXELS,
    Trials,
)
from srgan.media.folders import images_at, is_video
from srgan.media.tables import write_table
from srgan.upscaling.upscaler import Upscaler

DEFAULT_CONDITIONS = ("noisy", "webcam", "harsh")
MEASURES = {
    "error": (
        "Iris error",
        "the mean distance of the iris centres from the tracker's answer on the original",
    ),
    "pupil_error": ("Pupil error", "their distance from the labelled pupils"),
    "jitter": (
        "Jitter",
        f"their RMS spread over {STILL_FRAMES} frames of one still face with fresh noise,"
        f" for the first {STILL_FACES} faces, or until they pass {STILL_MEGAPIXELS} megapixels",
    ),
    "bias_x": ("Bias right", "their mean shift from the answer on the original"),
    "bias_y": ("Bias down", "likewise"),
}


def compare(
    upscaler: Upscaler,
    source: Path,
    output: Path,
    conditions: Sequence[str] = (),
    pupils: Path | None = None,
    tracker: EyeTracker | None = None,
) -> list[Chapter]:
    """Write `scores.csv` and `report.html` in `output`, and return the report's chapters."""
    conditions, labels = check_conditions(conditions or DEFAULT_CONDITIONS), None
    if pupils:
        if is_video(source):
            raise SrganError(
                f"{pupils}: labels are for photos, not for a video. Leave out --pupils."
            )
        labels = read_pupils(pupils)
        labels.check_covers(list(images_at(source)))
    output.mkdir(parents=True, exist_ok=True)
    rows = Trials(upscaler, tracker).run(source, conditions, labels)
    write_table(output / "scores.csv", rows)
    chapters = []
    for condition in conditions:
        own = [row for row in rows if row["condition"] == condition]
        chapters.append(
            Chapter(condition, _verdicts(own), [_means(own, condition), _differences(own)])
        )
    introduction = (
        f"{len(rows) // len(conditions) // len(METHODS)} faces from {source.name},"
        f" reduced by {upscaler.scale}"
        " and degraded. The same detector and tracker then see each as it is (raw),"
        " enlarged by bicubic"
        " or by the classical denoiser, or enhanced by the model."
    )
    write_report(output / "report.html", "Eye tracking compared", introduction, chapters)
    return chapters


def _values(rows: list[Row], method: str, measure: str) -> dict[tuple[str, int], float]:
    return {
        (row["unit"], row["frame"]): row[measure]
        for row in rows
        if row["method"] == method and measure in row
    }


def _difference(rows: list[Row], rival: str, measure: str) -> Difference | None:
    """Enhanced less `rival`, over the faces that both found."""
    ours, theirs = _values(rows, "enhanced", measure), _values(rows, rival, measure)
    if not (both := sorted(ours.keys() & theirs.keys())):
        return None
    units = [unit for unit, _ in both]
    return paired_difference([ours[key] for key in both], [theirs[key] for key in both], units)


def _verdicts(rows: list[Row]) -> list[str]:
    verdicts = []
    for rival in ("raw", "classical"):
        error, lost = _difference(rows, rival, "error"), _difference(rows, rival, "lost")
        signs = {difference.sign() for difference in (error, lost) if difference} - {0}
        outcome = {(): "shows no clear gain", (-1,): "helps", (1,): "hurts"}.get(
            tuple(signs), "is mixed"
        )
        ours, theirs = (
            sum(_values(rows, method, "lost").values()) for method in ("enhanced", rival)
        )
        change = (
            f"iris error {error.format(2)} percent of the eye distance"
            if error
            else "no face in common"
        )
        verdicts.append(
            f"Against {rival}, enhancement {outcome}: {change}; {ours} faces lost against {theirs}."
        )
    return verdicts


def _measures(rows: list[Row]) -> dict[str, tuple[str, str]]:
    return {name: text for name, text in MEASURES.items() if any(name in row for row in rows)}


def _means(rows: list[Row], condition: str) -> Table:
    def mean(method: str, measure: str, style: str = ".2f") -> str:
        values = _values(rows, method, measure).values()
        return format(fmean(values), style) if values else "none"

    measures = _measures(rows)
    notes = " ".join(f"{heading}: {method}." for heading, method in measures.values())
    if "pupil_error" in measures:
        notes += f" On the originals the pupil error is {mean('enhanced', 'original_pupil_error')}."
    return Table(
        "Means over the faces found",
        f"Inputs: {CONDITION_NOTES[condition]}."
        f" Distances are in percent of the distance between the eyes. {notes}"
        f" Blinks agree: the share of faces called open or closed as on the original, where"
        f" {mean('enhanced', 'blink', '.0%')} are closed.",
        ["Input", "Faces lost", *(heading for heading, _ in measures.values()), "Blinks agree"],
        [
            [
                method,
                str(sum(_values(rows, method, "lost").values())),
                *(mean(method, name) for name in measures),
                mean(method, "blink_agrees", ".0%"),
            ]
            for method in METHODS
        ],
    )


def _differences(rows: list[Row]) -> Table:
    headings = {"lost": "Share lost"} | {
        name: heading for name, (heading, _) in _measures(rows).items()
    }
    lines = []
    for rival in METHODS[:-1]:
        differences = (_difference(rows, rival, name) for name in headings)
        lines.append(
            [
                f"enhanced less {rival}",
                *(each.format(2) if each else "none" for each in differences),
            ]
        )
    return Table(
        "Paired differences",
        "Over the faces that both found. In brackets,"
        f" the 95% interval from {RESAMPLES:,} bootstrap"
        f" resamples of the photos, or of a video's stretches of {BLOCK_SECONDS} s.",
        ["Inputs", *headings.values()],
        lines,
    )
