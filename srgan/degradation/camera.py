"""A sensor, and what a camera does to its picture before saving it."""

from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy import ndimage

from srgan.degradation.stage import Clip, Stage, Weights, log_uniform, pick, to_bytes
from srgan.media.tensors import LUMA
from srgan.schema import Range, Share

GAMMA = 2.2
BAYER = np.array([[0, 1], [1, 2]])  # The channel that each pixel of a 2 x 2 cell sees.
IMAGE_AXES = (1, 2)


class Sensor(Stage):
    photons: Range[Annotated[float, Field(ge=1, le=1e9)]] = (60, 4000)
    """Photons in a white pixel, in linear light, drawn evenly on a log scale. Fewer is noisier."""
    read_noise: Range[NonNegativeFloat] = (0.2, 1.5)
    """Standard deviation of the noise that remains in the dark, in photons."""
    colour_gain: Range[Annotated[float, Field(ge=0.1, le=10)]] = (1, 1.8)
    """Factor by which white balance amplifies red and blue, and their noise with them."""
    demosaicing: Weights[Literal["bilinear", "guided"]] = {"bilinear": 0.5, "guided": 0.5}
    """Relative frequency of each. `guided` lends each channel the detail of the others."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        height, width = clip.shape[1:3]
        if min(height, width) < 2:  # Not one whole cell.
            return clip
        top, left = rng.integers(2, size=2)
        channel = BAYER[(np.arange(height)[:, None] + top) % 2, (np.arange(width) + left) % 2]
        seen = channel[None, :, :, None] == np.arange(3)
        red, blue = rng.uniform(*self.colour_gain, size=2)
        white = log_uniform(self.photons, rng) / np.array([red, 1, blue])[channel]
        light = ((clip * seen).sum(3) / 255) ** GAMMA
        counts = rng.poisson(light * white) + rng.normal(
            0, rng.uniform(*self.read_noise), light.shape
        )
        raw = (counts / white).astype(np.float32)[..., None]
        rgb = _fill_in(raw, seen)
        if pick(self.demosaicing, rng.random()) == "guided":
            # Differences between channels are smoother than the channels themselves.
            green = rgb[..., 1:2]
            rgb = green + _fill_in(raw - green, seen)
            green = np.where(seen[..., 1:2], raw, green + (raw - _blurred_own(rgb, seen)))
            rgb = green + _fill_in(raw - green, seen)
        return to_bytes(255 * rgb.clip(0, 1) ** (1 / GAMMA))


def _tent(values: np.ndarray) -> np.ndarray:
    for axis in IMAGE_AXES:
        values = ndimage.correlate1d(values, [0.25, 0.5, 0.25], axis, mode="mirror")
    return values


def _fill_in(raw: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each channel from the pixels nearby that saw it."""
    return _tent(raw * seen) / _tent(seen.astype(np.float32))


def _blurred_own(rgb: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The neighbourhood's mean, in the channel that each pixel saw."""
    return (_tent(rgb) * seen).sum(3, keepdims=True)


class Smoothing(Stage):
    strength: Range[Share] = (0.2, 1)
    """Of the camera's noise reduction, which smears colour and flattens faint texture."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        strength, luma = rng.uniform(*self.strength), _luma(clip)
        colour = _gaussian(clip - luma, 2 * strength)
        # Lee's filter: a pixel keeps its own value as far as its surroundings vary more than noise.
        mean = _gaussian(luma, 1)
        variance = _gaussian((luma - mean) ** 2, 1)
        kept = variance / (variance + (6 * strength) ** 2 + 1e-6)
        return to_bytes(mean + kept * (luma - mean) + colour)


class Sharpening(Stage):
    amount: Range[NonNegativeFloat] = (0.2, 1.2)
    """Of the unsharp mask."""
    sigma: Range[Annotated[PositiveFloat, Field(le=8)]] = (0.6, 1.5)
    """Its radius, in input pixels."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        luma = _luma(clip)
        detail = luma - _gaussian(luma, rng.uniform(*self.sigma))
        return to_bytes(clip + rng.uniform(*self.amount) * detail)


def _luma(clip: Clip) -> np.ndarray:
    return clip @ np.array(LUMA, np.float32)[:, None]


def _gaussian(values: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(values, sigma, axes=IMAGE_AXES)
