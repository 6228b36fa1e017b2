"""Any architecture that spandrel recognises from its weights."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from srgan.media.tensors import to_grey
from srgan.nets.foreign.wrapping import Wrapped, run_padded
from srgan.nets.spec import Network, Spec, Tensors

_FACE_SIDE = 512  # Every published model for aligned faces was trained at this size.


@dataclass(frozen=True)
class SpandrelSpec(Spec):
    """Its `type` is spandrel's name for the architecture."""

    in_chans: int = 3
    grid: int = 8
    wants_faces: bool = False
    tiles_well: bool = True
    bf16: bool = True

    @property
    def channels(self) -> int:
        return self.in_chans

    @property
    def tile_grid(self) -> int:
        return self.grid

    @property
    def aligned_side(self) -> int | None:
        return _FACE_SIDE if self.wants_faces else None

    @property
    def bytes_per_pixel(self) -> int:
        # One that looks at the whole image can show seams, so it is tiled only as a last resort.
        return super().bytes_per_pixel // (1 if self.tiles_well else 4)

    @property
    def takes_bf16(self) -> bool:
        return self.bf16


class SpandrelNet(Wrapped):
    def __init__(self, descriptor: Any) -> None:
        window = getattr(descriptor.model, "window_size", None)
        rules = descriptor.size_requirements
        spec = SpandrelSpec(
            type=str(descriptor.architecture.id),
            upscale=descriptor.scale,
            in_chans=1 if descriptor.input_channels == descriptor.output_channels == 1 else 3,
            grid=math.lcm(window if isinstance(window, int) else 8, rules.multiple_of),
            wants_faces=descriptor.purpose == "FaceSR",
            tiles_well=descriptor.tiling.name == "SUPPORTED",
            bf16=descriptor.supports_bfloat16,
        )
        super().__init__(spec, descriptor.model)
        # The descriptor's own call is for inference alone, and clamps.
        self._call, self._rules, self._inputs = (
            descriptor._call_fn,
            rules,
            descriptor.input_channels,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return spandrel_net, (self.state_dict(),)  # Its call is a lambda, which cannot be pickled.

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        more_width, more_height = self._rules.get_padding(width, height)
        return run_padded(
            self._run, images, height + more_height, width + more_width, self.spec.upscale
        )

    def _run(self, images: Tensor) -> Tensor:
        if self.spec.type == "GFPGAN":  # It works in [-1, 1], and spandrel leaves that to us.
            return (self.model(2 * images - 1, return_rgb=False, randomize_noise=False)[0] + 1) / 2
        if self._inputs == 1 and self.spec.channels == 3:
            images = to_grey(images)
        elif self._inputs == 4:
            images = torch.cat([images, torch.ones_like(images[:, :1])], 1)
        return self._call(self.model, images)[:, :3].expand(-1, self.spec.channels, -1, -1)


def spandrel_net(tensors: Tensors) -> Network | None:
    """With these weights loaded. None if spandrel does not know them."""
    import spandrel

    try:
        with warnings.catch_warnings(action="ignore"):
            descriptor = spandrel.ModelLoader().load_from_state_dict(dict(tensors))
    except spandrel.UnsupportedModelError:
        return None
    if not isinstance(descriptor, spandrel.ImageModelDescriptor):
        raise ValueError(f"{descriptor.architecture.name} needs a mask as well as an image")
    return SpandrelNet(descriptor).eval()
