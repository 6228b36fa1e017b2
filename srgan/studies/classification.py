"""Report tables for any classifier, from rows with `truth` and `label`."""

from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from srgan.studies.parts import Cell, Part, Table
from srgan.studies.study import Measure, Trials

ACCURACY = Measure("correct", "accuracy", "%", 1, 1, "", matters=2, is_share=True)


def class_tables(trials: Trials) -> list[Part]:
    """Scores by class, and each method's confusions."""
    rows = {m: [row for row in trials.rows if row["method"] == m.key] for m in trials.methods}
    truth = [row["truth"] for row in rows[trials.methods[0]]]
    guesses = {method: [row["label"] for row in own] for method, own in rows.items()}
    labels, columns = sorted(set(truth)), []
    for own in guesses.values():
        scores = precision_recall_fscore_support(truth, own, labels=labels, zero_division=0)
        cells = [
            " / ".join(f"{100 * v:.1f}" for v in each) for each in zip(*scores[:3], strict=True)
        ]
        columns.append([*cells, " / ".join(f"{100 * each.mean():.1f}" for each in scores[:3])])
    names = [*(f"{label} ({truth.count(label)})" for label in labels), "Unweighted mean"]
    by_class = Table(
        "By class",
        "Precision / recall / F1, in percent.",
        ["Class", *(method.label for method in guesses)],
        [list(line) for line in zip(names, *columns, strict=True)],
    )
    has_candidate = any(method.is_candidate for method in guesses)
    matrices = [
        _confusions(truth, own, method.label, folded=has_candidate and not method.is_candidate)
        for method, own in guesses.items()
    ]
    return [by_class, *sorted(matrices, key=lambda table: table.folded)]


def _confusions(truth: list[str], guesses: list[str], method: str, folded: bool) -> Table:
    labels = sorted({*truth, *guesses})
    counts = confusion_matrix(truth, guesses, labels=labels) if labels[1:] else [[len(truth)]]
    return Table(
        f"Confusions: {method}",
        "A row for each true class, and a column for each answer, shaded by its share of the row.",
        ["", *labels],
        [
            [Cell(label), *(Cell(str(count), shade=count / max(sum(row), 1)) for count in row)]
            for label, row in zip(labels, counts, strict=True)
        ],
        folded,
    )
