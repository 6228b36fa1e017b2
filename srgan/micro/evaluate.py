"""`srgan micro evaluate`: recognition and spotting on a set, as tables and a report."""

import logging
from pathlib import Path
from statistics import fmean

from sklearn.metrics import f1_score, recall_score

from srgan.degradation.conditions import check_conditions
from srgan.evaluation.classification import class_scores, confusions
from srgan.evaluation.comparison import Row
from srgan.evaluation.evaluate import CONDITION_NOTES
from srgan.evaluation.report import Chapter, Table, write_report
from srgan.evaluation.statistics import RESAMPLES, Difference, paired_difference
from srgan.media.tables import write_table
from srgan.micro.sets import Remark, read_clips
from srgan.micro.trials import STILL_CONDITION, STILL_FRAMES, run_trials
from srgan.upscaling.upscaler import Upscaler

_INTERVALS = (
    f"In brackets, the 95% interval from {RESAMPLES:,} bootstrap resamples of the subjects."
)

log = logging.getLogger(__name__)
ByInput = dict[str, list[Row]]


def evaluate(
    root: Path,
    output: Path,
    sheet: Path | None = None,
    upscaler: Upscaler | None = None,
    condition: str | None = None,
) -> list[Chapter]:
    """Write `scores.csv` and `report.html` in `output`, and return the report's chapters."""
    check_conditions([condition] if condition else [])
    clips, remarks = read_clips(root, sheet)
    _announce(remarks)
    output.mkdir(parents=True, exist_ok=True)
    results = run_trials(clips, upscaler, condition)
    _announce(results.remarks)
    rows = results.rows
    write_table(output / "scores.csv", [row for own in rows.values() for row in own])
    chapters = [
        _recognition(rows),
        *_spotting(rows),
        _stillness(results.stray_motion, condition or STILL_CONDITION),
        _remarks(remarks + results.remarks),
    ]
    introduction = (
        f"{len(rows['raw'])} clips of {len({row['subject'] for row in rows['raw']})} subjects from"
        f" {root.resolve().name}, with one crop for each clip, and head motion removed."
        + (f" The crops are first degraded: {CONDITION_NOTES[condition]}." if condition else "")
    )
    write_report(output / "report.html", "Micro-expressions", introduction, chapters)
    return chapters


def _announce(remarks: list[Remark]) -> None:
    for remark in remarks:
        log.warning(
            "%s %s: %s", "Left out" if remark.left_out else "Repaired", remark.clip, remark.reason
        )


def _remarks(remarks: list[Remark]) -> Chapter:
    lines = [
        [each.clip, "left out" if each.left_out else "repaired", each.reason] for each in remarks
    ]
    left_out = sum(each.left_out for each in remarks)
    table = Table(
        "Remarks", "From checking the sheet against the disk.", ["Clip", "", "Why"], lines
    )
    verdict = f"{left_out} clips left out, {len(remarks) - left_out} repairs."
    return Chapter("data", [verdict], [table] if remarks else [])


def _against_raw(rows: ByInput, name: str, key: str, factor: float = 1) -> Difference:
    ours, raw = ([factor * row[key] for row in rows[each]] for each in (name, "raw"))
    return paired_difference(ours, raw, [row["subject"] for row in rows["raw"]])


def _recognition(rows: ByInput) -> Chapter:
    truth = [row["truth"] for row in rows["raw"]]
    guesses = {name: [row["label"] for row in own] for name, own in rows.items()}
    lines = []
    for name, own in guesses.items():
        scores = (
            fmean(row["correct"] for row in rows[name]),
            *(
                score(truth, own, average="macro", zero_division=0)
                for score in (f1_score, recall_score)
            ),
        )
        gain = "" if name == "raw" else _against_raw(rows, name, "correct", 100).format(1)
        lines.append([name, *(f"{100 * score:.1f}" for score in scores), gain])
    verdicts = [
        "On raw clips, accuracy {}%, unweighted F1 {}% and recall {}%;".format(*lines[0][1:4])
        + f" chance recall is {100 / len(set(truth)):.1f}%."
    ]
    if "enhanced" in rows:
        gain_over_raw = _against_raw(rows, "enhanced", "correct", 100)
        outcome = {1: "helps", 0: "shows no clear gain", -1: "hurts"}[gain_over_raw.sign()]
        verdicts.append(f"Enhancement {outcome}: {gain_over_raw.format(1)} points of accuracy.")
    table = Table(
        "Pooled over the subjects",
        "LBP-TOP, ReliefF, locally linear embedding and an SVM, leaving one subject out, and tuned"
        f" on the other subjects alone. In percent. {_INTERVALS}",
        ["Input", "Accuracy", "Unweighted F1", "Unweighted recall", "Accuracy less raw's"],
        lines,
    )
    matrices = [confusions(truth, own, name) for name, own in guesses.items()]
    return Chapter("recognition", verdicts, [table, class_scores(truth, guesses), *matrices])


def _spotting(rows: ByInput) -> list[Chapter]:
    rows = {name: [row for row in own if "apex_error" in row] for name, own in rows.items()}
    if not rows["raw"]:
        return []
    errors = {name: fmean(row["apex_error"] for row in own) for name, own in rows.items()}
    errors["the middle frame"] = fmean(row["middle_error"] for row in rows["raw"])
    differences = {
        name: _against_raw(rows, name, "apex_error").format(2) for name in rows if name != "raw"
    }
    table = Table(
        "Mean apex error",
        f"In frames, by RHOOF, on the {len(rows['raw'])} clips with a known apex. {_INTERVALS}",
        ["Input", "Error", "Less raw's"],
        [[name, f"{error:.2f}", differences.get(name, "")] for name, error in errors.items()],
    )
    verdict = ", ".join(f"{name} {error:.2f}" for name, error in errors.items())
    return [Chapter("apex", [f"Mean error in frames: {verdict}."], [table])]


def _stillness(motion: dict[str, list[float]], condition: str) -> Chapter:
    table = Table(
        "Motion in a still clip",
        f"The first frame of {len(motion['raw'])} subjects, repeated {STILL_FRAMES} times, each"
        f" degraded afresh: {CONDITION_NOTES[condition]}. The RMS optical flow in the five regions,"
        f" in percent of the eye distance. {_INTERVALS}",
        ["Input", "Motion", "Less raw's"],
        [
            [
                name,
                f"{fmean(own):.2f}",
                "" if name == "raw" else paired_difference(own, motion["raw"]).format(2),
            ]
            for name, own in motion.items()
        ],
    )
    verdict = ", ".join(f"{name} {fmean(own):.2f}" for name, own in motion.items())
    return Chapter("still clip", [f"Motion in percent of the eye distance: {verdict}."], [table])
