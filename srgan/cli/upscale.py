"""Enlarge and clean images, videos, and folders of them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from srgan.cli.common import MODELS, add_device, add_output, add_sharpness, outputs_of


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", type=Path, nargs="+", help="images, videos, or folders to search recursively")
    add_output(parser, "a file or a folder")
    add("--model", help=f"{MODELS} (default: face-x2)")
    add("--scale", type=int, help="2, 4 or 8 picks the bundled model; 1 cleans at the same size")
    add_sharpness(parser)
    add("--faces", action="store_true", help="for whole photos: the model takes the faces alone")
    add("--crops", type=Path, metavar="DIR", help="--faces, and write each face and its place here")
    add("--format", metavar="SUFFIX", help="such as png or mp4 (default: that of each input)")
    add("--memory", type=float, metavar="MB", help="the network's memory; larger images are tiled")
    add_device(parser)
    add("--engine", default="auto", choices=["auto", "torch", "openvino"])
    add(
        "--precision",
        default="auto",
        choices=["auto", "fp32", "bf16"],
        help="auto: bf16 for 8-bit pictures, if it is faster",
    )


def run(arguments: Namespace) -> int:
    from srgan.process.ranks import launched_as
    from srgan.upscaling.folders import upscale_paths
    from srgan.upscaling.naming import checked_suffix
    from srgan.upscaling.treatments import Treatment
    from srgan.upscaling.upscaler import Upscaler

    suffix = arguments.format and checked_suffix(arguments.format)
    upscaler = Upscaler.load(
        arguments.model,
        device=arguments.device,
        engine=arguments.engine,
        precision=arguments.precision,
        memory_mb=arguments.memory,
        scale=arguments.scale,
        sharpness=arguments.sharpness,
    )
    treatment, share = Treatment(upscaler, arguments.faces, arguments.crops), launched_as()
    outputs = outputs_of(arguments, "upscale", arguments.inputs)
    outcome = upscale_paths(treatment, arguments.inputs, arguments.output, outputs, suffix, share)
    summary = f"{outcome.written} written to {arguments.output}"
    if outcome.already_done:
        summary += f", {outcome.already_done} already done"
    if outcome.failures:
        summary += f", {len(outcome.failures)} failed"
    print(f"Rank {share[0]} of {share[1]}: {summary}" if share[1] > 1 else summary)
    return 1 if outcome.failures else 0
