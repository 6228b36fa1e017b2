"""Turn a folder of photos into a training set of aligned faces."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from srgan.cli.common import add_output, outputs_of

_SETTINGS = {
    "size": (int, "largest side of a crop; smaller faces are not enlarged (default: 512)"),
    "min_size": (int, "faces whose crop would be smaller are set aside (default: 128)"),
    "min_sharpness": (float, "blurrier faces are set aside; 0 keeps all"),
    "val_share": (float, "share of the faces for validation, up to 200 (default: 0.05)"),
    "seed": (int, "of the split (default: 0)"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "photos", type=Path, nargs="+", help="photos, or folders to search recursively"
    )
    add_output(parser, "a folder (default: %(default)s)", default=Path("datasets/faces"))
    for name, (kind, text) in _SETTINGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, default=SUPPRESS, help=text)


def run(arguments: Namespace) -> None:
    from srgan.data.preparing import prepare

    settings = {name: value for name, value in vars(arguments).items() if name in _SETTINGS}
    outputs = outputs_of(arguments, "prepare", arguments.photos)
    counts = prepare(arguments.photos, arguments.output, outputs, **settings)
    print(", ".join(f"{count} {status}" for status, count in counts.most_common()))
    print(f"Reasons are in {arguments.output / 'manifest.csv'}; see also contact_sheet.png there.")
