"""`srgan fer compare`: whether enhancement helps a classifier, as a table and a report."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from srgan.degradation.conditions import CONDITIONS, check_conditions
from srgan.errors import SrganError
from srgan.evaluation.classification import class_scores, confusions
from srgan.evaluation.comparison import Row
from srgan.evaluation.evaluate import CONDITION_NOTES
from srgan.evaluation.report import Chapter, Table, write_report
from srgan.evaluation.statistics import RESAMPLES, Difference, paired_difference
from srgan.fer.bridge import Bridge
from srgan.fer.classifier import Classifier
from srgan.fer.sets import read_set
from srgan.fer.trials import ALL, UNTOUCHED, TestedFaces, run_trials
from srgan.media.tables import write_table

ByMethod = dict[str, list[Row]]


def compare(
    bridge: Bridge,
    source: Path,
    output: Path,
    conditions: Sequence[str] = (),
    split: str | None = None,
    rival: Classifier | None = None,
    votes: Path | None = None,
    faces: bool = False,
) -> list[Chapter]:
    """Write `scores.csv` and `report.html` in `output`, and return the report's chapters.

    `split` is by default `test` where the set has splits, and else `all`.
    """
    if bridge.upscaler is None:
        raise SrganError("The comparison needs an upscaler. Give a --model.")
    conditions = check_conditions(conditions or [UNTOUCHED, *CONDITIONS], also=[UNTOUCHED])
    examples = read_set(source, votes, faces)
    split = split or ("test" if any(example.split for example in examples) else ALL)
    tested = TestedFaces(source, examples, bridge.labels, split)
    output.mkdir(parents=True, exist_ok=True)
    rows = run_trials(bridge, tested, conditions, rival)
    write_table(output / "scores.csv", rows)
    chapters = [_chapter(rows, condition) for condition in conditions]
    introduction = (
        f"{len(tested.examples)} faces from {source.name} (split: {split}), of which"
        f" {sum(map(bool, tested.duplicate_of))} are also in its training split. One classifier"
        f" sees each as it is (native), and then reduced by {bridge.upscaler.scale}, degraded, and"
        " enlarged by bicubic, by the classical denoiser, or by the model (enhanced)."
        + " The rival is another classifier, on the bicubic input."
        * bool(rival)
    )
    write_report(output / "report.html", "Expressions compared", introduction, chapters)
    return chapters


def accuracies(rows: list[Row]) -> tuple[str, str]:
    """In percent: over all faces, and over those that the training split lacks."""
    unseen = [row for row in rows if not row["duplicate_of"]]
    return _accuracy(rows), _accuracy(unseen)


def _accuracy(rows: list[Row]) -> str:
    return f"{100 * fmean(row['correct'] for row in rows):.1f}" if rows else "none"


def _chapter(rows: list[Row], condition: str) -> Chapter:
    methods: ByMethod = defaultdict(list)
    for row in rows:
        if row["condition"] == condition:
            methods[row["method"]].append(row)
    truth = [row["truth"] for row in methods["native"]]
    guesses = {name: [row["label"] for row in own] for name, own in methods.items()}
    inputs = CONDITION_NOTES.get(condition, "the faces as they are")
    summary = Table(
        "Accuracy",
        f"Inputs: {inputs}. In percent. In brackets, the 95% interval of the paired difference,"
        f" from {RESAMPLES:,} bootstrap resamples of the persons, or else of the faces.",
        ["Input", "All faces", "Without duplicates", "Enhanced less this"],
        [
            [name, *accuracies(own), "" if name == "enhanced" else _gain(methods, name).format(1)]
            for name, own in methods.items()
        ],
    )
    matrices = [confusions(truth, own, name) for name, own in guesses.items()]
    return Chapter(
        condition, [_verdict(methods)], [summary, class_scores(truth, guesses), *matrices]
    )


def _points(rows: list[Row]) -> list[int]:
    return [100 * row["correct"] for row in rows]


def _gain(methods: ByMethod, over: str) -> Difference:
    units = [row["person"] or row["file"] for row in methods[over]]
    return paired_difference(_points(methods["enhanced"]), _points(methods[over]), units)


def _verdict(methods: ByMethod) -> str:
    mean = {name: fmean(_points(own)) for name, own in methods.items()}
    against = "bicubic" if "bicubic" in mean else "native"
    gain = _gain(methods, against)
    outcome = {1: "Enhancement helps", 0: "No gain from enhancement", -1: "Enhancement hurts"}
    verdict = (
        f"{outcome[gain.sign()]}: {mean['enhanced']:.1f}% against {mean[against]:.1f}% for"
        f" {against}, {gain.format(1)} points"
    )
    if gain.sign() > 0 and (lost := mean["native"] - mean[against]) > 0:
        verdict += f", or {gain.mean / lost:.0%} of what bicubic loses"
    for other in ("classical", "rival"):
        verdict += f"; {_gain(methods, other).format(1)} over {other}" if other in mean else ""
    return verdict + "."
