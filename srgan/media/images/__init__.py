"""The project's one image reader and one image writer."""

from srgan.media.images.picture import Picture
from srgan.media.images.reading import (
    MAX_PIXELS,
    ImageFile,
    from_pil,
    is_image,
    read_image,
    read_rgb,
    read_size,
)
from srgan.media.images.writing import WRITABLE, encode_image, writable_format, write_image

__all__ = [
    "MAX_PIXELS",
    "WRITABLE",
    "ImageFile",
    "Picture",
    "encode_image",
    "from_pil",
    "is_image",
    "read_image",
    "read_rgb",
    "read_size",
    "writable_format",
    "write_image",
]
