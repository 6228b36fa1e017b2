"""Write a model as ONNX, as a .pth for BasicSR and spandrel, or as safetensors."""

from argparse import ArgumentParser, Namespace

from srgan.cli.common import MODELS, add_output, add_sharpness


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help=MODELS)
    add_output(parser, "FILE.onnx, .pth or .safetensors")
    add_sharpness(parser)


def run(arguments: Namespace) -> None:
    from srgan.upscaling.export import export

    export(arguments.model, arguments.output, arguments.overwrite, arguments.sharpness)
    print(f"Wrote {arguments.output}")
