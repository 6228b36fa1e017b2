"""`srgan eyes compare`: whether enhancement helps a tracker, as a table and a report."""

from collections.abc import Sequence
from pathlib import Path

from srgan.errors import SrganError
from srgan.eyes.geometry import EyeTracker
from srgan.eyes.pupils import read_pupils
from srgan.eyes.trials import LOST_ERROR, STILL_FACES, STILL_FRAMES, STILL_MEGAPIXELS, EyeTrials
from srgan.media.inputs import find_inputs
from srgan.outputs import Outputs
from srgan.studies.conditions import named_conditions
from srgan.studies.report import Report, ReportFiles, report_on
from srgan.studies.study import Measure, Trials
from srgan.studies.units import People
from srgan.studies.wording import Nouns
from srgan.upscaling.upscaler import Upscaler

DEFAULT_CONDITIONS = ("noisy", "webcam", "harsh")
_UNIT = "% of the eye distance"
_ERROR = (
    "the mean distance of the iris centres from the tracker's answer on the original, where a face"
    f" that is lost, or further off, counts as {LOST_ERROR}"
)
_JITTER = (
    f"the irises' RMS spread over {STILL_FRAMES} frames of one still face with fresh noise, for the"
    f" first {STILL_FACES} faces, or until they pass {STILL_MEGAPIXELS} megapixels"
)
MEASURES = [
    Measure("capped_error", "iris error", _UNIT, 2, -1, _ERROR, matters=0.05),
    Measure("lost", "faces lost", "%", 1, -1, "", is_share=True),
    Measure("error", "error where found", "", 2, -1, "the same distance, without those lost"),
    Measure("jitter", "jitter", _UNIT, 2, -1, _JITTER, matters=0.05),
    Measure("pupil_error", "pupil error", "", 2, -1, "the distance from the labelled pupils"),
    Measure("original_pupil_error", "on the original", "", 2, 0, "the pupil error there"),
    Measure("bias_x", "bias right", "", 2, 0, "the mean shift from the answer on the original"),
    Measure("bias_y", "bias down", "", 2, 0, ""),
    Measure(
        "blink_agrees", "blinks agree", "%", 0, 1, "open or closed as on the original", 0, True
    ),
]


def compare(
    upscaler: Upscaler,
    sources: Sequence[Path],
    output: Path,
    outputs: Outputs,
    conditions: Sequence[str] = (),
    pupils: Path | None = None,
    independent: bool = False,
    tracker: EyeTracker | None = None,
) -> Report:
    """Write `scores.csv` and `report.html` in `output`."""
    files, chosen = ReportFiles(output, outputs), named_conditions(conditions or DEFAULT_CONDITIONS)
    inputs, labels = find_inputs(sources), None
    photos = [each.own_name for each in inputs if each.kind == "image"]
    if pupils:
        if not photos:
            raise SrganError(
                f"{pupils}: labels are for photos, not for a video. Leave out --pupils."
            )
        labels = read_pupils(pupils)
        labels.check_covers(photos)
    people = People([each.own_name for each in inputs], independent)
    trials = EyeTrials(upscaler, tracker)
    rows = trials.run(inputs, chosen, labels, people)
    all_trials = [
        Trials(
            condition.name,
            f"damage is added to the originals: {condition.description}",
            [row for row in rows if row["condition"] == condition.name],
            trials.methods,
            MEASURES,
        )
        for condition in chosen
    ]
    introduction = (
        f"{len(rows) // len(chosen) // len(trials.methods)} faces, reduced by {upscaler.scale} and"
        " degraded. The same detector and tracker see each method's picture."
    )
    nouns = Nouns() if len(photos) == len(inputs) else Nouns("recording", "recordings")
    report = report_on("Eye tracking compared", introduction, all_trials, nouns, people.note)
    return files.write(rows, report)
