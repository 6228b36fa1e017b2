"""`FaceStream`: a frame in, and its enhanced faces out, with the way back to the frame."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from srgan.errors import SrganError
from srgan.faces.crops import Region
from srgan.faces.detection import Face, FaceDetector
from srgan.faces.tracking import FaceTracker
from srgan.media.images import Picture
from srgan.metrics.noise import noise_level
from srgan.upscaling.upscaler import Upscaler

# Noise, in levels of 255, that can hide a face from the detector, and noise that usually does.
_SOME_NOISE, _HEAVY_NOISE = 3, 14
_LARGEST_SEARCHED = 480  # Side of a frame that is enhanced whole in order to find its faces.


class TrackedFace(NamedTuple):
    track: int  # From 1. It stays with the face.
    pixels: np.ndarray  # The enhanced crop, of the frame's type and channels.
    to_source: np.ndarray  # 2 x 3: (x, y, 1) in the crop to (x, y) in the frame.
    region: Region  # The crop's place in the frame.
    face: Face  # Roughly where the face is in the crop. It holds still while the crop does.


class FaceStream:
    """Call it on the frames of one video in order. With no upscaler, the crops are left raw."""

    def __init__(self, upscaler: Upscaler | None, detector: FaceDetector | None = None) -> None:
        self.upscaler = upscaler and upscaler.for_video()
        self.scale = upscaler.scale if upscaler else 1
        self.detector = detector or FaceDetector(str(upscaler.device) if upscaler else "auto")
        self.reset()

    def reset(self) -> None:
        """Forget every track, before another video or an unrelated image."""
        self._tracker = FaceTracker(self._find)

    def __call__(self, frame: np.ndarray, largest: float = np.inf) -> list[TrackedFace]:
        """`frame` is (height, width, channels), RGB or grey, and uint8 or uint16.

        A face of over `largest` pixels is left raw.
        """
        frame = np.atleast_3d(frame)
        if (
            frame.ndim != 3
            or frame.shape[2] > 4
            or frame.dtype not in (np.uint8, np.uint16)
            or not frame.size
        ):
            raise SrganError(
                f"A {frame.dtype} array of shape {frame.shape} is not a frame. Give uint8 RGB."
            )
        faces = []
        for track in self._tracker(Picture(frame).to_srgb()):
            upscaler = self.upscaler if track.steady_face.side <= largest else None
            crop, scale = track.region.of(frame), upscaler.scale if upscaler else 1
            to_source = track.region.to_source(scale)
            within = track.steady_face.transformed(scale, -scale * to_source[:, 2])
            pixels = upscaler(crop) if upscaler else crop.copy()
            faces.append(TrackedFace(track.number, pixels, to_source, track.region, within))
        return faces

    def _find(self, image: Image.Image) -> list[Face]:
        faces = self.detector(image)
        if self.upscaler is None:
            return faces
        factor = -(-max(image.size) // _LARGEST_SEARCHED)
        noise = noise_level(np.asarray(image)[::factor, ::factor, 1])
        if noise < (_HEAVY_NOISE if faces else _SOME_NOISE):
            return faces
        zoom = factor / self.scale
        enhanced = self.detector(self.upscaler(image.reduce(factor)))
        return [face.transformed(zoom, np.full(2, (zoom - 1) / 2)) for face in enhanced] or faces
