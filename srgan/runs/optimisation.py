"""One optimiser step, over several batches and ranks, and the average of the weights it leaves."""

import importlib.util
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from srgan.process import ranks
from srgan.process.devices import compiled_if_possible, has_fast_bf16
from srgan.runs.options import Optimiser, Training
from srgan.runs.soap import Soap

Metrics = dict[str, Tensor]
Part = TypeVar("Part")


class NotFinite(ArithmeticError):
    """A step's loss or gradient was not, so the step was not taken."""


class Optimisation:
    """A step is `backward` on each part that `accumulating` yields, and then `step`."""

    def __init__(
        self,
        net: nn.Module,
        options: Optimiser,
        clip: float | None = None,
        compiled: bool = False,
        all_used: bool = True,
    ) -> None:
        """`all_used` says that every parameter has a part in every output."""
        self.parameters, self.clip = list(net.parameters()), clip
        self.optimiser = _optimiser(self.parameters, options)
        self._shared = None
        if ranks.count() > 1:
            self._shared = DistributedDataParallel(
                net, broadcast_buffers=False, find_unused_parameters=not all_used
            )
        # Losses must come through this, or the ranks' gradients are not averaged.
        self.forward: Callable[..., Any] = self._shared or net
        if compiled:
            self.forward = compiled_if_possible(self.forward)
        self._parts = 1
        self._noted: list[Metrics] = []

    def accumulating(self, parts: Sequence[Part]) -> Iterator[Part]:
        self.optimiser.zero_grad()
        self._parts, self._noted = len(parts), []
        for number, part in enumerate(parts, 1):
            with self._shared.no_sync() if self._shared and number < len(parts) else nullcontext():
                yield part

    def backward(self, metrics: Metrics) -> None:
        """On the metric `loss`. The others are only averaged."""
        (metrics["loss"] / self._parts).backward()
        self._noted.append({name: value.detach().float() for name, value in metrics.items()})

    def step(self, rate: float) -> Metrics:
        """The metrics' means over the parts and the ranks."""
        rows = torch.stack([torch.stack(list(each.values())) for each in self._noted])
        means = dict(zip(self._noted[0], ranks.mean(rows.mean(0)), strict=True))
        gradients = [each.grad for each in self.parameters if each.grad is not None]
        norm = nn.utils.get_total_norm(gradients)
        if not (norm + means["loss"]).isfinite():  # The step's one wait for the device.
            raise NotFinite
        if self.clip:
            nn.utils.clip_grads_with_norm_(self.parameters, self.clip, norm)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.step()
        return means | {"gradient_norm": norm}

    def state_dict(self) -> dict[Any, Any]:
        return self.optimiser.state_dict()["state"]

    def load_state_dict(self, moments: dict[Any, Any]) -> None:
        """The settings stay those of today's options, edits included."""
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})


@torch.no_grad()
def update_average(average: nn.Module, net: nn.Module, decay: float) -> None:
    old, new = (
        [value for value in (*each.parameters(), *each.buffers()) if value.is_floating_point()]
        for each in (average, net)
    )
    torch._foreach_lerp_(old, new, 1 - decay)


def uses_bf16(training: Training, device: torch.device) -> bool:
    return has_fast_bf16(device) if training.precision == "auto" else training.precision == "bf16"


def should_compile(training: Training, device: torch.device, pays_on_cpu: bool) -> bool:
    if training.compile != "auto":
        return training.compile
    is_long = training.max_minutes >= 30 if training.max_minutes else training.total_iter >= 20_000
    if device.type == "cuda":
        return is_long and importlib.util.find_spec("triton") is not None
    return is_long and device.type == "cpu" and pays_on_cpu and bool(shutil.which("g++"))


def _optimiser(parameters: list[nn.Parameter], options: Optimiser) -> torch.optim.Optimizer:
    settings = {
        key: getattr(options, key)
        for key, types in options.only_for.items()
        if options.type in types
    }
    if options.type == "SOAP":
        return Soap(parameters, options.lr, **settings)
    return getattr(torch.optim, options.type)(parameters, options.lr, **settings, foreach=True)
