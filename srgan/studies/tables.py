"""The table of methods, and the chart of their differences."""

import math
from collections.abc import Sequence

from srgan.studies.parts import Bar, Cell, Chart, Table
from srgan.studies.statistics import FEWEST_UNITS
from srgan.studies.study import Finding, Measure, Trials
from srgan.studies.wording import Nouns, amount, duration, interval


def methods_table(trials: Trials, title: str = "Methods") -> Table:
    """Each measure's mean, with the best marked."""
    columns = [_column(trials, measure) for measure in trials.measures]
    headings = [_heading(measure) for measure in trials.measures]
    notes = [f"{_capital(each.name)}: {each.method}." for each in trials.measures if each.method]
    if any(times := [trials.milliseconds(method) for method in trials.methods]):
        columns.append([Cell("" if each is None else duration(each)) for each in times])
        headings.append("Time")
        notes.append("Time: the median, on this machine.")
    rows = [[Cell(m.label), *cells] for m, *cells in zip(trials.methods, *columns, strict=True)]
    return Table(
        title, " ".join(["Means; the best is marked.", *notes]), ["Method", *headings], rows
    )


def _heading(measure: Measure) -> str:
    return (
        f"{_capital(measure.name)}, {measure.unit.strip()}"
        if measure.unit
        else _capital(measure.name)
    )


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _column(trials: Trials, measure: Measure) -> list[Cell]:
    means = {method.key: trials.mean(method, measure) for method in trials.methods}
    counts = {method.key: len(trials.values(method, measure.key)) for method in trials.methods}
    # A mean over fewer faces is not comparable, so it says how many, and is not marked.
    full = {m.key for m in trials.contenders if counts[m.key] == max(counts.values())}
    scores = {key: round(measure.direction * (means[key] or 0), measure.digits) for key in full}
    stands_out = len(set(scores.values())) > 1
    cells = []
    for key, mean in means.items():
        text = "none" if mean is None else f"{mean:.{measure.digits}f}"
        if 0 < counts[key] < max(counts.values()):
            text += f" (of {counts[key]})"
        cells.append(Cell(text, stands_out and scores.get(key) == max(scores.values())))
    return cells


def differences_chart(title: str, findings: Sequence[tuple[str, Finding]], nouns: Nouns) -> Chart:
    """`findings` are of one measure, each under a heading."""
    measure = findings[0][1].measure
    values = [each for _, found in findings for each in found.difference[:3] if math.isfinite(each)]
    least, most = min([-measure.matters, *values]), max([measure.matters, *values])

    def place(value: float) -> float:
        return round(4 + 92 * (value - least) / (most - least), 2)

    bars = []
    for heading, finding in findings:
        gain, low, high, units, verdict, _ = finding.difference
        if math.isnan(low):
            low = high = gain = gain if units else 0
        label = f"{finding.method.label} against {finding.rival.label}"
        text = f"{verdict}: {interval(finding) or nouns.counted(units)}"
        label = f"{heading}: {label}" if heading else label
        bars.append(Bar(label, text, verdict.name.lower(), place(gain), place(low), place(high)))
    method = (
        f"The gain in {measure.name} over the best of the others, with Student's 95% interval,"
        f" widened for that choice. Right of the line is better. Each {nouns.unit} counts once, and"
        f" a verdict needs {FEWEST_UNITS}. The band holds differences under"
        f" {amount(measure.matters, measure)}, which do not matter."
    )
    return Chart(title, method, bars, place(0), place(measure.matters) - place(0))
