"""`srgan micro evaluate`: recognition and spotting on a set, as tables and a report."""

import logging
import os
from pathlib import Path

from srgan.micro.sets import Remark, read_clips
from srgan.micro.steadying import treatments
from srgan.micro.trials import STILL_CONDITION, STILL_FRAMES, run_trials
from srgan.outputs import Outputs
from srgan.studies.classification import ACCURACY, class_tables
from srgan.studies.conditions import named_conditions
from srgan.studies.parts import Chapter, Table
from srgan.studies.report import Report, ReportFiles, report_on
from srgan.studies.study import Measure, Trials
from srgan.studies.wording import Nouns
from srgan.upscaling.upscaler import Upscaler

_RECOGNITION = (
    "by LBP-TOP, ReliefF, locally linear embedding and an SVM, leaving one subject out, and tuned"
    " on the other subjects alone"
)
_APEX = [
    Measure("apex_error", "apex error", " frames", 2, -1, "by RHOOF, where the apex is known", 0.5),
    Measure("middle_error", "error of the middle frame", " frames", 2, 0, "a guess, to compare"),
]
_MOTION = Measure(
    "motion", "motion", "% of the eye distance", 2, -1, "the RMS optical flow in the regions", 0.05
)

log = logging.getLogger(__name__)


def compare(
    root: Path,
    output: Path,
    outputs: Outputs,
    sheet: Path | None = None,
    upscaler: Upscaler | None = None,
    condition: str | None = None,
) -> Report:
    """Write `scores.csv` and `report.html` in `output`."""
    (damage,) = named_conditions([condition or STILL_CONDITION])
    clips, remarks = read_clips(root, sheet, outputs)
    files, methods = ReportFiles(output, outputs), treatments(upscaler)
    _announce(remarks)
    results = run_trials(clips, methods, upscaler.scale if upscaler else 2, damage, bool(condition))
    _announce(results.remarks)
    rows = [row | {"method": row["input"], "unit": row["subject"]} for row in results.rows]
    inputs = f"the crops, degraded: {damage.description}" if condition else ""
    recognition = Trials(
        "recognition", inputs, rows, methods, [ACCURACY._replace(method=_RECOGNITION)]
    )
    recognition.parts += class_tables(recognition)
    all_trials = [recognition]
    if any("apex_error" in row for row in rows):
        all_trials.append(Trials("apex", inputs, rows, methods, _APEX, decides=False))
    still = f"a subject's first frame {STILL_FRAMES} times, degraded afresh: {damage.description}"
    all_trials.append(
        Trials("still clip", still, results.stills, methods, [_MOTION], decides=False)
    )
    introduction = (
        f"{len(rows) // len(methods)} clips from {root.resolve().name}, with one crop a clip,"
        f" and head motion removed. Chance is {100 / len({row['truth'] for row in rows}):.1f}%."
    )
    report = report_on(
        "Micro-expressions", introduction, all_trials, Nouns("subject", "subjects", "clip")
    )
    report.chapters.append(_remarks(remarks + results.remarks, root))
    return files.write(results.rows, report)


def _announce(remarks: list[Remark]) -> None:
    for remark in remarks:
        log.warning(
            "%s %s: %s", "Left out" if remark.left_out else "Repaired", remark.clip, remark.reason
        )


def _remarks(remarks: list[Remark], root: Path) -> Chapter:
    lines = [
        [
            each.clip,
            "left out" if each.left_out else "repaired",
            each.reason.replace(f"{root}{os.sep}", ""),
        ]
        for each in remarks
    ]
    left_out = sum(each.left_out for each in remarks)
    table = Table("From checking the sheet against the disk", "", ["Clip", "", "Why"], lines)
    counts = f"{left_out} clips left out, {len(remarks) - left_out} repairs."
    return Chapter("data", [counts], [table] if remarks else [])
