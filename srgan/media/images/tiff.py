"""TIFF by tifffile, since Pillow misreads or refuses most of its deep layouts."""

from typing import BinaryIO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from srgan.errors import SrganError
from srgan.media.images.picture import Picture, stated_dpi, upright

_COLOURS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}
_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}
_MOST_PAGES = 16  # A picture and its thumbnails. A chain of pages can also lead in a circle.


class Tiff:
    """The one page of a file that is not a thumbnail or a mask."""

    def __init__(self, file: BinaryIO) -> None:
        pages = zip(range(_MOST_PAGES), tifffile.TiffFile(file, name="").pages, strict=False)
        main = [(n, page.aspage()) for n, page in pages if not page.aspage().subfiletype & 0b101]
        if not main:
            raise SrganError("shows only a thumbnail, as a camera's raw file does. Develop it.")
        self.index, self.page = max(main, key=lambda each: each[1].size)
        # Not every program marks its thumbnail as one.
        if sum(4 * page.size > self.page.size for _, page in main) > 1 or self.page.imagedepth > 1:
            raise SrganError("holds several frames. Save each as an image of its own.")
        self.size = self.page.imagewidth, self.page.imagelength
        self.orientation = self.page.tags.valueof("Orientation")

    @property
    def is_plain(self) -> bool:
        """Whether it is grey or RGB. Pillow converts faxes, palettes, CMYK and the rest."""
        page = self.page
        return (
            page.photometric in _COLOURS and page.samplesperpixel <= 8 and page.bitspersample != 1
        )

    def picture(self) -> Picture:
        page, colours = self.page, _COLOURS[PHOTOMETRIC(self.page.photometric)]
        samples = page.asarray(squeeze=False)  # planes, depth, height, width, interleaved
        samples = np.moveaxis(samples[:, 0], 0, -1).reshape(*samples.shape[2:4], -1)
        if samples.dtype.kind not in "ub" or samples.itemsize > 2:
            raise SrganError("32-bit and signed pixels have no fixed range. Use 8 or 16 bits.")
        extra = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNASSALPHA
        pixels = _filling_type(samples[..., : colours + bool(extra)], page.bitspersample)
        colour, white = pixels[..., :colours], np.iinfo(pixels.dtype).max
        if extra == EXTRASAMPLE.ASSOCALPHA:
            coverage = pixels[..., colours:].clip(min=1) / np.float32(white)
            colour[:] = (colour / coverage).round().clip(max=white)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            colour[:] = white - colour
        factor = _PER_INCH.get(page.resolutionunit, 0)
        dpi = stated_dpi(*(factor * value for value in page.resolution))
        return upright(Picture(pixels, page.iccprofile, dpi=dpi), self.orientation)


def _filling_type(samples: np.ndarray, bits: int) -> np.ndarray:
    if bits in (8, 16):
        return samples
    dtype = np.uint8 if bits < 8 else np.uint16
    return np.linspace(0, np.iinfo(dtype).max, 2**bits).round().astype(dtype)[samples.astype(dtype)]


def write_tiff(picture: Picture, file: BinaryIO) -> None:
    channels = picture.pixels.shape[2]
    tifffile.imwrite(
        file,
        picture.pixels[..., 0] if channels == 1 else picture.pixels,
        photometric="rgb" if channels > 2 else "minisblack",
        extrasamples=["unassalpha"] if picture.has_alpha else None,
        iccprofile=picture.icc_profile,
        resolution=picture.dpi,
        resolutionunit="inch" if picture.dpi else None,
        compression="zlib",
        compressionargs={"level": 1},
        metadata=None,
    )
