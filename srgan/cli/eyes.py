"""Track gaze in images, video or a camera, and measure whether enhancement helps."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srgan.cli import common

_DOTS = "dots that were looked at: x, y, and file or start_s and end_s"


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    track = actions.add_parser("track", help="write a row for every frame and face")
    track.set_defaults(run=_track)
    add = track.add_argument
    common.add_footage(track, "the irises")
    common.add_output(track, "the table", metavar="FILE.csv")
    add(
        "--model",
        help=f"{common.MODELS}; or none (default: {common.VIDEO_MODEL}, on noisy faces alone)",
    )
    add("--calibration", type=Path, metavar="DOTS.csv", help=f"adds screen points, from {_DOTS}")
    add("--events", type=Path, metavar="FILE.csv", help="also write fixations, saccades and blinks")
    add("--report", type=Path, metavar="DIR", help="also write each recording's summary and plot")

    compare = actions.add_parser("compare", help="track without and with enhancement")
    compare.set_defaults(run=_compare)
    add = compare.add_argument
    add("inputs", type=Path, nargs="+", help="recordings, sharp photos, and folders of them")
    common.add_output(compare, common.REPORT_FOLDER)
    add("--model", default=common.VIDEO_MODEL, help=f"{common.MODELS} (default: %(default)s)")
    common.add_conditions(compare, "noisy, webcam and harsh")
    add("--calibration", type=Path, metavar="DOTS.csv", help=f"the true error, on {_DOTS}")
    add("--pupils", type=Path, metavar="CSV", help="labelled pupils: file, x1, y1, x2, y2")
    common.add_independent(compare)


def _track(arguments: Namespace) -> int:
    from srgan import EyeStream
    from srgan.eyes.track import track

    footage = common.footage_of(arguments, "eyes track")
    eyes = EyeStream(common.face_stream(arguments.model))
    extras = arguments.calibration, arguments.events, arguments.report
    for line in track(eyes, footage, arguments.output, *extras):
        print(line)
    return common.print_counts(footage.counts, arguments.output)


def _compare(arguments: Namespace) -> None:
    from srgan import Upscaler
    from srgan.eyes.compare import compare

    report = compare(
        Upscaler.load(arguments.model),
        arguments.inputs,
        arguments.output,
        common.outputs_of(arguments, "eyes compare", arguments.inputs),
        arguments.condition,
        arguments.pupils,
        arguments.independent,
        arguments.calibration,
    )
    common.print_report(report, arguments.output)
