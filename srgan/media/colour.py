"""From the colours that a file states to sRGB, which trackers, classifiers and metrics expect."""

import io
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

_LINEAR, _PQ, _HLG = 8, 16, 18
_WHITE = (0.3127, 0.329)
_SRGB = ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06))
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_WIDE = {9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}
_PAPER_WHITE_NITS = 203  # ITU-R BT.2408
_KNEE = 0.75  # Above this share of white, highlights are compressed instead of clipped.
_BAND_ROWS = 64


class CodePoints(NamedTuple):
    """ITU-T H.273's numbers, which video, HEIC, AVIF and PNG's cICP share."""

    primaries: int
    transfer: int

    @property
    def is_like_srgb(self) -> bool:
        return self.primaries not in _WIDE and self.transfer not in (_LINEAR, _PQ, _HLG)

    def to_srgb(self, pixels: np.ndarray) -> np.ndarray:
        """Of the same shape and type. Alpha stays as it is."""
        white, colours = np.iinfo(pixels.dtype).max, 3 if pixels.shape[2] > 2 else 1
        to_light, result = _light_levels(self.transfer, white), pixels.copy()
        mix = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(_WIDE.get(self.primaries, _SRGB))).T
        for top in range(0, len(pixels), _BAND_ROWS):
            band = result[top : top + _BAND_ROWS, :, :colours]
            light = _hlg_displayed(to_light[band]) if self.transfer == _HLG else to_light[band]
            if colours == 3:
                light = light @ mix.astype(np.float32)
            if self.transfer in (_PQ, _HLG):
                light = _with_soft_highlights(light)
            light = light.clip(0, 1)
            coded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
            band[:] = (coded * white).round()
        return result


@cache
def _light_levels(transfer: int, white: int) -> np.ndarray:
    """The linear light of each level, where 1 is the white of paper (ITU-R BT.2100)."""
    signal = np.linspace(0, 1, white + 1)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = (root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)
        light = 10_000 * ratio ** (1 / 0.1593017578125) / _PAPER_WHITE_NITS
    elif transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal < 0.5, signal**2 / 3, bright)  # Of the scene, not yet of a display.
    elif transfer == _LINEAR:
        light = signal
    else:
        light = np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


def _hlg_displayed(scene: np.ndarray) -> np.ndarray:
    """On the reference display of 1,000 nits, whose gamma acts on brightness and not on hue."""
    weights = _to_xyz(_WIDE[9])[1, :, None].astype(np.float32)
    brightness = scene @ weights if scene.shape[2] == 3 else scene
    return scene * brightness**0.2 * (1000 / _PAPER_WHITE_NITS)


def _with_soft_highlights(light: np.ndarray) -> np.ndarray:
    peak = light.max(2, keepdims=True).clip(min=_KNEE)
    return light * (_KNEE + (1 - _KNEE) * np.tanh((peak - _KNEE) / (1 - _KNEE))) / peak


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> np.ndarray:
    *columns, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*primaries, _WHITE))
    matrix = np.column_stack(columns)
    return matrix * np.linalg.solve(matrix, white)


def profile_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            return converted or image
        except ImageCms.PyCMSError:
            pass  # Viewers ignore a profile that is damaged or is for another colour space.
    return image.convert("RGB")
