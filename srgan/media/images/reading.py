"""Reads any image as a viewer shows it.

Pillow identifies a file and gives its metadata. It cuts 16-bit colour to 8 bits, so the pixels of
PNG and AVIF come from imagecodecs, those of HEIC from libheif, and TIFF from tifffile.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import BinaryIO, Literal, Protocol

import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from srgan.errors import SrganError, first_line
from srgan.media.colour import CodePoints, profile_to_srgb
from srgan.media.images.picture import Picture, is_sideways, stated_dpi, upright

MAX_PIXELS = 300_000_000
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Pillow knows these by sight, but cannot decode them, or would run Ghostscript to.
_NOT_IMAGES = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"}
_PNG_COLOUR = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI")


class ImageFile(Protocol):
    """A `Path`, an upload, or an entry of a database. As a string it is its name."""

    def open(self, mode: Literal["rb"], /) -> BinaryIO: ...
    def read_bytes(self) -> bytes: ...


def read_image(path: ImageFile) -> Picture:
    with _naming_faults(path), path.open("rb") as file:
        page = 0
        if file.read(4) in _TIFF_STARTS:
            from srgan.media.images.tiff import Tiff

            file.seek(0)
            _check_size(*(tiff := Tiff(file)).size)
            if tiff.is_plain:
                return tiff.picture()
            page = tiff.index
        image = _open(file)
        if page:
            image.seek(page)
        return _decoded(image, path, _png_chunks(image, file))


def read_rgb(path: ImageFile) -> Image.Image:
    return read_image(path).to_srgb()


def read_size(path: ImageFile) -> tuple[int, int]:
    """The upright width and height, without decoding."""
    with _naming_faults(path), path.open("rb") as file:
        if file.read(4) in _TIFF_STARTS:
            from srgan.media.images.tiff import Tiff

            file.seek(0)
            _check_size(*(tiff := Tiff(file)).size)
            (width, height), orientation = tiff.size, tiff.orientation
        else:
            image = _open(file)
            _png_chunks(image, file)
            (width, height), orientation = image.size, _orientation(image)
    return (height, width) if is_sideways(orientation) else (width, height)


def is_image(path: Path) -> bool:
    """Whether a library takes its content for an image, whole or not."""
    try:
        with path.open("rb") as file:
            start = file.read(16)
            if start.startswith((b"\xff\xd8\xff", b"\x89PNG", *_TIFF_STARTS)):
                return True  # The common ones, without the cost of parsing their headers.
            _identify(file)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        return True
    except Exception:  # Each decoder has its own types for a file that is not its own.
        return False
    return True


@cache
def image_suffixes() -> frozenset[str]:
    known = Image.registered_extensions().items()
    return frozenset({".heic", ".heif", *(each for each, kind in known if kind in _formats())})


def from_pil(image: Image.Image) -> Picture:
    image.load()
    plain = image
    if image.mode == "I" and image.format == "PPM":  # It scales deep ones to 16 bits.
        return _described(np.array(image).astype(np.uint16), image)
    if image.mode in ("I", "F"):
        raise SrganError("32-bit and signed pixels have no fixed range. Use 8 or 16 bits.")
    if image.mode in ("CMYK", "LAB"):
        plain = profile_to_srgb(image, image.info.get("icc_profile"))
        return replace(_described(np.array(plain), image), icc_profile=None)
    if not image.mode.startswith("I;16"):
        colour = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        plain = image.convert(f"{colour}A" if image.has_transparency_data else colour)
    return _described(np.array(plain), image)


@contextmanager
def _naming_faults(path: ImageFile) -> Iterator[None]:
    try:
        yield
    except SrganError as error:
        raise SrganError(f"{path}: {error}") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        limit = min(MAX_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or MAX_PIXELS))
        remedy = "" if limit == MAX_PIXELS else ", or raise PIL.Image.MAX_IMAGE_PIXELS"
        raise SrganError(
            f"{path}: over the limit of {limit // 10**6} megapixels. Crop or shrink it{remedy}."
        ) from error
    except UnidentifiedImageError as error:
        raise SrganError(
            f"{path}: not an image of a known format. Convert or remove it."
        ) from error
    except Exception as error:  # Each decoder has its own types for a damaged file.
        raise SrganError(
            f"{path}: cannot be read ({first_line(error)}). Replace it with a whole copy."
        ) from error


@cache
def _formats() -> list[str]:
    Image.init()
    return sorted(set(Image.OPEN) - _NOT_IMAGES, key=lambda kind: kind not in ("JPEG", "PNG"))


def _identify(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=_formats())
    except UnidentifiedImageError:
        file.seek(0)
        if not pillow_heif.is_supported(file):
            raise
        # Not registered with Pillow, which would change it for the whole process.
        return pillow_heif.HeifImageFile(file)


def _open(file: BinaryIO) -> Image.Image:
    image = _identify(file)
    _check_size(*image.size)
    if image.format == "MPO":  # Phones attach thumbnails and gain maps, which are not frames.
        entries = image.mpinfo[0xB002]  # type: ignore[attr-defined]
        has_frames = any("Multi-Frame" in entry["Attribute"]["MPType"] for entry in entries)
    else:
        has_frames = image.format not in ("TIFF", "PSD") and getattr(image, "is_animated", False)
    if has_frames:
        raise SrganError("holds several frames. Save each as an image of its own.")
    return image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SrganError(f"over the limit of {MAX_PIXELS // 10**6} megapixels. Crop or shrink it.")


def _png_chunks(image: Image.Image, file: BinaryIO) -> dict[bytes, bytes]:
    """Those that Pillow drops, or reads only with the pixels. EXIF is put where it looks."""
    chunks: dict[bytes, bytes] = {}
    if image.format != "PNG":
        return chunks
    end, stream = file.seek(0, io.SEEK_END), PngImagePlugin.ChunkStream(file)
    position = 8
    while position + 12 <= end and b"IEND" not in chunks:
        file.seek(position)
        name, start, length = stream.read()
        if name in (*_PNG_COLOUR, b"cICP", b"eXIf", b"IEND"):
            chunks[name] = file.read(min(length, end))
        position = start + length + 4
    if b"eXIf" in chunks:
        image.info["exif"] = chunks[b"eXIf"]
    return chunks


def _decoded(image: Image.Image, path: ImageFile, chunks: dict[bytes, bytes]) -> Picture:
    if image.format == "PNG":
        picture = _described(imagecodecs.png_decode(path.read_bytes()), image)
        stated = CodePoints(*chunks[b"cICP"][:2]) if b"cICP" in chunks else None
        colour = {name: chunks[name] for name in _PNG_COLOUR if name in chunks}
        return replace(picture, png_colour=colour, code_points=stated)
    if image.format in ("HEIF", "AVIF"):
        return _from_heif(image, path.read_bytes())
    try:
        return from_pil(image)
    except OSError:
        if image.format != "JPEG":
            raise
        return _without_end_marker(path.read_bytes(), bool(image.info.get("progressive")))


def _from_heif(image: Image.Image, data: bytes) -> Picture:
    """HEIC and AVIF are two codecs in one container."""
    if image.format == "HEIF":
        deep = image.info["bit_depth"] > 8
        pixels = np.array(pillow_heif.open_heif(data, convert_hdr_to_8bit=False)) if deep else None
    else:
        settings = re.search(rb"av1C..(.)", data, re.DOTALL)
        bits = {0x40: 10, 0x60: 12}.get(settings[1][0] & 0x60 if settings else 0)
        levels = np.linspace(0, 65535, 2 ** (bits or 8)).round().astype(np.uint16)
        pixels = levels[imagecodecs.avif_decode(data)] if bits else None
    picture = from_pil(image) if pixels is None else _described(pixels, image)
    if picture.icc_profile or not (box := re.search(rb"colrnclx\0(.)\0(.)", data, re.DOTALL)):
        return picture
    stated = CodePoints(box[1][0], box[2][0])
    return picture if stated.is_like_srgb else replace(picture, code_points=stated)


def _without_end_marker(data: bytes, is_progressive: bool) -> Picture:
    """Every pixel is in the file if what comes after it makes no difference."""
    end = b"\xff\xd9" if is_progressive else b""  # Such a file is shown only once it has ended.
    first, second = (
        from_pil(Image.open(io.BytesIO(data + filler * 32 + end))) for filler in (b"\0", b"\xa5")
    )
    if not np.array_equal(first.pixels, second.pixels):
        raise OSError("image file is truncated")
    return first


def _orientation(image: Image.Image) -> object:
    # The PNG plugin's own getexif() would decode the pixels.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation)


def _described(pixels: np.ndarray, source: Image.Image) -> Picture:
    dpi = stated_dpi(*source.info.get("dpi", (0, 0)))
    return upright(Picture(pixels, source.info.get("icc_profile"), dpi=dpi), _orientation(source))
