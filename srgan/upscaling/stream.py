"""`FaceStream`: a frame in, and its enhanced faces out, with the way back to the frame."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from srgan.errors import SrganError
from srgan.faces.crops import Region
from srgan.faces.detection import Face, FaceDetector
from srgan.faces.tracking import FaceTracker
from srgan.media.images import Picture
from srgan.metrics.noise import noise_level
from srgan.upscaling.photos import grain_removed
from srgan.upscaling.upscaler import Upscaler

# Noise, in levels of 255, that can hide a face from the detector, and noise that usually does.
_SOME_NOISE, _HEAVY_NOISE = 3, 14
_LARGEST_SEARCHED = 480  # Side of a frame that is enhanced whole in order to find its faces.
# The grain that a model must find to remove, for a face to start being enhanced, and to go on.
_GRAIN_TO_START, _GRAIN_TO_GO_ON, _FRAMES_BETWEEN_TRIES = 2.0, 1.2, 30

Kept = TypeVar("Kept")


class TrackedFace(NamedTuple):
    track: int  # From 1. It stays with the face.
    pixels: np.ndarray  # The enhanced crop, of the frame's type and channels.
    to_source: np.ndarray  # 2 x 3: (x, y, 1) in the crop to (x, y) in the frame.
    region: Region  # The crop's place in the frame.
    face: Face  # Roughly where the face is in the crop. It holds still while the crop does.
    is_enhanced: bool = False


class _Enhancer:
    """For one face, whose earlier crops a recurrent model remembers."""

    def __init__(self, upscaler: Upscaler, only_noisy: bool) -> None:
        self.upscaler, self.only_noisy = upscaler, only_noisy
        self._following: Upscaler | None = None
        self._region, self._last_frame, self._tried_at = Region(0, 0, 0, 0), -1, -np.inf

    def __call__(self, crop: np.ndarray, region: Region, frame: int) -> np.ndarray | None:
        """None where enhancing would gain nothing."""
        is_on, is_due = self._following is not None, frame - self._tried_at >= _FRAMES_BETWEEN_TRIES
        if not (is_on or is_due):
            return None
        if self._following is None or frame != self._last_frame + 1:
            self._following = self.upscaler.following()
        elif region != self._region and self._following.memory:
            right, down = region.left - self._region.left, region.top - self._region.top
            self._following.memory.reframe(right, down, *crop.shape[:2])
        self._region, self._last_frame = region, frame
        result = self._following(crop)
        if self.only_noisy and is_due:
            self._tried_at, least = frame, _GRAIN_TO_GO_ON if is_on else _GRAIN_TO_START
            if grain_removed(crop, result, self.upscaler.scale) < least:
                self._following = None
        return result if self._following else None


class FaceStream:
    """Call it on the frames of one video in order. With no upscaler, the crops are left raw."""

    def __init__(
        self,
        upscaler: Upscaler | None,
        detector: FaceDetector | None = None,
        only_noisy: bool = False,
    ) -> None:
        """With `only_noisy`, a clean face is left raw too: a model can make that less steady."""
        self.only_noisy = only_noisy
        self.upscaler = upscaler and upscaler.for_video()
        self.scale = upscaler.scale if upscaler else 1
        self.detector = detector or FaceDetector(str(upscaler.device) if upscaler else "auto")
        self.reset()

    def reset(self) -> None:
        """Forget every track, before another video or an unrelated image."""
        self._tracker, self.frames_seen = FaceTracker(self._find), 0
        self._kept: dict[int, dict[object, Any]] = defaultdict(dict)

    def kept_for(self, track: int, make: Callable[[], Kept]) -> Kept:
        """What `make` gave for this track when it was first asked. It goes when the track does."""
        if make not in self._kept[track]:
            self._kept[track][make] = make()
        return self._kept[track][make]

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
        self.frames_seen += 1
        faces = []
        for track in self._tracker(Picture(frame).to_srgb()):
            crop, enhanced = track.region.of(frame), None
            if self.upscaler and track.steady_face.side <= largest:
                enhancer = self.kept_for(track.number, self._enhancer)
                enhanced = enhancer(crop, track.region, self.frames_seen)
            pixels, scale = (crop.copy(), 1) if enhanced is None else (enhanced, self.scale)
            to_source = track.region.to_source(scale)
            within = track.steady_face.transformed(scale, -scale * to_source[:, 2])
            faces.append(
                TrackedFace(
                    track.number, pixels, to_source, track.region, within, enhanced is not None
                )
            )
        for gone in self._kept.keys() - self._tracker.remembered:
            del self._kept[gone]
        return faces

    def _enhancer(self) -> _Enhancer:
        assert self.upscaler
        return _Enhancer(self.upscaler, self.only_noisy)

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
