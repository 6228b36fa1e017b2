"""Time srgan beside its peers, in one run and with equal threads. Keep the machine quiet."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import commands
import inference
import other_commands
import torch
import training_step
import video

from srgan.process.devices import pick_device

PARTS = {
    "inference": lambda device, *_: inference.run(device),
    "training": lambda device, scratch, _: training_step.run(device, scratch),
    "start": lambda _, scratch, __: commands.start(scratch),
    "folder": lambda _, scratch, __: commands.folder(scratch),
    "scaling": lambda _, scratch, __: commands.scaling(scratch),
    "video": lambda _, scratch, clips: video.run(scratch, clips),
    "expressions": lambda _, scratch, __: other_commands.expressions(scratch),
    "photos": lambda _, scratch, __: other_commands.photos(scratch),
}


def run(part: str, clips: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[part](pick_device(), Path(scratch), clips)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--clips", nargs="+", type=Path, default=[], help="videos of one face")
    arguments = parser.parse_args()
    print(f"torch {torch.__version__} on {pick_device()}, {torch.get_num_threads()} threads")
    # A process each: the heap that one part leaves behind changes the speed of the next.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for part in arguments.only:
            pool.submit(run, part, arguments.clips).result()
