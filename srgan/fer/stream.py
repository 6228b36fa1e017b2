"""`ExpressionStream`: a frame in, and each face's expression out, on the tracks of `EyeStream`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageDraw

from srgan.classifiers.classifier import Classifier
from srgan.classifiers.files import DEFAULT_CLASSIFIER, load_classifier
from srgan.classifiers.runtime import accelerated
from srgan.faces.crops import Region
from srgan.fer.bridge import AMPLE
from srgan.fer.crops import expression_crop
from srgan.media.images import Picture
from srgan.media.tables import Row
from srgan.media.tensors import to_tensor
from srgan.upscaling.stream import FaceStream, TrackedFace

PLACE = ("left_px", "top_px", "right_px", "bottom_px")


class Expression(NamedTuple):
    probabilities: dict[str, float]
    region: Region  # Where the face is in the frame.
    is_enhanced: bool

    @property
    def label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


class ExpressionStream:
    def __init__(
        self, faces: FaceStream, classifier: Classifier | str | Path = DEFAULT_CLASSIFIER
    ) -> None:
        if isinstance(classifier, str | Path):
            classifier = load_classifier(classifier)
        self.faces, self.classifier = faces, accelerated(classifier)

    def __call__(self, frame: np.ndarray) -> dict[int, Expression]:
        """By track number. Nothing is averaged over time."""
        size = self.classifier.size
        faces = self.faces(frame, AMPLE * max(size) if size else np.inf)
        return {face.track: self.of(face) for face in faces}

    def of(self, face: TrackedFace) -> Expression:
        crop = expression_crop(np.asarray(Picture(face.pixels).to_srgb()), face.face)
        found = self.classifier.probabilities(to_tensor(crop.pixels))[0].tolist()
        corners = np.multiply(crop.region, face.to_source[0, 0]) + np.tile(face.region[:2], 2)
        region = Region(*corners.round().astype(int).tolist())
        by_label = dict(zip(self.classifier.labels, found, strict=True))
        return Expression(by_label, region, face.is_enhanced)


class ExpressionRows:
    """An `Observer` of footage."""

    def __init__(self, stream: ExpressionStream) -> None:
        self.stream = stream

    def reset(self) -> None:
        self.stream.faces.reset()

    def rows(self, frame: np.ndarray, time_s: float | None) -> list[Row]:
        return [
            {"track": track, "status": "ok", "label": found.label}
            | {"enhanced": int(found.is_enhanced)}
            | found.probabilities
            | dict(zip(PLACE, found.region, strict=True))
            for track, found in self.stream(frame).items()
        ]

    def mark(self, pen: ImageDraw.ImageDraw, row: Row) -> None:
        left, top, right, bottom = (row[each] for each in PLACE)
        pen.rectangle((left, top, right, bottom), outline="lime")
        text, size = f"{row['label']} {row[row['label']]:.0%}", max(10, (right - left) // 8)
        pen.text((left + 2, top), text, "lime", font_size=size, stroke_width=1, stroke_fill="black")
