"""Open a web page on this machine: enhance a photo, a short video or the webcam."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, help="on 127.0.0.1 (default: the first free one from 7860)")
    add("--model", action="append", default=[], help="another model to offer; may be repeated")


def run(arguments: Namespace) -> None:
    from srgan.app.server import serve

    serve(arguments.model, arguments.port)
