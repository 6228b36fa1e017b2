"""Runs a generator on whichever runtime is fastest, once there is enough work to repay it."""

import importlib.util
import logging
from collections import Counter
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from srgan.errors import SrganError, first_line
from srgan.nets import Network
from srgan.process.devices import compiled_if_possible, has_fast_bf16
from srgan.upscaling.openvino_engine import Shape, cache_path, compile_network

EngineName = Literal["auto", "torch", "openvino"]
Precision = Literal["auto", "fp32", "bf16"]
Runtime = Callable[[Tensor], Tensor]

# OpenVINO takes about as long to start as it saves on this much work: from its cache on disk, and,
# since tracing grows with the network, on this many pixels without.
_CACHED_START_FLOPS, _COLD_START_PIXELS = 5e10, 200_000
# A shape gets a graph of its own after this many calls. Each holds memory, so only a few do.
_CALLS_TO_SPECIALISE = {"cpu": 400, "cuda": 2000}
_MOST_SPECIALISED, _LARGEST_SPECIALISED_ON_CPU = 4, 3 * 160 * 160

log = logging.getLogger(__name__)


class Engine:
    def __init__(self, net: Network, device: torch.device, name: EngineName, precision: Precision):
        if name == "openvino" and (device.type != "cpu" or precision == "bf16"):
            raise SrganError("The openvino engine runs in fp32 on the CPU. Use engine auto.")
        self.net, self.device, self._insists = net, device, name == "openvino"
        on_cuda, self._always_bf16 = device.type == "cuda", precision == "bf16"
        can_choose = precision == "auto" and on_cuda and net.spec.takes_bf16
        self.bf16 = self._always_bf16 or (can_choose and has_fast_bf16(device))
        # A network with no weights of its own is a graph already, or has nothing to gain.
        may_change = name != "torch" and next(net.parameters(), None) is not None
        self._uses_openvino = may_change and device.type == "cpu" and not self.bf16
        self._uses_graphs = may_change and on_cuda and bool(importlib.util.find_spec("triton"))
        # By the shape that each is for. The one under None runs any shape.
        self._runtimes: dict[Shape | None, Runtime] = {}
        self._calls: Counter[Shape] = Counter()
        self._pixels = 0
        self._is_cached: bool | None = None
        if self._insists:
            self.accelerate(None)

    def __getstate__(self) -> dict[str, object]:
        """A copy, such as a loader's worker gets, prepares runtimes of its own."""
        return vars(self) | {"_runtimes": {}, "_calls": Counter()}

    @property
    def name(self) -> str:
        if not self._runtimes:
            return "torch"
        return "openvino" if self.device.type == "cpu" else "torch.compile"

    def expect(self, pixels: int) -> None:
        """Count work that is about to come, and change runtime when that pays."""
        if not (self._uses_openvino and self.net.spec.traces_any_size) or None in self._runtimes:
            return
        self._pixels += pixels
        if (
            self._pixels * self.net.spec.flops_per_pixel >= _CACHED_START_FLOPS
            and self._is_cached is None
        ):
            self._is_cached = cache_path(self.net).exists()
        if self._is_cached or self._pixels >= _COLD_START_PIXELS:
            self.accelerate(None)

    def accelerate(self, shape: Shape | None) -> None:
        """Prepare the fastest runtime for one shape, or for all, now."""
        if len(self._runtimes.keys() - {None}) >= _MOST_SPECIALISED:
            shape = None
        if shape in self._runtimes or not (shape or self.net.spec.traces_any_size):
            return
        if self._uses_openvino:
            try:
                self._runtimes[shape] = compile_network(self.net, shape)
            except Exception as error:
                # No wheel for this platform, or a network that it cannot convert.
                self._uses_openvino = False
                log.warning("OpenVINO is unusable (%s). PyTorch is used.", first_line(error))
        elif self._uses_graphs and shape:
            graph = compiled_if_possible(self.net, mode="reduce-overhead")
            # A CUDA graph writes each result over the last.
            self._runtimes[shape] = lambda images: graph(images.contiguous()).clone()

    def __call__(self, images: Tensor, is_8_bit: bool = False) -> Tensor:
        """Unless asked for, bf16 serves only 8-bit output: it has no more levels than that."""
        runtime, bf16 = self._runtime_for(images), self._always_bf16 or (self.bf16 and is_8_bit)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=bf16):
            result = runtime(images).float()
        if result.sum().isfinite() or (bf16 and (result := self.net(images)).sum().isfinite()):
            return result
        raise SrganError("The model's output is not finite. Its weights are damaged: use others.")

    def _runtime_for(self, images: Tensor) -> Runtime:
        shape, pixels = tuple(images.shape), images[:, 0].numel()
        if shape not in self._runtimes and (self._uses_graphs or self._uses_openvino):
            self.expect(pixels)
            self._calls[shape] += 1
            if self._repays(shape, self._calls[shape], pixels):
                self.accelerate(shape)
        return self._runtimes.get(shape) or self._runtimes.get(None) or self.net

    def _repays(self, shape: Shape, calls: int, pixels: int) -> bool:
        """Whether this shape should get a graph of its own."""
        if self._uses_graphs:
            return calls == _CALLS_TO_SPECIALISE["cuda"]
        if self.net.spec.traces_any_size:
            is_small = pixels * shape[1] <= _LARGEST_SPECIALISED_ON_CPU
            return is_small and calls == _CALLS_TO_SPECIALISE["cpu"]
        # Tracing and checking cost two calls by themselves.
        return self._insists or (calls > 4 and calls * pixels >= _COLD_START_PIXELS)
