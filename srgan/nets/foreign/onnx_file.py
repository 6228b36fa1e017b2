"""An ONNX graph, run on the CPU by OpenVINO."""

import hashlib
import math
from dataclasses import dataclass

import torch
from torch import Tensor

from srgan.errors import SrganError, first_line
from srgan.nets.foreign.wrapping import probe_rules, probe_scale, run_in_multiples, run_padded
from srgan.nets.spec import Network, Spec
from srgan.process.openvino import CompiledModel, openvino_core


@dataclass(frozen=True)
class OnnxSpec(Spec):
    type: str = "ONNX"
    digest: str = ""  # Its weights are in the graph, not in a state dict.
    in_chans: int = 3
    multiple: int = 1
    grid: int = 8
    size: tuple[int, int] | None = None

    @property
    def channels(self) -> int:
        return self.in_chans

    @property
    def tile_grid(self) -> int:
        return math.lcm(self.grid, self.multiple)

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        return self.size


class OnnxNet(Network):
    spec: OnnxSpec

    def __init__(self, graph: bytes, name: object) -> None:
        self.graph, self._name = graph, name
        try:
            model = openvino_core().read_model(graph)
            axes = model.input().get_partial_shape()
            self._batch, channels, height, width = (
                axis.get_length() if axis.is_static else 0 for axis in axes
            )
            if (channels or 3) not in (1, 3):
                raise ValueError(
                    f"its input is {axes}, not (batch, 1 or 3 channels, height, width)"
                )
            self._compiled = CompiledModel.of(model)
        except (RuntimeError, ValueError) as error:
            raise SrganError(
                f"{name}: not an ONNX model with one batch of images as its input"
                f" ({first_line(error)}). Export it again, as one file."
            ) from error
        channels, size = channels or 3, (height, width) if height and width else None
        if size:
            scale, multiple = probe_scale(self._run, (1, channels, *size), name), 1
        else:
            scale, multiple = probe_rules(self._run, channels, name)
        stated = ["framework", "tile_grid"]
        grid = int(model.get_rt_info(stated).astype(str)) if model.has_rt_info(stated) else 8
        digest = hashlib.sha256(graph).hexdigest()
        super().__init__(OnnxSpec("ONNX", scale, digest, channels, multiple, grid, size))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return OnnxNet, (self.graph, self._name)

    def forward(self, images: Tensor) -> Tensor:
        spec = self.spec
        if spec.size:
            return run_padded(self._run, images, *spec.size, spec.upscale)
        return run_in_multiples(self._run, images, spec.multiple, spec.upscale)

    def _run(self, images: Tensor) -> Tensor:
        return self._compiled.in_batches(images, self._batch).to(images.device, torch.float32)
