"""Runs a network on whichever runtime is fastest, once there is enough work to repay it."""

import importlib.util
import logging
import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from srgan.engines.openvino_engine import Shape, cache_path, compile_network
from srgan.errors import SrganError, first_line
from srgan.nets import Network
from srgan.process.devices import compiled_if_possible, has_fast_bf16

EngineName = Literal["auto", "torch", "openvino"]
Precision = Literal["auto", "fp32", "bf16"]
Runtime = Callable[[Tensor], Tensor]

# OpenVINO takes about as long to start as it saves on this much work: from its cache on disk, and,
# since tracing grows with the network, on this many pixels without.
_CACHED_START_FLOPS, _COLD_START_PIXELS = 5e10, 200_000
# A shape gets a graph of its own after this many calls. Each holds memory, so only a few do.
_CALLS_TO_SPECIALISE = {"cpu": 400, "cuda": 2000}
_MOST_SPECIALISED, _LARGEST_SPECIALISED_ON_CPU = 4, 3 * 160 * 160

# In levels of 255, on a probe of strong colours. Within it, bf16 costs faces under 0.02 dB.
_UNSEEN_ERROR = 0.3
# Tiny pictures have little time to gain, and OpenVINO gets a lone pixel wrong in bf16.
_LEAST_PIXELS_IN_BF16 = 32 * 32

log = logging.getLogger(__name__)


