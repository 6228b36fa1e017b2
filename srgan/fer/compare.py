"""`srgan fer compare`: whether enhancement helps a classifier, as a table and a report."""

from collections.abc import Sequence
from pathlib import Path

from srgan.classifiers.classifier import Classifier
from srgan.degradation.conditions import CONDITIONS
from srgan.errors import SrganError
from srgan.fer.bridge import Bridge
from srgan.fer.sets import read_sets
from srgan.fer.trials import NATIVE, UNTOUCHED, TestedFaces, methods_for, run_trials
from srgan.outputs import Outputs
from srgan.studies.classification import ACCURACY, class_tables
from srgan.studies.conditions import named_conditions
from srgan.studies.report import Report, ReportFiles, report_on
from srgan.studies.study import Trials
from srgan.studies.wording import Nouns

UNSEEN = ACCURACY._replace(key="unseen_correct", method="without the duplicates of training faces")
MEASURES = [UNSEEN, ACCURACY._replace(name="with duplicates", matters=0)]


def compare(
    bridge: Bridge,
    sources: Sequence[Path],
    output: Path,
    outputs: Outputs,
    conditions: Sequence[str] = (),
    split: str | None = None,
    rival: Classifier | None = None,
    votes: Path | None = None,
    faces: bool = False,
) -> Report:
    """Write `scores.csv` and `report.html` in `output`. `split` is as for `TestedFaces`."""
    if bridge.upscaler is None:
        raise SrganError("The comparison needs an upscaler. Give a --model.")
    files = ReportFiles(output, outputs)
    chosen = named_conditions(conditions or [UNTOUCHED.name, *CONDITIONS], also=[UNTOUCHED])
    classifiers = [each for each in (bridge.classifier, rival) if each]
    tested = TestedFaces(sources[0], read_sets(sources, votes, faces), classifiers, split)
    methods, all_trials = methods_for(bridge, rival), []
    rows = run_trials(bridge, tested, chosen, rival)
    for condition in chosen:
        own = [row for row in rows if row["condition"] == condition.name]
        references = [NATIVE.key] if condition.damage else []
        trials = Trials(condition.name, condition.description, own, methods, MEASURES, references)
        trials.parts += class_tables(trials)
        all_trials.append(trials)
    introduction = (
        f"{len(tested.examples)} faces from {', '.join(each.resolve().name for each in sources)}"
        f" (split: {tested.split}). {tested.overlap} The classifier {bridge.classifier.name} sees"
        f" each as it is, and then reduced by {bridge.upscaler.scale}, degraded, and enlarged."
    )
    has_people = any(example.person for example in tested.examples)
    nouns = Nouns() if has_people else Nouns("distinct face", "distinct faces")
    report = report_on("Expressions compared", introduction, all_trials, nouns)
    report.findings.append(tested.overlap)
    return files.write(rows, report)
