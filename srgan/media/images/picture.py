"""Stored pixels, with what a viewer needs to show them."""

from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from srgan.media.colour import CodePoints, profile_to_srgb


@dataclass(frozen=True)
class Picture:
    """Upright pixels, and only the metadata that gives their colours and their size in print."""

    pixels: np.ndarray  # (height, width, channels), uint8 or uint16; grey or RGB, then any alpha
    icc_profile: bytes | None = None
    png_colour: dict[bytes, bytes] = field(default_factory=dict)  # gAMA, cHRM and the like
    code_points: CodePoints | None = None  # They come before the other two.
    dpi: tuple[float, float] | None = None  # Across and down.

    @property
    def has_alpha(self) -> bool:
        return self.pixels.shape[2] in (2, 4)

    def with_pixels(self, pixels: np.ndarray, scale: float | None = None) -> "Picture":
        """`pixels` are `scale` times as fine. By default they show the whole picture."""
        scale = scale or len(pixels) / len(self.pixels)
        dpi = self.dpi and (self.dpi[0] * scale, self.dpi[1] * scale)
        return replace(self, pixels=pixels, dpi=dpi)

    def without_code_points(self) -> "Picture":
        """For a format that cannot state them: the colours themselves are converted."""
        if self.code_points is None or self.code_points.is_like_srgb:
            return replace(self, code_points=None)
        return Picture(self.code_points.to_srgb(self.pixels), dpi=self.dpi)

    def to_pil(self) -> Image.Image:
        """At 8 bits, the most that Pillow holds in colour."""
        pixels = self.pixels
        if pixels.dtype == np.uint16:
            pixels = ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)

    def to_tagged_pil(self) -> Image.Image:
        """As deep as Pillow can hold it, which is 16 bits for grey, with the colour profile."""
        plain = self.without_code_points()
        image = (
            Image.fromarray(plain.pixels[..., 0]) if plain.pixels.shape[2] == 1 else plain.to_pil()
        )
        tags = {"icc_profile": plain.icc_profile, "dpi": plain.dpi}
        image.info.update({name: value for name, value in tags.items() if value})
        return image

    def to_srgb(self) -> Image.Image:
        """Plain 8-bit sRGB without alpha: what training, metrics and detectors work on."""
        plain = self.without_code_points()
        colour = plain.to_pil().convert("RGB" if plain.pixels.shape[2] > 2 else "L")
        return profile_to_srgb(colour, plain.icc_profile)


def upright(picture: Picture, orientation: object) -> Picture:
    """By EXIF's number."""
    pixels, dpi = np.atleast_3d(picture.pixels), picture.dpi
    if is_sideways(orientation):
        pixels, dpi = pixels.swapaxes(0, 1), dpi and (dpi[1], dpi[0])
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    native = np.ascontiguousarray(pixels, dtype=pixels.dtype.newbyteorder("="))
    return replace(picture, pixels=native, dpi=dpi)


def is_sideways(orientation: object) -> bool:
    return orientation in (5, 6, 7, 8)


def stated_dpi(across: float, down: float) -> tuple[float, float] | None:
    """Programs write 0 or 1 where they know none."""
    return (float(across), float(down)) if 1 < across < 1e5 and 1 < down < 1e5 else None
