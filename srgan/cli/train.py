"""Train a model from an options file."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from srgan.cli.common import add_overwrite


def add_recipe_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-opt", "--opt", required=True, help="an options file, or a packaged recipe's name")
    add("--debug", action="store_true", help="a 16-step trial, named debug_NAME")
    add(
        "--force_yml",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="change options, such as train:max_minutes=10",
    )


def add_arguments(parser: ArgumentParser) -> None:
    add_recipe_arguments(parser)
    add_overwrite(parser)
    add = parser.add_argument
    add("--auto_resume", action="store_true", help="continue the run, if it has begun")
    add("--launcher", choices=["none", "pytorch"], help="not needed: torchrun is recognised")
    add("--local_rank", "--local-rank", type=int, help=SUPPRESS)  # It is in the environment too.
    add("--default-root", type=Path, default=Path("experiments"), help=SUPPRESS)


def run(arguments: Namespace) -> None:
    from srgan.training.options import load_options
    from srgan.training.trainer import train

    options = load_options(arguments.opt, arguments.force_yml, arguments.debug)
    train(options, arguments.auto_resume, arguments.default_root, arguments.overwrite)
