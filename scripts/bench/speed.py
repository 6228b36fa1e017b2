"""Time srgan beside its peers, in one run and with equal threads. Keep the machine quiet."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import commands
import inference
import live_page
import other_commands
import release
import torch
import training_step
import video

from srgan.process.devices import pick_device

# Each takes a scratch folder, and the command line's arguments.
PARTS = {
    "inference": lambda *_: inference.run(pick_device()),
    "training": lambda scratch, _: training_step.run(pick_device(), scratch),
    "start": lambda scratch, _: commands.start(scratch),
    "folder": lambda scratch, _: commands.folder(scratch),
    "scaling": lambda scratch, _: commands.scaling(scratch),
    "large": lambda scratch, _: commands.large_photo(scratch),
    "video": lambda scratch, given: video.run(scratch, given.clips),
    "memory": lambda scratch, given: video.memory(scratch, given.clips),
    "page": lambda scratch, _: live_page.run(scratch),
    "expressions": lambda scratch, _: other_commands.expressions(scratch),
    "photos": lambda scratch, _: other_commands.photos(scratch),
    "release": lambda scratch, given: release.run(scratch, given.clips, given.commit),
}


def run(part: str, arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[part](Path(scratch), arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--clips", nargs="+", type=Path, default=[], help="videos of one face")
    parser.add_argument("--commit", default="f42f079", help="to set beside (default: 0.1.0)")
    arguments = parser.parse_args()
    print(f"torch {torch.__version__} on {pick_device()}, {torch.get_num_threads()} threads")
    # A process each: the heap that one part leaves behind changes the speed of the next.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for part in arguments.only:
            pool.submit(run, part, arguments).result()
