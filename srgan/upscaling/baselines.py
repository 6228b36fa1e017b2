"""What a user could do without a model. Each maps an 8-bit RGB batch of one to a larger one."""

import numpy as np
from PIL import Image, ImageFilter
from torch import Tensor

from srgan.media.tensors import to_array, to_tensor
from srgan.metrics.noise import noise_level

_NOISE_WORTH_REMOVING = 1.2  # Standard deviation, in levels of 255.


def bicubic(image: Tensor, scale: int) -> Tensor:
    return _enlarged(to_array(image), scale, Image.Resampling.BICUBIC)


def classical(image: Tensor, scale: int) -> Tensor:
    """A median on pure black and white pixels, non-local means at the noise level, then Lanczos."""
    from skimage.restoration import denoise_nl_means

    pixels = to_array(image)
    impulses = (pixels.max(2) == 0) | (pixels.min(2) == 255)
    pixels[impulses] = np.asarray(Image.fromarray(pixels).filter(ImageFilter.MedianFilter()))[
        impulses
    ]
    levels = pixels.astype(float)
    sigma = noise_level(pixels)
    if sigma > _NOISE_WORTH_REMOVING:
        levels = denoise_nl_means(levels, 3, 6, h=0.6 * sigma, sigma=sigma, channel_axis=2)
    return _enlarged(levels.round().clip(0, 255).astype(np.uint8), scale, Image.Resampling.LANCZOS)


def _enlarged(pixels: np.ndarray, scale: int, method: Image.Resampling) -> Tensor:
    height, width = pixels.shape[:2]
    return to_tensor(Image.fromarray(pixels).resize((width * scale, height * scale), method))
