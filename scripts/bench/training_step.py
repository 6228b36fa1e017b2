"""One training step beside BasicSR's: SwinIR-light, L1, Adam and an average, at batch 4."""

import itertools
from pathlib import Path

import torch
from basicsr_trainer import BATCH, GT_SIZE, stock_options
from timing import interleaved, write_faces

from srgan.basicsr.compat import import_basicsr
from srgan.process.settings import keep_freed_memory
from srgan.runs.schedule import Schedule
from srgan.training.feed import Feed
from srgan.training.learner import Learner
from srgan.training.options import load_options


def run(device: torch.device, scratch: Path) -> None:
    keep_freed_memory()  # As `srgan train` does. Here BasicSR gains from it too.
    faces = write_faces(scratch / "faces", [(448, 448)] * 16)
    same = [
        f"datasets:train:dataroot_gt={faces}",
        f"datasets:train:gt_size={GT_SIZE}",
        f"datasets:train:batch_size_per_gpu={BATCH}",
        "train:pixel_opt:type=L1Loss",
        "train:optim_g:type=Adam",
        "train:perceptual_opt=null",
        "train:gan_opt=null",
        "train:compile=false",
    ]
    pairs = Feed(load_options("x2", same), device).pairs(0)
    batch = list(itertools.islice(pairs, 8))[-1][0]  # By now every face is decoded.

    def ours(*changes: str):
        options = load_options("x2", [*same, *changes])
        learner, schedule = Learner(options, device), Schedule(options.train)
        return lambda: learner.step(iter([[batch]]), schedule)

    def theirs(compiled: bool = False):
        options = stock_options(faces, faces) | {"is_train": True, "dist": False}
        model = import_basicsr("basicsr.models").build_model(options)
        model.feed_data({"lq": batch[0].contiguous(), "gt": batch[1].contiguous()})
        if compiled:
            model.net_g.forward = torch.autocast("cuda", torch.bfloat16)(
                torch.compile(model.net_g.forward)
            )
        return lambda: model.optimize_parameters(1)

    rivals = {"ours": ours(), "ours in fp32": ours("train:precision=fp32"), "basicsr": theirs()}
    if device.type == "cuda":
        rivals["ours compiled"] = ours("train:compile=true")
        rivals["basicsr compiled"] = theirs(compiled=True)
    times = interleaved(rivals, 15)
    for name, time in times.items():
        print(
            f"Training step, {name}: {1e3 * time:.0f} ms ({times['basicsr'] / time:.2f}x BasicSR)"
        )
    data = interleaved({"data": lambda: next(pairs)}, 1)["data"]
    print(f"Loading and degrading: {1e3 * data:.1f} ms, {data / times['ours']:.1%} of our step")
