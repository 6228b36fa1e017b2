"""Defocus, shake and resizing."""

import math
from typing import Annotated, Literal

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from PIL import Image
from pydantic import Field
from scipy import fft, special

from srgan.degradation.stage import Clip, Stage, Weights, pick, to_bytes
from srgan.schema import Range

Kernel = Literal["gaussian", "anisotropic", "motion", "disc"]
Resampler = Literal[
    "bicubic", "bilinear", "area", "lanczos", "nearest", "bicubic_aliased", "bilinear_aliased"
]


class Blur(Stage):
    sigma: Range[Annotated[float, Field(ge=0, le=8)]] = (0.25, 0.75)
    """Standard deviation of the kernel, in input pixels."""
    kernels: Weights[Kernel] = {"gaussian": 0.7, "anisotropic": 0.1, "motion": 0.1, "disc": 0.1}
    """Relative frequency of each shape: `disc` is defocus, and `motion` is shake."""

    def apply(self, clip: Clip, rng: Generator, scale: int = 1) -> Clip:
        """Multiply spectra: each kernel has a closed form there, and its size costs nothing."""
        sigma = rng.uniform(*self.sigma) * scale
        margin, (height, width) = math.ceil(3 * sigma), clip.shape[1:3]
        size = [fft.next_fast_len(side + 2 * margin, real=True) for side in (height, width)]
        margins = (margin, size[0] - height - margin), (margin, size[1] - width - margin)
        planes = np.pad(clip.transpose(0, 3, 1, 2), ((0, 0), (0, 0), *margins), mode="edge")
        spectra = fft.rfft2(planes.astype(np.float32)) * self._response(size, sigma, rng)
        blurred = fft.irfft2(spectra, size)[..., margin : margin + height, margin : margin + width]
        return to_bytes(blurred).transpose(0, 2, 3, 1)

    def _response(self, size: list[int], sigma: float, rng: Generator) -> np.ndarray:
        rows = (2 * np.pi * sigma * fft.fftfreq(size[0])[:, None]).astype(np.float32)
        columns = (2 * np.pi * sigma * fft.rfftfreq(size[1])).astype(np.float32)
        kernel, angle = pick(self.kernels, rng.random()), rng.uniform(0, np.pi)
        along = columns * math.cos(angle) + rows * math.sin(angle)
        across = rows * math.cos(angle) - columns * math.sin(angle)
        if kernel == "motion":  # A line of length sqrt(12) sigma has that deviation,
            return np.sinc(along * 12**0.5 / (2 * np.pi))
        if kernel == "disc":  # and so has a disc of radius 2 sigma.
            radius = 2 * np.hypot(along, across).clip(min=1e-6)
            return 2 * special.j1(radius) / radius
        squeeze = rng.uniform(0.3, 1) if kernel == "anisotropic" else 1
        return np.exp(-(along**2 + (squeeze * across) ** 2) / 2)


def resize(clip: Clip, height: int, width: int, method: Resampler) -> Clip:
    if method.endswith("_aliased"):  # Pillow always filters first.
        frames = torch.from_numpy(clip.astype(np.float32)).permute(0, 3, 1, 2)
        frames = F.interpolate(frames, (height, width), mode=method.removesuffix("_aliased"))
        return to_bytes(frames.permute(0, 2, 3, 1).numpy())
    kind = Image.Resampling["BOX" if method == "area" else method.upper()]
    return np.array([Image.fromarray(frame).resize((width, height), kind) for frame in clip])
