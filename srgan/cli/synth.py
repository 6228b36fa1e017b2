"""The actions of `srgan fer` that make synthetic faces, and study their use."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from srgan.cli import common, train
from srgan.errors import SrganError

_MOST_PER_CLASS = 100_000


def add_actions(actions: Any) -> None:
    synth = actions.add_parser("synth", help="generate and filter synthetic training faces")
    synth.set_defaults(run=_synth)
    add = synth.add_argument
    common.add_output(synth, "a folder; the result is its faces/")
    add("--per-class", type=int, default=300, metavar="N", help="(default: %(default)s)")
    add("--seed", type=int, default=0)
    source = synth.add_mutually_exclusive_group().add_argument
    source("--prompts-only", action="store_true", help="write prompts.csv, and stop")
    source(
        "--images",
        type=Path,
        nargs="+",
        metavar="DIR",
        help="filter these, in a folder for each class",
    )
    add("--pipeline", help="a diffusers name or folder (default: RunDiffusion/Juggernaut-XL-v9)")
    add("--variant", help="of the pipeline's weights, such as fp16")
    add("--steps", type=int, default=30, help="(default: %(default)s)")
    add("--size", type=int, help="the side of a picture (default: the pipeline's own)")
    common.add_device(synth)
    add("--real", type=Path, metavar="SET", help="real faces, for the critic's realism filter")
    add("--drop", type=float, default=0.1, help="the share that it drops (default: %(default)s)")
    add("--min-entropy", type=float, default=5, metavar="BITS", help="(default: %(default)s)")

    study = actions.add_parser("study", help="train with and without synthetic faces, and compare")
    study.set_defaults(run=_study)
    add = study.add_argument
    add("synthetic", type=Path, help="a folder for each class, such as the faces/ of `fer synth`")
    common.add_output(study, "a folder for the report and the runs")
    add("--shares", type=float, nargs="+", default=[0.1], help="of the samples (default: 0.1)")
    add("--seeds", type=int, default=6, metavar="N", help="(default: %(default)s)")
    train.add_recipe_arguments(study)


def _synth(arguments: Namespace) -> int:
    from srgan.data.seeding import check_seed
    from srgan.fer.synth.filters import claim_filter_files, filter_faces
    from srgan.fer.synth.generation import JUGGERNAUT, Settings, generate, write_prompts
    from srgan.fer.synth.released import adopt_earlier_files

    output, images = arguments.output, arguments.images
    outputs = common.outputs_of(arguments, "fer synth", images or [])
    check_seed(arguments.seed)
    if not 0 < arguments.per_class <= _MOST_PER_CLASS:
        raise SrganError(f"--per-class must be from 1 to {_MOST_PER_CLASS:,}.")
    if arguments.real and not arguments.real.exists():  # Better now than after hours of drawing.
        raise SrganError(f"{arguments.real}: no such data set. Check the path.")
    adopt_earlier_files(output, images or [output / "generated"], outputs)
    if images is None:
        settings = Settings(
            arguments.pipeline or JUGGERNAUT,
            arguments.variant,
            arguments.steps,
            arguments.size,
            arguments.seed,
        )
        prompts = write_prompts(output, arguments.per_class, settings, outputs)
        print(f"{len(prompts)} prompts are in {output / 'prompts.csv'}")
        if arguments.prompts_only:
            return 0
        claim_filter_files(output, outputs)
        images = [output / "generated"]
        count = generate(images[0], prompts, settings, arguments.device)
        print(f"{count} new pictures in {images[0]}")
    counts = filter_faces(
        images,
        output,
        outputs,
        arguments.real,
        arguments.drop,
        arguments.min_entropy,
        arguments.seed,
    )
    for cells in (counts.headings, *counts.rows):
        print(
            "".join(
                cell.rjust(max(9, len(name)) + 1)
                for cell, name in zip(cells, counts.headings, strict=True)
            )
        )
    print(f"{counts.method}\nThe faces are in {output / 'faces'}")
    return int(any(row[counts.headings.index("unreadable")] != "0" for row in counts.rows))


def _study(arguments: Namespace) -> None:
    from srgan.fer.options import load_options
    from srgan.fer.synth.study import study

    options = load_options(arguments.opt, arguments.force_yml, arguments.debug)
    sources = [arguments.synthetic, options.datasets.train.dataroot.expanduser()]
    outputs = common.outputs_of(arguments, "fer study", sources)
    report = study(
        options, arguments.synthetic, arguments.output, outputs, arguments.shares, arguments.seeds
    )
    common.print_report(report, arguments.output)
