"""A plain stack of convolutions for live video, in the layout that BasicSR and spandrel load."""

import math
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.nets.spec import Network, Spec, Tensors, in_fp32


@dataclass(frozen=True)
class CompactSpec(Spec):
    type: str = "SRVGGNetCompact"
    num_feat: int = 32
    num_conv: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_range(num_feat=1024, num_conv=256)

    def build(self) -> Network:
        return CompactNet(self)

    @classmethod
    def detect(cls, tensors: Tensors) -> Self | None:
        if "body.1.weight" not in tensors or tensors["body.1.weight"].ndim != 1:
            return None
        convs = sum(value.ndim == 4 for value in tensors.values())
        upscale = math.isqrt(len(tensors[f"body.{2 * convs - 2}.weight"]) // 3)
        return cls(upscale=upscale, num_feat=len(tensors["body.0.weight"]), num_conv=convs - 2)

    @property
    def tile_grid(self) -> int:
        return 1

    @property
    def bytes_per_pixel(self) -> int:
        return 16 * (self.num_feat + 3 * self.upscale**2)

    @property
    def flops_per_pixel(self) -> float:
        return 18 * self.num_feat * (3 + self.num_conv * self.num_feat + 3 * self.upscale**2)

    @property
    def traces_any_size(self) -> bool:
        return True

    @property
    def compiling_pays_on_cpu(self) -> bool:
        return True


def convolutions(spec: CompactSpec, inputs: int, outputs: int) -> nn.Sequential:
    body = nn.Sequential()
    for width in [inputs] + [spec.num_feat] * spec.num_conv:
        body.extend([nn.Conv2d(width, spec.num_feat, 3, padding=1), nn.PReLU(spec.num_feat)])
    return body.append(nn.Conv2d(spec.num_feat, outputs, 3, padding=1))


class CompactNet(Network):
    """Convolutions at the input's size that predict a correction for each sub-pixel."""

    def __init__(self, spec: CompactSpec) -> None:
        super().__init__(spec)
        self.body = convolutions(spec, 3, 3 * spec.upscale**2)
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor) -> Tensor:
        scale, (first, *rest) = self.spec.upscale, self.body
        correction = in_fp32(first, image.contiguous(memory_format=torch.channels_last))
        for layer in rest:
            correction = layer(correction)
        return F.pixel_shuffle(correction, scale) + F.interpolate(image, scale_factor=float(scale))

    @torch.no_grad()
    def start(self) -> None:
        first, *hidden, last = layers = [each for each in self.body if isinstance(each, nn.Conv2d)]
        for layer in layers:
            layer.get_parameter("bias").zero_()
        first.weight.sub_(first.weight.mean((2, 3), keepdim=True)).mul_(4)  # Edges, not brightness.
        for layer in hidden:  # Near the identity, which lets a deep stack learn without skips.
            layer.weight.mul_(0.5).add_(nn.init.dirac_(torch.empty_like(layer.weight)))
        last.weight.zero_()
