"""Noise that is independent from pixel to pixel."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field, PositiveFloat

from srgan.degradation.stage import Clip, Stage, log_uniform, to_bytes
from srgan.schema import Range, Share


def with_noise(clip: Clip, sigma: float | np.ndarray, rng: Generator, channels: int = 3) -> Clip:
    return to_bytes(clip + sigma * rng.standard_normal((*clip.shape[:3], channels), np.float32))


class ShotNoise(Stage):
    photons: Range[PositiveFloat] = (100, 3000)
    """Photons in a white pixel, drawn evenly on a log scale. Fewer is noisier."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        # At tens of photons and more, a Poisson count is normal with its mean as its variance.
        return with_noise(clip, np.sqrt(clip * (255 / log_uniform(self.photons, rng))), rng)


class GaussianNoise(Stage):
    sigma: Range[PositiveFloat] = (3, 34)
    """Standard deviation in levels of 255, drawn evenly on a log scale."""
    luma_prob: Share = 0.1
    """Share of those whose three channels get the same noise."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        channels = 1 if rng.random() < self.luma_prob else 3
        return with_noise(clip, log_uniform(self.sigma, rng), rng, channels)


class SaltAndPepper(Stage):
    amount: Range[Annotated[float, Field(gt=0, le=1)]] = (0.004, 0.08)
    """Share of pixels set to black or white, drawn evenly on a log scale."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        half, chance = log_uniform(self.amount, rng) / 2, rng.random(clip.shape[:3])
        clip = clip.copy()
        clip[chance < half], clip[chance > 1 - half] = 0, 255
        return clip
