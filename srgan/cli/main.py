"""The `srgan` command."""

import argparse
import gc
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from srgan import __version__
from srgan.cli import app, evaluate, export, eyes, fer, micro, prepare, train, upscale
from srgan.errors import SrganError, first_line
from srgan.process.settings import own_the_process

COMMANDS = {
    "upscale": upscale,
    "prepare": prepare,
    "train": train,
    "evaluate": evaluate,
    "export": export,
    "eyes": eyes,
    "fer": fer,
    "micro": micro,
    "app": app,
}


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar swaps the stream, to print above itself.
        print(record.getMessage(), file=sys.stderr, flush=True)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="srgan", description="Face super-resolution with SwinIR.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        if hasattr(module, "run"):  # A command with actions sets it for each of them.
            command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    options = build_parser().parse_args(arguments)
    logger = logging.getLogger("srgan")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    try:
        with _pixel_limit():
            return options.run(options) or 0
    except SrganError as error:
        logger.error("error: %s", error)
    except OSError as error:
        logger.error(
            "error: %s: %s. Check the path and the disk.",
            error.filename or "writing",
            first_line(error),
        )
    except MemoryError:
        logger.error("error: out of memory. Close other programs, or use smaller inputs.")
    except KeyboardInterrupt:
        return 130
    return 1


@contextmanager
def _pixel_limit() -> Iterator[None]:
    """Pillow's own limit is below ours. The library leaves it to its host."""
    from PIL import Image

    from srgan.media.images import MAX_PIXELS

    before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = before


def run(arguments: Sequence[str] | None = None) -> NoReturn:
    """`main` as a whole process."""
    own_the_process()
    status = main(arguments)
    gc.freeze()
    sys.exit(status)
