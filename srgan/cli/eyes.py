"""Track irises in images, video or a camera, and measure whether enhancement helps."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srgan.cli import common


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    track = actions.add_parser("track", help="write a row for every frame and face")
    track.set_defaults(run=_track)
    add = track.add_argument
    add("inputs", nargs="+", help="images, videos and folders; or a camera's number, such as 0")
    common.add_output(track, "the table", metavar="FILE.csv")
    add("--model", default="face-x2-fast", help=f"{common.MODELS}; or none (default: %(default)s)")
    text = "also write the video with the irises marked; for several videos, a folder"
    add("--overlay", type=Path, metavar="VIDEO", help=text)

    compare = actions.add_parser("compare", help="degrade sharp faces, and track them each way")
    compare.set_defaults(run=_compare)
    add = compare.add_argument
    add("inputs", type=Path, nargs="+", help="sharp photos, videos, and folders of them")
    common.add_output(compare, common.REPORT_FOLDER)
    add("--model", default="face-x2-fast", help=f"{common.MODELS} (default: %(default)s)")
    common.add_conditions(compare, "noisy, webcam and harsh")
    add("--pupils", type=Path, metavar="CSV", help="labelled pupils: file, x1, y1, x2, y2")
    common.add_independent(compare)


def _track(arguments: Namespace) -> int:
    from srgan import EyeStream, FaceStream
    from srgan.eyes.track import track

    first, paths = arguments.inputs[0], list(map(Path, arguments.inputs))
    is_camera = len(paths) == 1 and first.isdecimal() and not paths[0].exists()
    outputs = common.outputs_of(arguments, "eyes track", [int(first)] if is_camera else paths)
    eyes = EyeStream(FaceStream(common.load_upscaler(arguments.model)))
    sources = int(first) if is_camera else paths
    counts = track(eyes, sources, arguments.output, outputs, arguments.overlay)
    return common.print_counts(counts, arguments.output)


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
    )
    common.print_report(report, arguments.output)
