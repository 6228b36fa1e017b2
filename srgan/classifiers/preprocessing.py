"""The preprocessing of Sultanov and others 2025, on 8-bit images."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from PIL import Image, ImageFilter, ImageOps
from torch import Tensor

from srgan.classifiers.networks import Step
from srgan.media.tensors import to_array, to_tensor


def _adaptive_equalise(image: Image.Image) -> Image.Image:
    from skimage.exposure import equalize_adapthist

    return Image.fromarray((255 * equalize_adapthist(np.asarray(image))).round().astype(np.uint8))


_STEPS: dict[Step, Callable[[Image.Image], Image.Image]] = {
    "equalise": ImageOps.equalize,
    "adaptive_equalise": _adaptive_equalise,
    "blur": lambda image: image.filter(ImageFilter.GaussianBlur(0.8)),
    "sharpen": lambda image: image.filter(ImageFilter.SHARPEN),
}


def preprocess(images: Tensor, steps: Sequence[Step]) -> Tensor:
    results = []
    for each in images.split(1):
        image = Image.fromarray(to_array(each).squeeze())
        for step in steps:
            image = _STEPS[step](image)
        results.append(to_tensor(image))
    return torch.cat(results).to(images.device)


def entropy(pixels: np.ndarray) -> float:
    """Of the grey levels, in bits. A blank picture has 0, and a face about 7."""
    return Image.fromarray(pixels).convert("L").entropy()
