"""Between stored pixels and the project's convention: RGB float tensors, NCHW, in [0, 1]."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

LUMA = (0.299, 0.587, 0.114)
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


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
    return (images * images.new_tensor(LUMA).view(3, 1, 1)).sum(-3, keepdim=True)


def normalise(images: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """By one value, or one for each channel."""
    return (images - images.new_tensor(mean).view(-1, 1, 1)) / images.new_tensor(std).view(-1, 1, 1)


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
