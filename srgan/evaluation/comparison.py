"""Runs models and baselines on the same pairs, and scores every result."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor

from srgan.degradation.conditions import CONDITIONS, check_conditions
from srgan.data.pairs import Sample, find_samples, fixed_pair
from srgan.errors import SrganError
from srgan.evaluation.baselines import bicubic, classical
from srgan.metrics.fidelity import score, smallest_side
from srgan.metrics.lpips import Lpips
from srgan.progress import progress_bar
from srgan.upscaling.upscaler import Upscaler
from srgan.weights.generators import default_model

BASELINES = {"bicubic": bicubic, "classical": classical}
PAIRED = "paired"  # The condition of ready-made inputs.

Row = dict[str, Any]


class Comparison:
    def __init__(
        self,
        targets: Path,
        models: Sequence[str] = (),
        conditions: Sequence[str] = (),
        sources: Path | None = None,
        scale: int | None = None,
        device: str = "auto",
    ) -> None:
        if sources and conditions:
            raise SrganError("Ready-made inputs are not degraded again. Give --lq or --condition.")
        self.conditions = [PAIRED] if sources else check_conditions(conditions or CONDITIONS)
        models = list(dict.fromkeys(map(str, models))) or [default_model(scale)]
        self.upscalers = {
            label: Upscaler.load(model, device=device)
            for label, model in zip(_labels(models), models, strict=True)
        }
        scales = {label: upscaler.scale for label, upscaler in self.upscalers.items()}
        self.scale = scale or next(iter(scales.values()))
        if others := [f"{label} is x{own}" for label, own in scales.items() if own != self.scale]:
            raise SrganError(
                f"The comparison is at x{self.scale}, but {', '.join(others)}."
                " Run one for each scale."
            )
        self.samples = find_samples(targets, sources, self.scale, smallest_side(self.scale))
        self.methods: dict[str, Callable[[Tensor], Tensor]] = {
            **{name: partial(method, scale=self.scale) for name, method in BASELINES.items()},
            **self.upscalers,
        }

    def pair(self, sample: Sample, condition: str) -> tuple[Tensor, Tensor]:
        return fixed_pair(sample, self.scale, CONDITIONS.get(condition, CONDITIONS["clean"]))

    def measure(self, with_lpips: bool) -> list[Row]:
        """A row for each image, condition and method."""
        device = next(iter(self.upscalers.values())).device
        lpips, rows = Lpips().to(device) if with_lpips else None, []
        first, _ = self.pair(self.samples[0], self.conditions[0])
        corner = first[:, :, :256, :256]
        for upscaler in self.upscalers.values():  # So that no image is charged for starting up.
            upscaler.engine.accelerate(None)
            upscaler(corner)
        classical(corner, self.scale)
        with progress_bar("Evaluating", len(self.samples) * len(self.conditions)) as show:
            for sample in self.samples:
                distance = None
                for condition in self.conditions:
                    small, target = self.pair(sample, condition)
                    distance = distance or (lpips and lpips.against(target))
                    for name, method in self.methods.items():
                        began = time.perf_counter()
                        result = method(small)
                        elapsed = time.perf_counter() - began
                        scores = score(result, target, self.scale, distance)
                        rows.append(
                            {"file": sample.name, "condition": condition, "method": name}
                            | scores
                            | {"ms": 1000 * elapsed}
                        )
                    show(advance=1)
        return rows


def _labels(models: list[str]) -> list[str]:
    """File stems, unless those are not enough to tell the methods apart."""
    stems = [Path(model).stem for model in models]
    taken = [*stems, *BASELINES]
    return [
        stem if taken.count(stem) == 1 else f"model {model}"
        for stem, model in zip(stems, models, strict=True)
    ]
