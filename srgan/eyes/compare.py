"""`srgan eyes compare`: whether enhancement helps a tracker, as a table and a report."""

from collections.abc import Sequence
from pathlib import Path

from srgan.errors import SrganError
from srgan.eyes.as_recorded import AS_RECORDED, MOST_FRAMES, ON_DOTS, measure_as_recorded
from srgan.eyes.geometry import EyeTracker
from srgan.eyes.pupils import read_pupils
from srgan.eyes.trials import LOST_ERROR, STILL_FACES, STILL_FRAMES, STILL_MEGAPIXELS, EyeTrials
from srgan.media.tables import Row
from srgan.outputs import Outputs
from srgan.studies import methods
from srgan.studies.conditions import named_conditions
from srgan.studies.report import Report, ReportFiles, report_on
from srgan.studies.study import Measure, Trials
from srgan.studies.units import People
from srgan.studies.wording import Nouns
from srgan.upscaling.footage import Footage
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
_STEP = f"the median step of the gaze direction between frames, in the first {MOST_FRAMES} or more"
_OF_RECORDINGS = [
    Measure("precision_deg", "unsteadiness", " degrees", 2, -1, _STEP, matters=0.05),
    Measure("face_lost", "faces lost", "%", 1, -1, "frames with no face", is_share=True),
    Measure("gaze_lost", "gaze lost", "%", 1, -1, "frames without both irises", is_share=True),
]
_SCREEN = "the distance from each dot, in its unit, of the point that a fit to the others gives"


def compare(
    upscaler: Upscaler,
    sources: Sequence[Path],
    output: Path,
    outputs: Outputs,
    conditions: Sequence[str] = (),
    pupils: Path | None = None,
    independent: bool = False,
    calibration: Path | None = None,
    tracker: EyeTracker | None = None,
) -> Report:
    """Write `scores.csv` and `report.html` in `output`."""
    files, chosen = ReportFiles(output, outputs), named_conditions(conditions or DEFAULT_CONDITIONS)
    footage, labels = Footage(sources, outputs), None
    inputs = footage.inputs
    photos = [each.own_name for each in inputs if each.kind == "image"]
    if calibration and (conditions or pupils):
        raise SrganError(
            "--calibration tests the camera as it is. Leave out --condition and --pupils."
        )
    if pupils:
        if not photos:
            raise SrganError(
                f"{pupils}: labels are for photos, not for a video. Leave out --pupils."
            )
        labels = read_pupils(pupils)
        labels.check_covers(photos)
    rows, all_trials, notes = [], [], []
    nouns = Nouns("recording", "recordings") if footage.has_video else Nouns()
    if footage.has_video or calibration:
        rows = measure_as_recorded(upscaler, footage, calibration, tracker)
        all_trials = _as_recorded(rows, upscaler)
    if calibration:
        nouns = Nouns("dot", "dots")
        notes.append("Each dot counts once, so the verdict is for this person and camera alone.")
    else:
        people, trials = (
            People([each.own_name for each in inputs], independent),
            EyeTrials(upscaler, tracker),
        )
        damaged = trials.run(inputs, chosen, labels, people)
        all_trials += [
            Trials(
                f"{condition.name} (added damage)",
                f"damage is added to the originals: {condition.description}",
                [row for row in damaged if row["condition"] == condition.name],
                trials.methods,
                MEASURES,
                decides=not rows,  # What the camera really gives comes before what we do to it.
            )
            for condition in chosen
        ]
        rows = rows + damaged
        notes += [people.note] if people.note else []
    introduction = "The same detector and tracker see each method's picture."
    report = report_on("Eye tracking compared", introduction, all_trials, nouns, " ".join(notes))
    basis = (
        "the recordings as they are"
        if footage.has_video or calibration
        else "damage that was added to the photos"
    )
    report.answer.append(f"This is on {basis}.")
    return files.write(rows, report)


def _as_recorded(rows: list[Row], upscaler: Upscaler) -> list[Trials]:
    """The error on the dots decides, where there are any."""
    both, found = [methods.RAW, methods.enhanced(upscaler)], []
    if on_dots := [row for row in rows if row["condition"] == ON_DOTS]:
        usual = sum(row["screen_error"] for row in on_dots) / len(on_dots)
        digits = 0 if usual > 50 else 3
        error = Measure("screen_error", "screen error", "", digits, -1, _SCREEN, 0.05 * usual)
        found.append(Trials(ON_DOTS, "nothing is added to them", on_dots, both, [error]))
    if own := [row for row in rows if row["condition"] == AS_RECORDED]:
        found.append(
            Trials(
                AS_RECORDED,
                "nothing is added to them",
                own,
                both,
                _OF_RECORDINGS,
                decides=not on_dots,
            )
        )
    return found
