"""How much smaller a picture could be without losing anything, and resizing to that."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from srgan.media.tensors import from_unit, to_grey, to_unit


class _Lost(NamedTuple):
    """What reducing by some factor would lose, beside the next coarser detail."""

    locally: float  # In the worst block, over an allowance. Sharp faces score about 4.
    overall: float  # Sharp faces score 0.6 or more, and enlarged ones 0.25 at their own factor.


# A factor, the most that may be lost at it, and the reduction that then follows. The reductions are
# smaller than the factors, since a model restores more from a picture that is left a little soft.
_STEPS = (
    (4, _Lost(1.3, np.inf), 2),
    (4, _Lost(2.35, 0.45), 2),
    (5, _Lost(2, 0.36), 4),
    (8, _Lost(2, 0.36), 6),
    (11, _Lost(2, 0.4), 8),
)
_SURELY_SHARP = 2.35
SMALLEST_SIDE, _SMALLEST_DETAIL_SIDE = 192, 40
_RIM = 16  # Left out: a scan's edge, or what aligning filled in. No face fits in it.
_BLOCK = 8  # Pixels of the reduced picture. An eye is about as large.
_LOST_SHARE, _LEAST_DETAIL, _ROUNDING = 0.36, 3.0, 0.7


def reduction_for(image: Tensor) -> int:
    """By which to reduce a CHW image before a model sees it: 1 unless every part of it is soft.

    One sharp eye in a blurred scene is thus enough to keep a picture at its size.
    """
    shortest = min(image.shape[1:])
    if shortest < SMALLEST_SIDE or (len(image) in (2, 4) and to_unit(image[-1]).min() < 1):
        return 1
    colours = to_unit(image[:3] if len(image) > 2 else image[:1].expand(3, -1, -1)).cpu()
    rim, chosen = min(_RIM, shortest // 32), 1
    luma = 255 * to_grey(colours)[0, rim:-rim, rim:-rim]
    lost_at = cache(partial(_lost, Image.fromarray(luma.numpy())))
    for factor, allowed, reduction in _STEPS:
        if shortest < factor * _SMALLEST_DETAIL_SIDE or lost_at(factor).locally > _SURELY_SHARP:
            break
        if all(np.less_equal(lost_at(factor), allowed)):
            chosen = reduction
    return chosen


def _lost(luma: Image.Image, factor: int) -> _Lost:
    def through(reduction: int) -> np.ndarray:
        size = [round(side / reduction) for side in luma.size]
        small = luma.resize(size, Image.Resampling.LANCZOS)
        return np.asarray(small.resize(luma.size, Image.Resampling.LANCZOS))

    def by_block(difference: np.ndarray) -> np.ndarray:
        """The blocks overlap, so that it does not matter where an edge falls."""
        cells = torch.tensor(np.asarray(Image.fromarray(difference**2).reduce(2 * factor)))
        return F.avg_pool2d(cells[None], _BLOCK // 2, 1, 1, count_include_pad=False)[0].numpy()

    kept = through(factor)
    lost, coarser = by_block(np.asarray(luma) - kept), by_block(kept - through(2 * factor))
    if (contrast := float(kept.var())) < _LEAST_DETAIL**2:
        return _Lost(np.inf, np.inf)  # Nothing to judge by.
    # Grain and rounding lie all over a scan, and are no detail. It counts only up to a point,
    # since fine texture all over looks the same.
    grain = min(np.quantile(lost, 0.25), 0.005 * contrast)
    allowed = _LOST_SHARE**2 * coarser + 0.5 * grain + _ROUNDING**2
    worst = ((lost - 1.5 * grain).clip(min=0) / allowed).max()
    return _Lost(float(worst) ** 0.5, float(lost.mean() / (coarser.mean() + 1e-9)) ** 0.5)


def resized(images: Tensor, height: int, width: int, method: Image.Resampling) -> Tensor:
    """NCHW of any type. Only one plane at a time is held as floats."""
    if images.shape[2:] == (height, width):
        return images
    result = images.new_empty(len(images), height, width, images.shape[1]).permute(0, 3, 1, 2)
    for index in np.ndindex(*images.shape[:2]):
        plane = Image.fromarray(to_unit(images[index]).cpu().numpy()).resize(
            (width, height), method
        )
        result[index] = from_unit(torch.from_numpy(np.array(plane)), images.dtype)
    return result
