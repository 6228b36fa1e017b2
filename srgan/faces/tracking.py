"""Follows faces through a video: the detector now and then, and template matching between."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from srgan.faces.crops import Region
from srgan.faces.detection import Face, import_opencv

DETECT_EVERY = 20  # Frames. A failed match or a sudden change brings the detector sooner.
REMEMBERED_FOR = 30  # Frames within which a face that returns to its place keeps its number.
MARGIN = 0.15  # Tighter than in a photo, since the model's time grows with the crop's area.
_TEMPLATE_SIDE, _SEARCH, _MIN_MATCH = 32, 10, 0.7
# A crop stays put until the face has moved, or changed size, by these shares of its side.
_STEADY_SHIFT, _STEADY_SIZE = 0.06, 0.15
# Shares of the picture that have changed since the last frame: something moved, or perhaps a cut.
_SUDDEN_SHARE, _CUT_SHARE = 0.03, 0.1
_TWIN = 0.3  # Two faces whose centres are within this share of a side are one.
_SAME_FACE = 0.86  # The correlation that a face keeps with itself from one frame to the next.


@dataclass
class Track:
    number: int
    face: Face  # Where it is now.
    steady_face: Face  # Where it was when the crop last moved.
    region: Region
    template: np.ndarray
    last_seen: int
    last_frame: Image.Image  # In grey.


class FaceTracker:
    """A template of the whole face at 32 px decides each move, so an iris cannot pull the crop."""

    def __init__(self, detect: Callable[[Image.Image], list[Face]]) -> None:
        self.detect, self.cv2 = detect, import_opencv()
        self._tracks: list[Track] = []
        self._frame, self._detected_at, self._cut_at, self._count = 0, 0, 0, 0
        self._thumbnail: np.ndarray | None = None
        self._size = (0, 0)

    def __call__(self, image: Image.Image) -> list[Track]:
        """The faces in the next frame, by track number."""
        grey = image.convert("L")
        if image.size != self._size:
            self._tracks, self._size = [], image.size
        current = [track for track in self._tracks if track.last_seen == self._frame]
        self._frame += 1
        change = self._change(grey)
        if change > _CUT_SHARE:
            self._cut_at, current = self._frame, []
        matched = [self._follow(track, grey) for track in current]
        due = self._frame - self._detected_at >= DETECT_EVERY
        if change > _SUDDEN_SHARE or due or not current or not all(matched):
            self._redetect(image, grey)
        return [track for track in self._tracks if track.last_seen == self._frame]

    @property
    def remembered(self) -> set[int]:
        """The numbers of the tracks that may still go on."""
        return {track.number for track in self._tracks}

    def _change(self, grey: Image.Image) -> float:
        before = self._thumbnail
        self._thumbnail = np.asarray(
            grey.resize((32, 24), Image.Resampling.BOX, reducing_gap=1), int
        )
        return 1 if before is None else float((abs(self._thumbnail - before) > 25).mean())

    def _may_be(self, track: Track, face: Face, grey: Image.Image) -> bool:
        """Across what may be a cut, a place is not enough: the face must look the same too."""
        if track.last_seen >= self._cut_at:
            return True
        before = _patch(track.last_frame, track.face, 0)
        here = track.face.transformed(1, face.centre - track.face.centre)
        scores = self.cv2.matchTemplate(_patch(grey, here, 4), before, self.cv2.TM_CCOEFF_NORMED)
        return scores.max() >= _SAME_FACE

    def _follow(self, track: Track, grey: Image.Image) -> bool:
        scores = self.cv2.matchTemplate(
            _patch(grey, track.face, _SEARCH), track.template, self.cv2.TM_CCOEFF_NORMED
        )
        _, best, _, place = self.cv2.minMaxLoc(scores)
        if best < _MIN_MATCH:
            return False
        shift = (np.array(place) - _SEARCH) * track.face.side / _TEMPLATE_SIDE
        self._move(track, track.face.transformed(1, shift), grey)
        return True

    def _redetect(self, image: Image.Image, grey: Image.Image) -> None:
        self._detected_at = self._frame
        self._tracks = [
            each for each in self._tracks if self._frame - each.last_seen <= REMEMBERED_FOR
        ]
        faces, unclaimed = dict(enumerate(self.detect(image))), dict(enumerate(self._tracks))
        distances = sorted(
            (np.linalg.norm(face.centre - track.face.centre) / track.face.side, index, position)
            for index, face in faces.items()
            for position, track in unclaimed.items()
        )
        for distance, index, position in distances:
            is_free = distance < 0.8 and index in faces and position in unclaimed
            if is_free and self._may_be(unclaimed[position], faces[index], grey):
                track, face = unclaimed.pop(position), faces.pop(index)
                track.template = _patch(grey, face, 0)
                self._move(track, face, grey)
        # A template can hold on to a face that the detector has just given to another track.
        for position, track in unclaimed.items():
            is_twin = any(gap < _TWIN for gap, _, other in distances if other == position)
            if is_twin and track.last_seen == self._frame:
                self._tracks = [each for each in self._tracks if each is not track]
        for face in faces.values():
            self._count += 1
            region = self._region(face, face.side)
            self._tracks.append(
                Track(self._count, face, face, region, _patch(grey, face, 0), self._frame, grey)
            )

    def _move(self, track: Track, face: Face, grey: Image.Image) -> None:
        track.face, track.last_seen, track.last_frame = face, self._frame, grey
        steady = track.steady_face
        if abs(face.side / steady.side - 1) < _STEADY_SIZE:
            if abs(face.centre - steady.centre).max() < _STEADY_SHIFT * steady.side:
                return
            zoom = steady.side / face.side  # The crop moves, but keeps its size.
            face = face.transformed(zoom, face.centre * (1 - zoom))
        track.steady_face, track.region = face, self._region(face, face.side)

    def _region(self, face: Face, side: float) -> Region:
        """A square in steps of 8 px, slid inside the frame, so that few shapes reach the model."""
        return Region.square(
            face.centre, max(8, round(side * (1 + 2 * MARGIN) / 8) * 8), *self._size
        )


def _patch(grey: Image.Image, face: Face, border: int) -> np.ndarray:
    """The face's square at the template's resolution, with `border` such pixels around it."""
    side = _TEMPLATE_SIDE + 2 * border
    reach = face.side * side / _TEMPLATE_SIDE / 2
    box = np.concatenate([face.centre - reach, face.centre + reach]).round().astype(int).tolist()
    return np.asarray(grey.crop(tuple(box)).resize((side, side), Image.Resampling.BILINEAR))
