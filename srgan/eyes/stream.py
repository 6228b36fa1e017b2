"""`EyeStream`: a frame in, and each face's eyes, head and gaze out."""

import logging
from functools import cached_property
from typing import NamedTuple

import numpy as np

from srgan.errors import SrganError
from srgan.eyes.gaze import GazeNetwork
from srgan.eyes.geometry import Eyes, EyeTracker
from srgan.eyes.head import Head, head_of
from srgan.eyes.landmarks import AMPLE_FACE, LandmarkTracker, LastView, eyes_of
from srgan.eyes.visibility import SEEN, Blinks, iris_confidences
from srgan.media.images import Picture
from srgan.upscaling.stream import FaceStream, TrackedFace

_USUAL_RATE = 30  # Frames a second, for frames that come without a time.

log = logging.getLogger(__name__)


class Sample(NamedTuple):
    eyes: Eyes  # In the frame's pixels. An iris that is not `seen` is only a guess.
    confidences: tuple[float, float]  # Of the left iris and the right, from 0 to 1.
    blink: bool
    head: Head | None  # None with a tracker of the user's own.
    gaze: tuple[float, float] | None  # Degrees right and down. It takes both irises, and the head.
    is_enhanced: bool

    @property
    def seen(self) -> tuple[bool, bool]:
        return self.confidences[0] >= SEEN, self.confidences[1] >= SEEN

    @property
    def status(self) -> str:
        if any(self.seen):
            return "ok" if all(self.seen) else "one_eye"
        return "eyes_closed" if self.blink or self.eyes.blink else "eyes_hidden"


class EyeStream:
    def __init__(self, faces: FaceStream, tracker: EyeTracker | None = None) -> None:
        self.faces, self.tracker = faces, tracker or LandmarkTracker()
        self._largest = AMPLE_FACE if isinstance(self.tracker, LandmarkTracker) else np.inf

    def __call__(self, frame: np.ndarray) -> dict[int, Eyes | None]:
        """The tracker's answer alone, by track number. None where it gave none for a face."""
        found = {}
        for face in self.faces(frame, self._largest):
            eyes, _ = self._find(face, _rgb(face))
            found[face.track] = eyes.mapped(face.to_source) if eyes else None
        return found

    def still(self, image: np.ndarray) -> dict[int, Eyes | None]:
        """For an image that does not follow the last. Its largest face comes first."""
        self.faces.reset()
        return self(image)

    def samples(self, frame: np.ndarray, time_s: float | None = None) -> dict[int, Sample | None]:
        """As a call, with all else that is measured. Blinks go by `time_s`, if it is given."""
        faces = self.faces(frame, self._largest)
        if time_s is None and self.faces.frames_seen > 1:
            time_s = self.faces.frames_seen / _USUAL_RATE
        return {face.track: self._sample(face, frame.shape[1::-1], time_s) for face in faces}

    def _sample(
        self, face: TrackedFace, size: tuple[int, ...], time_s: float | None
    ) -> Sample | None:
        image, zoom = _rgb(face), face.to_source[0, 0]
        eyes, mesh = self._find(face, image)
        if eyes is None:
            return None
        head = None if mesh is None else head_of(zoom * mesh + (*face.to_source[:, 2], 0), *size)
        confidences = iris_confidences(image, eyes, zoom).tolist()
        blink = eyes.blink  # A picture by itself tells no more.
        if time_s is not None:
            blink = self.faces.kept_for(face.track, Blinks)(eyes, max(confidences) >= SEEN, time_s)
        left, right = (0, 0) if blink else confidences
        network = self._gaze if head and min(left, right) >= SEEN else None
        gaze = network(image, eyes, head) if network and head else None
        return Sample(
            eyes.mapped(face.to_source), (left, right), blink, head, gaze, face.is_enhanced
        )

    def _find(self, face: TrackedFace, image: np.ndarray) -> tuple[Eyes | None, np.ndarray | None]:
        """The eyes, and our own tracker's mesh."""
        if not isinstance(self.tracker, LandmarkTracker):
            return self.tracker(image, face.face), None
        last = self.faces.kept_for(face.track, LastView)
        if not np.array_equal(last.to_source, face.to_source):  # The crop has changed.
            last.view, last.to_source = None, face.to_source
        mesh = self.tracker.mesh(image, face.face, last)
        return None if mesh is None else eyes_of(mesh), mesh

    @cached_property
    def _gaze(self) -> GazeNetwork | None:
        try:
            return GazeNetwork()
        except SrganError as error:  # The irises need none of it.
            log.warning("No gaze direction is given: %s", error)
            return None


def _rgb(face: TrackedFace) -> np.ndarray:
    return np.asarray(Picture(face.pixels).to_srgb())
