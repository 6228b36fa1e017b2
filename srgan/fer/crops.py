"""Cuts faces out of photos, upright and in the framing of FER2013."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from srgan.faces.crops import Region
from srgan.faces.detection import Face, FaceDetector
from srgan.media.images import Picture

_TOLERATED_ROLL = 15  # Degrees. FER2013's own faces lean this far, and turning blurs.


class Crop(NamedTuple):
    pixels: np.ndarray
    region: Region  # Where the face is in the photo, before any turn.


def expression_crop(photo: np.ndarray, face: Face) -> Crop:
    """The square about RetinaFace's box, slid inside the photo.

    On FER2013's training faces, the median crop is that square to within 1% of its side.
    """
    region = Region.square(face.centre, max(1, round(face.side)), photo.shape[1], photo.shape[0])
    quarters = round(face.roll / 90)
    if abs(rest := face.roll - 90 * quarters) > _TOLERATED_ROLL:
        around = Region.around(face.box, photo.shape[1], photo.shape[0])
        centre = face.centre + 0.5 - around[:2]
        near = Image.fromarray(around.of(photo))
        near = near.rotate(rest, Image.Resampling.BICUBIC, center=tuple(centre), fillcolor="grey")
        pixels = Region.square(centre - 0.5, round(face.side), *near.size).of(np.asarray(near))
    else:
        pixels = region.of(photo)
    return Crop(np.rot90(pixels, quarters).copy(), region)


class FaceCropper:
    def __init__(self, device: str = "auto") -> None:
        self.detector = FaceDetector(device)

    def __call__(self, photo: np.ndarray) -> list[Crop]:
        """From the largest face down."""
        return [self._upright(photo, face) for face in self.detector(Picture(photo).to_srgb())]

    def _upright(self, photo: np.ndarray, face: Face) -> Crop:
        crop, quarters = expression_crop(photo, face), round(face.roll / 90)
        if quarters % 4:  # The detector frames a face on its side loosely, so it looks again.
            around = Region.around(face.box, photo.shape[1], photo.shape[0])
            turned = np.ascontiguousarray(np.rot90(around.of(photo), quarters))
            if again := self.detector(Image.fromarray(turned)):
                return crop._replace(pixels=expression_crop(turned, again[0]).pixels)
        return crop
