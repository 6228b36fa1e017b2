"""How much smaller a picture could be without losing anything, and resizing to that."""

from functools import cache, partial

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from srgan.media.tensors import from_unit, to_grey, to_unit

# A factor, the most `_excess` allowed at it, and the reduction that then follows. Sharp faces score
# about 3 at every factor, and enlarged ones 0.8 at theirs. The reductions are smaller than the
# factors, since a model restores more from a picture that is left a little soft.
_STEPS = ((4, 1.4, 2), (4, 0.95, 3), (5, 1.0, 4), (6, 1.1, 4), (8, 1.15, 6), (11, 1.15, 8))
_SURELY_SHARP = 2.2
SMALLEST_SIDE, _SMALLEST_DETAIL_SIDE = 192, 40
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
    excess_at, chosen = (
        cache(partial(_excess, Image.fromarray(255 * to_grey(colours)[0].numpy()))),
        1,
    )
    for factor, allowed, reduction in _STEPS:
        if shortest < factor * _SMALLEST_DETAIL_SIDE or excess_at(factor) > _SURELY_SHARP:
            break
        if excess_at(factor) <= allowed:
            chosen = reduction
    return chosen


def _excess(luma: Image.Image, factor: int) -> float:
    """Over 1 if some block would lose detail that is not small beside the next coarser."""

    def through(reduction: int) -> np.ndarray:
        small = luma.resize([side // reduction for side in luma.size], Image.Resampling.LANCZOS)
        return np.asarray(small.resize(luma.size, Image.Resampling.LANCZOS))

    def by_block(difference: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(difference**2).reduce(_BLOCK * factor))

    kept = through(factor)
    lost, coarser = by_block(np.asarray(luma) - kept), by_block(kept - through(2 * factor))
    if (contrast := float(kept.var())) < _LEAST_DETAIL**2:
        return np.inf  # Nothing to judge by.
    # Grain and rounding lie all over a scan, and are no detail. It counts only up to a point,
    # since fine texture all over looks the same.
    grain = min(np.quantile(lost, 0.25), 0.005 * contrast)
    allowed = _LOST_SHARE**2 * coarser + 0.5 * grain + _ROUNDING**2
    return float(np.sqrt(((lost - 1.5 * grain).clip(min=0) / allowed).max()))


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
