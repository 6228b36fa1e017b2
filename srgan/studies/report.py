"""The one HTML report that every comparison writes: a single file, with no script and no link."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from PIL import Image

from srgan.media.images import encode_image, from_pil
from srgan.media.tables import Row, write_table
from srgan.outputs import Outputs
from srgan.studies.parts import Cell, Chapter, Part, Table
from srgan.studies.study import Trials
from srgan.studies.tables import differences_chart, methods_table
from srgan.studies.wording import Nouns, answer, sentence


@dataclass
class Report:
    title: str
    answer: list[str]
    introduction: str
    chapters: list[Chapter]
    findings: list[str] = field(default_factory=list)  # A line for each chapter, for the terminal.
    summary: list[Part] = field(default_factory=list)


def report_on(
    title: str, introduction: str, all_trials: Sequence[Trials], nouns: Nouns, note: str = ""
) -> Report:
    """`note` says how the units were counted, where that could be wrong."""
    report = Report(title, answer(all_trials, nouns), f"{introduction} {note}".strip(), [])
    headline = []
    for trials in all_trials:
        findings = trials.findings()
        sentences = [f"{sentence(each, nouns)}." for each in findings]
        report.findings += [f"{trials.title}: {each}" for each in sentences[:1] if all_trials[1:]]
        headline += [(trials.title, each) for each in findings[:1] if trials.decides]
        parts: list[Part] = [methods_table(trials)]
        for measure in (each for each in trials.measures if each.matters):
            is_in_summary = measure is trials.measures[0] and trials.decides and not findings[1:]
            if (own := [("", each) for each in trials.findings(measure)]) and not is_in_summary:
                parts.append(differences_chart(f"Differences in {measure.name}", own, nouns))
        described = [f"Inputs: {trials.description}."] if trials.description else []
        verdicts = [f"Verdict: {each}" for each in sentences[:1]]
        report.chapters.append(Chapter(trials.title, described + verdicts, parts + trials.parts))
    if note:
        report.findings.append(note)
    if headline:
        report.summary.append(differences_chart("Differences", headline, nouns))
    methods = {each.label: each.description for trials in all_trials for each in trials.methods}
    rows = [list(each) for each in methods.items()]
    report.summary.append(Table("What was compared", "", ["Method", "What it is"], rows))
    return report


class ReportFiles:
    """Make it before the work, since it claims the files."""

    def __init__(self, folder: Path, outputs: Outputs, table: str = "scores.csv") -> None:
        self.page, self.table, self.outputs = folder / "report.html", folder / table, outputs
        outputs.claim(self.page, self.table)

    def write(self, rows: Sequence[Row], report: Report) -> Report:
        write_table(self.table, rows, self.outputs.writing)
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
        )
        environment.filters["embedded"] = _embedded
        environment.filters["cell"] = lambda cell: cell if isinstance(cell, Cell) else Cell(cell)
        page = environment.get_template("report.html").render(report=report)
        self.outputs.write(self.page, page.encode(errors="backslashreplace"))
        return report


def _embedded(image: Image.Image) -> str:
    data = encode_image(Path("a.png"), from_pil(image))
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"
