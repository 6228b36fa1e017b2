"""`srgan evaluate`: a comparison of upscalers, as a table of scores and a report."""

from pathlib import Path

from srgan.evaluation.galleries import Galleries
from srgan.evaluation.groups import read_groups
from srgan.evaluation.trials import Comparison
from srgan.outputs import Outputs
from srgan.studies.parts import Part
from srgan.studies.report import Report, ReportFiles, report_on
from srgan.studies.study import Measure, Trials
from srgan.studies.tables import differences_chart, methods_table
from srgan.studies.units import People
from srgan.studies.wording import Nouns

MEASURES = [
    Measure("psnr_y", "PSNR", " dB", 2, 1, "on 8-bit BT.601 luma, less a border of the scale", 0.1),
    Measure("psnr_rgb", "PSNR on RGB", " dB", 2, 1, ""),
    Measure("ssim_y", "SSIM", "", 4, 1, "on that luma, with an 11 px Gaussian window"),
    Measure("lpips", "LPIPS", "", 4, -1, "version 0.1 with VGG-16; lower is better", 0.005),
    Measure(
        "texture",
        "texture",
        "",
        1,
        -1,
        "how unlike the originals' the patches of the whole set look to ResNet-50, which no loss"
        " trains on; lower is better, and only sets of one size compare",
    ),
    Measure(
        "colour_drift", "colour drift", "", 2, -1, "the largest shift of a channel's mean, of 255"
    ),
]
_NOUNS = Nouns(item="image")


def compare(
    comparison: Comparison,
    output: Path,
    outputs: Outputs,
    groups: Path | None = None,
    lpips: bool = True,
    independent: bool = False,
) -> Report:
    """Write `scores.csv` and `report.html` in `output`."""
    files, samples = ReportFiles(output, outputs), comparison.samples
    names = [sample.own_name for sample in samples]
    group_of, person_of = read_groups(groups, names) if groups else ({}, {})
    people = People(names, independent, person_of)
    rows = comparison.measure(lpips, people)
    if group_of:
        by_file = {sample.name: group_of[sample.own_name] for sample in samples}
        rows = [row | {"group": by_file[row["file"]]} for row in rows]
    galleries, all_trials = Galleries(comparison), []
    for condition in comparison.conditions:
        own = [row for row in rows if row["condition"] == condition.name]
        trials = Trials(condition.name, condition.description, own, comparison.methods, MEASURES)
        if group_of:
            trials.parts += _by_group(trials)
        trials.parts += [galleries.details(condition), galleries.worst_cases(condition, own)]
        all_trials.append(trials)
    introduction = f"{len(samples)} images at x{comparison.scale}."
    report = report_on("Upscalers compared", introduction, all_trials, _NOUNS, people.note)
    return files.write(rows, report)


def _by_group(trials: Trials) -> list[Part]:
    findings, tables = [], []
    measures = [each for each in trials.measures if each.key != "texture"]  # That is of all groups.
    for group in sorted({row["group"] for row in trials.rows}):
        rows = [row for row in trials.rows if row["group"] == group]
        own = Trials(group, "", rows, trials.methods, measures)
        findings.append((group, own.findings()[0]))
        tables.append(methods_table(own, f"{group}: {len(rows) // len(own.methods)} images"))
        tables[-1].folded = True
    return [differences_chart("By group", findings, _NOUNS), *tables]
