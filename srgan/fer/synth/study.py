"""`srgan fer study`: the same training with and without synthetic faces, over several seeds."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from sklearn.metrics import f1_score

from srgan.errors import SrganError
from srgan.fer import splits
from srgan.fer.options import Options
from srgan.fer.sets import read_set
from srgan.fer.training import held_out_rows, read_examples, train
from srgan.media.tables import Row
from srgan.outputs import Outputs
from srgan.studies.methods import Method
from srgan.studies.report import Report, ReportFiles, report_on
from srgan.studies.study import Measure, Trials
from srgan.studies.wording import Nouns

ACCURACY, UNSEEN = "accuracy", "accuracy without duplicates"


def study(
    options: Options,
    synthetic: Path,
    output: Path,
    outputs: Outputs,
    shares: Sequence[float],
    seeds: int,
) -> Report:
    """Write `scores.csv` and `report.html` in `output`. Its runs are kept there, and resume."""
    if not 2 <= seeds <= 1000 or not shares or not all(0 < share < 1 for share in shares):
        raise SrganError("A study needs 2 to 1,000 seeds, and shares between 0 and 1.")
    files, real = ReportFiles(output, outputs), read_examples(options.datasets.train)
    if "test" not in splits.by_split(real):
        raise SrganError(f"{options.datasets.train.dataroot}: has no test split. Add one.")
    real_key, extra_key = (
        repr([(splits.digest(each.load()), each.label) for each in examples])
        for examples in (real, read_set(synthetic))
    )
    methods = {0.0: Method("0", "real faces alone", "the recipe as it is")}
    for share in shares:
        label, described = f"{100 * share:g}% synthetic", f"that share is from {synthetic.name}"
        methods[share] = Method(str(share), label, described, is_candidate=True)
    rows: list[Row] = []
    for seed in range(options.manual_seed, options.manual_seed + seeds):
        for share in methods:
            values = options.model_dump()
            values.update(manual_seed=seed, path={"experiments_root": output / "runs"})
            extra = {"synthetic": synthetic if share else None, "synthetic_share": share}
            values["datasets"]["train"] |= extra
            # A finished run is reused, so its name must follow from all that went into it.
            key = hashlib.sha256(f"{values} {real_key} {extra_key if share else ''}".encode())
            name = f"share{share:g}_seed{seed}_{key.hexdigest()[:8]}"
            run = Options.model_validate(values | {"name": name})
            best = train(run, auto_resume=True, overwrite=outputs.overwrite)
            rows.append({"share": share or 0, "seed": seed} | _scores(held_out_rows(run, best)))
    names = sorted(list(rows[0])[2:], key=lambda name: name != UNSEEN)
    measures = [Measure(name, name, " points", 1, 1, "", matters=1) for name in names]
    keyed = [row | {"method": methods[row["share"]].key, "unit": row["seed"]} for row in rows]
    introduction = (
        f"Recipe {options.name}, trained for as many steps with and without {synthetic.name}, at"
        f" {seeds} seeds. Checkpoints are chosen on real faces, and tested on the real test split."
    )
    trials = Trials("test split", "", keyed, list(methods.values()), measures)
    report = report_on(
        "Synthetic faces in training", introduction, [trials], Nouns("seed", "seeds")
    )
    return files.write(rows, report)


def _scores(tested: list[Row]) -> dict[str, float]:
    truth, guesses = ([row[key] for row in tested] for key in ("truth", "label"))
    labels = sorted(set(truth))
    by_class = f1_score(truth, guesses, labels=labels, average=None, zero_division=0)
    scores = {ACCURACY: fmean(row["correct"] for row in tested)}
    if unseen := [row["correct"] for row in tested if not row["duplicate_of"]]:
        scores[UNSEEN] = fmean(unseen)
    scores |= {f"F1 of {label}": score for label, score in zip(labels, by_class, strict=True)}
    return {name: 100 * float(score) for name, score in scores.items()}
