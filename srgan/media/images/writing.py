"""Writes an image in the format that its name gives. EXIF and XMP are never written."""

import io
import struct
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
from PIL import PngImagePlugin

from srgan.errors import SrganError, first_line
from srgan.media.images.picture import Picture
from srgan.process.files import Writer, atomic

WRITABLE = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".jfif": "JPEG",
    ".webp": "WEBP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
    ".heic": "HEIF",
    ".heif": "HEIF",
}
_ALPHA_FORMATS = ("PNG", "WEBP", "TIFF", "HEIF")
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95, "exact": True},
}
_INCH = 0.0254


def write_image(path: Path, picture: Picture, writer: Writer = atomic) -> None:
    data = encode_image(path, picture)
    with writer(path) as partial:
        partial.write_bytes(data)


def encode_image(path: Path, picture: Picture) -> bytes:
    name = writable_format(path)
    if picture.has_alpha and name not in _ALPHA_FORMATS:
        raise SrganError(f"{path}: {name} would lose the transparency. Write a PNG instead.")
    file = io.BytesIO()
    try:
        if name == "PNG":
            _write_png(picture, file)
        elif name == "HEIF":
            _write_heif(picture, file)
        elif name == "TIFF":
            from srgan.media.images.tiff import write_tiff

            write_tiff(picture.without_code_points(), file)
        else:
            plain = picture.without_code_points()
            options = _SAVE_OPTIONS.get(name, {}) | ({"dpi": plain.dpi} if plain.dpi else {})
            plain.to_pil().save(file, name, icc_profile=plain.icc_profile, **options)
    except (OSError, ValueError, RuntimeError, struct.error) as error:
        raise SrganError(
            f"{path}: cannot be saved as {name} ({first_line(error)}). Write a PNG instead."
        ) from error
    return file.getvalue()


def writable_format(path: Path) -> str:
    if path.suffix.lower() not in WRITABLE:
        raise SrganError(f"{path}: not an image name. End it in one of {' '.join(WRITABLE)}.")
    return WRITABLE[path.suffix.lower()]


def _write_png(picture: Picture, file: io.BytesIO) -> None:
    # A fast level and a fixed filter: on photos the files are a few percent larger.
    data = imagecodecs.png_encode(
        picture.pixels.ravel().reshape(picture.pixels.shape),  # It checks every stride.
        level=1,
        strategy=imagecodecs.PNG.STRATEGY.RLE,
        filter=imagecodecs.PNG.FILTER.PAETH,
    )
    chunks = dict(picture.png_colour)
    if picture.icc_profile:
        chunks = {b"iCCP": b"ICC Profile\0\0" + imagecodecs.zlib_encode(picture.icc_profile)}
    if picture.code_points:
        chunks[b"cICP"] = bytes([*picture.code_points, 0, 1])  # RGB, in the full range.
    if picture.dpi:
        chunks[b"pHYs"] = struct.pack(">IIB", *(round(each / _INCH) for each in picture.dpi), 1)
    after_header = 33
    file.write(data[:after_header])
    for name, content in chunks.items():
        PngImagePlugin.putchunk(file, name, content)
    file.write(memoryview(data)[after_header:])


def _write_heif(picture: Picture, file: io.BytesIO) -> None:
    height, width, channels = picture.pixels.shape
    mode = ("L", "LA", "RGB", "RGBA")[channels - 1]
    if picture.pixels.dtype == np.uint16:
        mode += ";16"
    heif = pillow_heif.from_bytes(mode, (width, height), picture.pixels.tobytes())
    settings: dict[str, Any] = {"quality": 80, "enc_params": {"preset": "ultrafast"}}
    if points := picture.code_points:
        settings |= {"color_primaries": points.primaries}
        settings |= {"transfer_characteristics": points.transfer, "save_nclx_profile": True}
        settings |= {"matrix_coefficients": 9 if points.primaries == 9 else 6, "full_range_flag": 1}
    else:
        heif.info["icc_profile"], settings["tile_size"] = picture.icc_profile, 512
    heif.save(file, **settings)
