"""A new architecture in one file: ESPCN (Shi and others 2016).

Use it as `network_g: {type: "examples/extending/network.py:Espcn"}`. To make it one of srgan's own,
move it to `srgan/nets/`, and add `"ESPCN": espcn.EspcnSpec` to `ARCHITECTURES` there.
"""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from srgan.nets.spec import Network, Spec


@dataclass(frozen=True)
class EspcnSpec(Spec):
    type: str = "ESPCN"
    width: int = 32

    def build(self) -> Network:
        return Espcn(self)


class Espcn(Network):
    def __init__(self, spec: EspcnSpec | None = None) -> None:
        super().__init__(spec := spec or EspcnSpec())
        self.body = nn.Sequential(
            nn.Conv2d(3, spec.width, 5, padding=2),
            nn.Tanh(),
            nn.Conv2d(spec.width, 3 * spec.upscale**2, 3, padding=1),
            nn.PixelShuffle(spec.upscale),
        )

    def forward(self, images: Tensor) -> Tensor:
        plain = F.interpolate(images, scale_factor=float(self.spec.upscale), mode="bilinear")
        return plain + 0.1 * self.body(images)
