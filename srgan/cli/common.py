"""What several commands do alike."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from srgan.outputs import Outputs, Source

if TYPE_CHECKING:
    from srgan.studies.report import Report
    from srgan.upscaling.footage import Footage
    from srgan.upscaling.stream import FaceStream
    from srgan.upscaling.upscaler import Upscaler

MODELS = "a bundled name, a weights file, a run folder, FILE.onnx or FILE.py:NAME"
CONDITIONS = (
    "clean, noisy, webcam, harsh, soft, reposted, dim or call; or an options file or run folder,"
    " for its damage"
)
VIDEO_MODEL = "face-x2-video"
REPORT_FOLDER = "a folder for report.html and scores.csv"
_WRITTEN = ("output", "overlay", "crops", "events", "report")  # Arguments that name no input.


def add_output(parser: ArgumentParser, text: str, **settings: Any) -> None:
    required = "default" not in settings
    parser.add_argument("-o", "--output", type=Path, required=required, help=text, **settings)
    add_overwrite(parser)


def add_overwrite(parser: ArgumentParser) -> None:
    text = "also replace files that srgan did not write from this input, or that have changed"
    parser.add_argument("--overwrite", action="store_true", help=text)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:N or mps")


def add_sharpness(parser: ArgumentParser) -> None:
    text = "from 0, true to the face, to 1, sharp with invented texture (default: the model's own)"
    parser.add_argument("--sharpness", type=float, metavar="0..1", help=text)


def add_conditions(parser: ArgumentParser, default: str) -> None:
    text = f"{CONDITIONS}; may be repeated (default: {default})"
    parser.add_argument("--condition", action="append", default=[], help=text)


def add_independent(parser: ArgumentParser) -> None:
    text = "every file shows another person, whatever its name and folder suggest"
    parser.add_argument("--independent", action="store_true", help=text)


def outputs_of(arguments: Namespace, command: str, sources: Sequence[Source]) -> Outputs:
    """Every file that an argument names is an input: a model, a table, an options file."""
    outputs = Outputs(command, sources, arguments.overwrite)
    outputs.protect(_paths([each for key, each in vars(arguments).items() if key not in _WRITTEN]))
    return outputs


def _paths(value: object) -> Iterator[Path]:
    if isinstance(value, list):
        for each in value:
            yield from _paths(each)
    elif isinstance(value, str | Path):
        yield Path(value)


def load_upscaler(model: str, **settings: Any) -> "Upscaler | None":
    from srgan.upscaling.upscaler import Upscaler

    return None if model.lower() == "none" else Upscaler.load(model, **settings)


def add_footage(parser: ArgumentParser, marked: str) -> None:
    text = "images, videos and folders; or a camera's number, such as 0"
    parser.add_argument("inputs", nargs="+", help=text)
    text = f"also write the video with {marked} marked; for several videos, a folder"
    parser.add_argument("--overlay", type=Path, metavar="VIDEO", help=text)


def footage_of(arguments: Namespace, command: str, without: Sequence[Path] = ()) -> "Footage":
    """`without` are inputs that the command reads by itself."""
    from srgan.upscaling.footage import Footage

    first, paths = arguments.inputs[0], list(map(Path, arguments.inputs))
    is_camera = len(paths) == 1 and first.isdecimal() and not paths[0].exists()
    outputs = outputs_of(arguments, command, [int(first)] if is_camera else paths)
    files = [path for path in paths if path not in without]
    return Footage(int(first) if is_camera else files, outputs, arguments.overlay, arguments.output)


def face_stream(model: str | None, **settings: Any) -> "FaceStream":
    """A model that is named takes every face. The default takes those that it helps."""
    from srgan.upscaling.stream import FaceStream

    return FaceStream(load_upscaler(model or VIDEO_MODEL, **settings), only_noisy=model is None)


def print_report(report: "Report", output: Path) -> None:
    print(" ".join(report.answer))
    for line in report.findings:
        print(f"  {line}")
    print(f"The report is {output / 'report.html'}")


def print_counts(statuses: Counter[object], table: Path) -> int:
    """Sum up a table's rows, and give the exit status."""
    print(f"{table}: " + ", ".join(f"{count} {status}" for status, count in statuses.items()))
    return 1 if statuses["unreadable"] or statuses["damaged"] else 0