class Engine:
    def __init__(
        self,
        net: Network,
        device: torch.device,
        name: EngineName = "auto",
        precision: Precision = "auto",
        cold_start_pixels: int = _COLD_START_PIXELS,
    ) -> None:
        self.net, self.device, self._insists = net, device, name == "openvino"
        self._always_bf16, self._cold_start_pixels = precision == "bf16", cold_start_pixels
        can_choose = precision == "auto" and net.spec.takes_bf16 and has_fast_bf16(device)
        self.bf16 = self._always_bf16 or can_choose
        fits_openvino = device.type == "cpu" and (has_fast_bf16(device) or not self._always_bf16)
        if self._insists and not fits_openvino:
            raise SrganError(
                "The openvino engine runs on the CPU, and in bf16 only where the processor has it."
                " Use engine auto."
            )
        # A network with no weights of its own is a graph already, or has nothing to gain.
        may_change = name != "torch" and next(net.parameters(), None) is not None
        self._uses_openvino = may_change and fits_openvino
        has_triton = device.type == "cuda" and bool(importlib.util.find_spec("triton"))
        self._uses_graphs = may_change and has_triton
        # By the shape that each is for, and whether it is in bf16. Those under None run any shape.
        self._runtimes: dict[tuple[Shape | None, bool], Runtime] = {}
        self._calls: Counter[Shape] = Counter()
        self._pixels = 0
        self._is_cached: dict[bool, bool] = {}

    def __getstate__(self) -> dict[str, object]:
        """A copy, such as a loader's worker gets, prepares runtimes of its own."""
        return vars(self) | {"_runtimes": {}, "_calls": Counter()}

    @property
    def name(self) -> str:
        if not self._runtimes:
            return "torch"
        return "openvino" if self.device.type == "cpu" else "torch.compile"

    def expect(self, pixels: int) -> None:
        """Count work that is about to come, so that the runtime changes as soon as that pays."""
        self._pixels += pixels

    def accelerate(self, shape: Shape | None, is_8_bit: bool = False) -> None:
        """Prepare the fastest runtime for one shape, or for all, now."""
        self._prepare(shape, self._may_round(shape, is_8_bit))

    def _prepare(self, shape: Shape | None, may_round: bool) -> None:
        bf16 = self._in_bf16(may_round)
        if len({each for each, _ in self._runtimes} - {None, shape}) >= _MOST_SPECIALISED:
            shape = None
        if (shape, bf16) in self._runtimes or not (shape or self.net.spec.traces_any_size):
            return
        if self._uses_openvino:
            try:
                self._runtimes[shape, bf16] = compile_network(self.net, shape, bf16)
            except Exception as error:
                # No wheel for this platform, or a network that it cannot convert.
                self._uses_openvino = False
                log.warning("OpenVINO is unusable (%s). PyTorch is used.", first_line(error))
        elif self._uses_graphs and shape:
            graph = compiled_if_possible(self.net, mode="reduce-overhead")
            # A CUDA graph writes each result over the last.
            self._runtimes[shape, bf16] = lambda images: graph(images.contiguous()).clone()

    def __call__(self, images: Tensor, is_8_bit: bool = False) -> Tensor:
        may_round = self._may_round(images.shape, is_8_bit)
        runtime = self._runtime_for(images, may_round)
        # Until OpenVINO starts, the job is too small to repay checking and preparing bf16.
        is_small_job = runtime is self.net and self._uses_openvino and not self._always_bf16
        bf16 = not is_small_job and self._in_bf16(may_round)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=bf16):
            result = runtime(images).float()
        if _is_finite(result) or (bf16 and _is_finite(result := self.net(images))):
            return result
        raise SrganError("The model's output is not finite. Its weights are damaged: use others.")

    def _may_round(self, shape: Shape | None, is_8_bit: bool) -> bool:
        """Unless asked for, bf16 serves only 8-bit output: it has no more levels than that."""
        is_tiny = shape is not None and shape[-2] * shape[-1] < _LEAST_PIXELS_IN_BF16
        return not is_tiny and (is_8_bit or self._always_bf16)

    def _in_bf16(self, may_round: bool) -> bool:
        return may_round and (self._always_bf16 or (self.bf16 and self._hides_bf16))

    @cached_property
    @torch.no_grad()
    def _hides_bf16(self) -> bool:
        """Whether these weights give nearly the same picture in it."""
        if self.device.type == "cuda":
            return True
        if not self.net.spec.traces_any_size:
            return False
        draw = torch.Generator().manual_seed(0)
        coarse = torch.rand(1, self.net.spec.channels, 4, 4, generator=draw)
        smooth = torch.nn.functional.interpolate(coarse, (24, 24), mode="bilinear")
        with torch.autocast("cpu", torch.bfloat16):
            rounded = self.net(smooth)
        error = (rounded - self.net(smooth)).mean(1)
        return bool(255 * error.square().mean().sqrt() <= _UNSEEN_ERROR)

    def _runtime_for(self, images: Tensor, may_round: bool) -> Runtime:
        shape, pixels = tuple(images.shape), images[:, 0].numel()
        if self._uses_graphs or self._uses_openvino:
            self._pixels += pixels
            self._calls[shape] += 1
            if self._repays(shape, self._calls[shape], pixels):
                self._prepare(shape, may_round)
            elif not self._prepared(shape, may_round) and self._repays_any_size(may_round):
                self._prepare(None, may_round)
        return self._prepared(shape, may_round) or self.net

    def _prepared(self, shape: Shape, may_round: bool) -> Runtime | None:
        if not self._runtimes:
            return None
        bf16 = self._in_bf16(may_round)
        return self._runtimes.get((shape, bf16)) or self._runtimes.get((None, bf16))

    def _repays_any_size(self, may_round: bool) -> bool:
        if not (self._uses_openvino and self.net.spec.traces_any_size):
            return False
        if self._insists or self._pixels >= self._cold_start_pixels:
            return True
        if self._pixels * self.net.spec.flops_per_pixel < _CACHED_START_FLOPS:
            return False
        if (bf16 := self._in_bf16(may_round)) not in self._is_cached:
            self._is_cached[bf16] = cache_path(self.net, None, bf16).exists()
        return self._is_cached[bf16]

    def _repays(self, shape: Shape, calls: int, pixels: int) -> bool:
        """Whether this shape should get a graph of its own."""
        if self._uses_graphs:
            return calls == _CALLS_TO_SPECIALISE["cuda"]
        if self.net.spec.traces_any_size:
            is_small = pixels * shape[1] <= _LARGEST_SPECIALISED_ON_CPU
            return is_small and calls == _CALLS_TO_SPECIALISE["cpu"]
        # Tracing and checking cost two calls by themselves.
        return self._insists or (calls > 4 and calls * pixels >= self._cold_start_pixels)


def _is_finite(values: Tensor) -> bool:
    # PyTorch's threads spin for milliseconds after any work, and hold up OpenVINO's next call.
    return math.isfinite(values.detach().numpy().sum() if values.is_cpu else values.sum())
