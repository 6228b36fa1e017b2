"""What every foreign network needs: padding to its size rules, and finding those by trial."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from srgan.errors import SrganError, first_line
from srgan.nets.spec import MAX_SCALE, Network, Spec

_MULTIPLES = (1, 2, 4, 8, 16, 32, 64)
_PROBED_SIDE = 128


class Wrapped(Network):
    """Its state has the model's own names, so that the model's makers can load what we train."""

    def __init__(self, spec: Spec, model: nn.Module) -> None:
        super().__init__(spec)
        self.model = model

    def state_dict(self, *arguments: Any, **settings: Any) -> Any:
        return self.model.state_dict(*arguments, **settings)

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        return self.model.load_state_dict(state_dict, strict, assign)


def run_padded(
    run: Callable[[Tensor], Tensor], images: Tensor, height: int, width: int, scale: int
) -> Tensor:
    """Run at this size: reflect at the bottom and right, and repeat where that runs out."""
    padded = images
    for axis, size in ((2, height), (3, width)):
        if torch.jit.is_tracing() or size != images.shape[axis]:
            last = images.shape[axis] - 1
            mirrored = last - (torch.arange(size, device=images.device) - last).abs()
            padded = padded.index_select(axis, mirrored.clamp(min=0))
    return run(padded.contiguous())[:, :, : images.shape[2] * scale, : images.shape[3] * scale]


def run_in_multiples(
    run: Callable[[Tensor], Tensor], images: Tensor, multiple: int, scale: int
) -> Tensor:
    height, width = ((side + multiple - 1) // multiple * multiple for side in images.shape[2:])
    return run_padded(run, images, height, width, scale)


@torch.no_grad()
def probe_scale(run: Callable[[Tensor], Tensor], shape: tuple[int, ...], name: object) -> int:
    try:
        result = tuple(run(torch.full(shape, 0.5)).shape)
    except Exception as error:  # It is anyone's code.
        raise SrganError(
            f"{name}: fails on images of shape {shape} ({first_line(error)})."
            " Give a model from images to images, as (batch, channels, height, width)."
        ) from error
    for scale in range(1, MAX_SCALE + 1):
        if result == (*shape[:2], shape[2] * scale, shape[3] * scale):
            return scale
    raise SrganError(
        f"{name}: turns shape {shape} into {result}."
        " Give a model from images to images that are a whole number of times as large."
    )


def probe_rules(run: Callable[[Tensor], Tensor], channels: int, name: object) -> tuple[int, int]:
    """The scale, and what a side must be a multiple of."""
    scale = probe_scale(run, (1, channels, _PROBED_SIDE, _PROBED_SIDE), name)
    for multiple in _MULTIPLES:
        odd = max(32 // multiple, 1) | 1  # So that no larger power of two divides the sides.
        try:
            if probe_scale(run, (1, channels, odd * multiple, (odd + 2) * multiple), name) == scale:
                return scale, multiple
        except SrganError:
            continue
    raise SrganError(f"{name}: takes {_PROBED_SIDE} px, but no other size. Make it take any.")
