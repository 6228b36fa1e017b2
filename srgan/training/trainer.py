"""Super-resolution as a task of the training loop."""

import copy
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from srgan.errors import SrganError
from srgan.runs.loop import run_task
from srgan.runs.optimisation import Metrics
from srgan.runs.options import Training
from srgan.runs.schedule import Schedule
from srgan.training.feed import Feed, Pair
from srgan.training.learner import Learner
from srgan.training.options import ADVERSARIAL, Options
from srgan.training.pretrained import settled
from srgan.training.validation import Validator
from srgan.weights.generators import FAITHFUL, encode_generator


def train(
    options: Options,
    auto_resume: bool = False,
    default_root: Path = Path("experiments"),
    overwrite: bool = False,
) -> Path:
    """Train to the end, and return the generator's file. A signal saves, then raises SystemExit."""
    return run_task(options, _SuperResolution, auto_resume, default_root, overwrite, settled)


class _SuperResolution:
    def __init__(
        self, options: Options, device: torch.device, state: dict[str, Any] | None
    ) -> None:
        _require_data(options)
        self.training: Training = options.train
        self.feed, self.validator = Feed(options, device), Validator(options, device)
        self.learner = Learner(options, device, state)
        for loss, term in self.learner.losses:
            if loss.takes_labels:
                self.feed.batches.label_by(term.labels)  # type: ignore[attr-defined]
        self._batches: Iterator[list[Pair]] | None = None
        parameters = sum(each.numel() for each in self.learner.generator.parameters())
        self.model_name = "net_g"
        self.summary = (
            f"on {device} in {'bf16' if self.learner.bf16 else 'fp32'}:"
            f" {parameters:,} parameters, {len(self.feed.batches.samples)} images"
        )
        self.best = {"psnr_y": 1, "lpips": -1, "texture": -1}
        self.best |= dict.fromkeys(options.val.metrics, 1)
        losses = [loss.label for loss in options.train.all_losses]
        self.curves: dict[str, tuple[str, ...]] = {
            "loss.png": (*losses, "wasserstein", "gradient_penalty", "gradient_norm"),
            "shares.png": tuple(f"{name}_share" for name in (*losses, ADVERSARIAL)),
            "psnr.png": ("psnr_y", "lpips", "texture", "colour_drift"),
        }
        gan = options.train.gan_opt
        has_faithful_phase = gan and (gan.start or options.path.pretrain_network_g)
        self.milestones = {FAITHFUL: gan.start} if gan and has_faithful_phase else {}

    def step(self, schedule: Schedule) -> Metrics:
        if self._batches is None:
            self._batches = self.feed.pairs(schedule.step + self.learner.critic_batches)
        return self.learner.step(self._batches, schedule)

    def rehearse(self) -> float:
        options, learner = self.feed.options, self.learner
        if (
            learner.device.type != "cpu"
        ):  # A GPU's first passes say little, and it validates quickly.
            return 0
        net, side = (
            copy.deepcopy(learner.generator),
            options.datasets.train.gt_size // options.scale,
        )
        for count in (1, options.datasets.train.batch_size_per_gpu):  # The first warms up.
            began = time.perf_counter()
            with torch.autocast("cpu", torch.bfloat16, enabled=learner.bf16):
                outputs = net(torch.full((count, 3, side, side), 0.5))
            outputs.float().mean().backward()
        return (time.perf_counter() - began) * options.train.accumulate

    def validate(self, step: int, folder: Path) -> tuple[dict[str, float], Image.Image | None]:
        # A copy, since some networks rewrite their own weights as they run.
        return self.validator(copy.deepcopy(self.learner.average), step, folder / "visualization")

    def encode_model(self, notes: Mapping[str, str]) -> bytes:
        return encode_generator(self.learner.average, notes)

    def state_dict(self) -> dict[str, Any]:
        return self.learner.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.learner.load_state_dict(state)


def _require_data(options: Options) -> None:
    for key, dataset in {"train": options.datasets.train, **options.datasets.validation}.items():
        if missing := [folder for folder in dataset.folders if not folder.is_dir()]:
            raise SrganError(
                f"{missing[0]}: no such folder of faces. Make one from your photos, or"
                " from a set such as FFHQ (docs/training.md), with"
                " `srgan prepare PHOTOS -o datasets/faces`, or name yours with"
                f" --force_yml datasets:{key}:dataroot_gt=FOLDER."
            )
