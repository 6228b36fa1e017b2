"""Spot and recognise micro-expressions, and measure whether enhancement helps."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srgan.cli import common


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    spot = actions.add_parser("spot", help="find a clip's apex frame, and plot its motion")
    spot.set_defaults(run=_spot)
    add = spot.add_argument
    add("clips", type=Path, nargs="+", help="videos, or folders of numbered frames or of videos")
    common.add_output(spot, "the table", metavar="FILE.csv")
    add("--model", default="none", help=f"{common.MODELS}; or none (default: %(default)s)")
    add("--compare", action="store_true", help="a row each for raw, bicubic and enhanced frames")

    evaluate = actions.add_parser("evaluate", help="score recognition and spotting on a set")
    evaluate.set_defaults(run=_evaluate)
    add = evaluate.add_argument
    add("root", type=Path, help="CASME II, SAMM, MMEW, or a folder of clips with a CSV file")
    common.add_output(evaluate, common.REPORT_FOLDER)
    add("--sheet", type=Path, help="the set's sheet (default: the one in its folder)")
    add("--model", default="none", help="compare raw, bicubic and this model's frames")
    add("--condition", help=f"first reduce and degrade the clips: {common.CONDITIONS}")


def _spot(arguments: Namespace) -> int:
    from srgan.micro.spot import spot

    outputs = common.outputs_of(arguments, "micro spot", arguments.clips)
    upscaler = common.load_upscaler(arguments.model)
    rows = spot(arguments.clips, arguments.output, outputs, upscaler, arguments.compare)
    for row in rows:
        if row["status"] == "ok":
            print(f"{row['clip']}, {row['input']}: the apex is frame {row['apex_frame']}, from 0")
        elif row["status"] == "no_motion":
            print(f"{row['clip']}, {row['input']}: no apex, since nothing moves beyond the noise")
    print(f"The table is {arguments.output}, with the motion plotted beside it")
    return int(any(row["status"] == "unreadable" for row in rows))


def _evaluate(arguments: Namespace) -> None:
    from srgan.micro.compare import compare

    report = compare(
        arguments.root,
        arguments.output,
        common.outputs_of(arguments, "micro evaluate", [arguments.root]),
        arguments.sheet,
        common.load_upscaler(arguments.model),
        arguments.condition,
    )
    common.print_report(report, arguments.output)
