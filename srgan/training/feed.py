"""Hands each step its inputs and targets, on the training device."""

import os
import signal
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from srgan.data.patches import PatchBatches
from srgan.data.seeding import BatchShare
from srgan.errors import SrganError
from srgan.media.tensors import to_unit
from srgan.process import ranks
from srgan.training.options import Options

Pair = tuple[Tensor, ...]  # Inputs and targets, and then any labels.


class Feed:
    def __init__(self, options: Options, device: torch.device) -> None:
        self.options, self.device = options, device
        workers = options.datasets.train.num_worker_per_gpu
        if workers is None:  # Beside training on the CPU, a worker would only take a core from it.
            workers = 0 if device.type == "cpu" else min(8, os.cpu_count() or 1)
        self.workers = workers
        size = options.datasets.train.batch_size_per_gpu * options.train.accumulate
        self.share = BatchShare(size, ranks.rank(), ranks.count())
        self.batches = PatchBatches(
            options.datasets.train,
            options.degradation,
            options.scale,
            options.manual_seed,
            self.share,
            workers,
        )

    def pairs(self, first: int) -> Iterator[list[Pair]]:
        """The batches from number `first` on, each in the parts whose gradients are accumulated.

        A batch depends on the seed and its number alone.
        """
        options, pinned = self.options, self.device.type == "cuda"
        loader = DataLoader(
            self.batches,
            batch_size=None,
            sampler=range(first, 2**62),
            num_workers=self.workers,
            pin_memory=pinned,
            worker_init_fn=_leave_signals_to_the_trainer,
        )
        for batch in loader:
            if isinstance(batch, SrganError):
                raise batch
            inputs, targets, *labels = (each.to(self.device, non_blocking=pinned) for each in batch)
            sides = to_unit(inputs), to_unit(targets), *labels
            yield list(zip(*(side.chunk(options.train.accumulate) for side in sides), strict=True))


def _leave_signals_to_the_trainer(_worker: int) -> None:
    """Ctrl-C reaches a whole process group, and a dead worker would fail the last step."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setpgrp"):
        os.setpgrp()
