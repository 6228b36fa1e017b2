"""Between stored pixels and the project's convention: RGB float tensors, NCHW, in [0, 1]."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from srgan.errors import SrganError

LUMA = (0.299, 0.587, 0.114)
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_DTYPES = (torch.uint8, torch.uint16, torch.float16, torch.bfloat16, torch.float32, torch.float64)


def check_range(pixels: Tensor) -> None:
    if pixels.dtype not in _DTYPES:
        raise SrganError(
            f"Pixels of type {pixels.dtype} have no fixed range. Use uint8, uint16 or floats."
        )
    if pixels.is_floating_point() and pixels.numel():
        low, high = torch.stack(pixels.detach().aminmax()).tolist()
        if not (low >= -0.5 and high <= 1.5):  # Room for the overshoot of resizing and of noise.
            raise SrganError(f"Float pixels run from {low:g} to {high:g}. Scale them to [0, 1].")


def to_unit(pixels: Tensor) -> Tensor:
    """The range comes from the type, never from the values."""
    if pixels.is_floating_point():
        return pixels.float()
    return pixels.float() / torch.iinfo(pixels.dtype).max


def from_unit(images: Tensor, dtype: torch.dtype) -> Tensor:
    images = images.clamp(0, 1)
    if dtype.is_floating_point:
        return images.to(dtype)
    return images.mul_(torch.iinfo(dtype).max).round_().to(dtype)


def quantise(images: Tensor) -> Tensor:
    """Round to the values that an 8-bit file can hold."""
    return (images.clamp(0, 1) * 255).round() / 255


def to_grey(images: Tensor) -> Tensor:
    return (images * _per_channel(LUMA, images.device, images.dtype)).sum(-3, keepdim=True)


def normalise(images: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """By one value, or one for each channel."""
    shift, spread = (_per_channel(tuple(each), images.device, images.dtype) for each in (mean, std))
    return (images - shift) / spread


@lru_cache(maxsize=64)
def _per_channel(values: tuple[float, ...], device: torch.device, dtype: torch.dtype) -> Tensor:
    """Kept, since each copy to a GPU would wait for all the work before it."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device).view(-1, 1, 1)


def to_tensor(image: Image.Image | np.ndarray) -> Tensor:
    """One image as a batch of one."""
    return to_unit(torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)[None])


def to_array(image: Tensor) -> np.ndarray:
    """A batch of one as 8-bit (height, width, channels)."""
    return to_frames(image[:1])[0]


def to_frames(images: Tensor) -> np.ndarray:
    """A batch as 8-bit (images, height, width, channels)."""
    return from_unit(images, torch.uint8).permute(0, 2, 3, 1).contiguous().cpu().numpy()


def from_frames(frames: np.ndarray) -> Tensor:
    return to_unit(torch.from_numpy(frames).permute(0, 3, 1, 2))
