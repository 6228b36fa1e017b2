"""Compare models with bicubic and a classical baseline, and write a report."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srgan.cli import common
from srgan.errors import SrganError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("targets", type=Path, nargs="+", metavar="HR_DIR", help="folders of sharp faces")
    common.add_output(parser, common.REPORT_FOLDER)
    add("--model", action="append", default=[], help=f"{common.MODELS}; may be repeated")
    common.add_conditions(parser, "all eight")
    add("--lq", type=Path, metavar="DIR", help="ready-made inputs, named as the targets are")
    text = "another tool's outputs for the same inputs; may be repeated"
    add("--results", action="append", default=[], metavar="NAME=DIR", help=text)
    add(
        "--write-inputs",
        action="store_true",
        help="only write the degraded inputs, for such a tool",
    )
    add("--scale", type=int, help="2, 4 or 8: picks the bundled model, and reduces larger results")
    add("--groups", type=Path, metavar="CSV", help="a column file, and group, person or both")
    common.add_independent(parser)
    add("--no-lpips", action="store_true", help="nor texture: much faster, and needs no download")
    common.add_device(parser)


def run(arguments: Namespace) -> None:
    from srgan.evaluation.compare import compare
    from srgan.evaluation.trials import Comparison

    output, outputs = arguments.output, common.outputs_of(arguments, "evaluate", arguments.targets)
    comparison = Comparison(
        arguments.targets,
        arguments.model,
        arguments.condition,
        arguments.lq,
        arguments.scale,
        arguments.device,
        _named_folders(arguments.results),
    )
    files = (each for sample in comparison.samples for each in (sample.target, sample.source))
    outputs.protect(each for each in files if isinstance(each, Path))
    if arguments.write_inputs:
        print(f"{comparison.write_inputs(output, outputs)} inputs written to {output}")
        return
    lpips, independent = not arguments.no_lpips, arguments.independent
    report = compare(comparison, output, outputs, arguments.groups, lpips, independent)
    common.print_report(report, output)


def _named_folders(texts: list[str]) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    for text in texts:
        name, _, folder = text.partition("=")
        if not (name and folder) or name in folders:
            raise SrganError(f"--results {text}: write NAME=DIR, with another name for each.")
        folders[name] = Path(folder).expanduser()
    return folders
