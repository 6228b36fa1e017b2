"""Where a head is and how it is turned, from MediaPipe's mesh and its canonical face.

The axes are the picture's: x to the right, y down, and z away from the camera.
"""

import zipfile
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from srgan.weights.downloads import FACE_LANDMARKER, fetch

FIELD_OF_VIEW = 60  # Degrees across the longer side. A file does not say, and webcams are near it.
_EYE_CORNERS = [33, 133, 362, 263]


class Head(NamedTuple):
    """Degrees from facing the camera, and centimetres from it to between the eyes."""

    yaw: float  # The nose turns to the picture's right.
    pitch: float  # The nose turns down.
    roll: float  # Clockwise in the picture.
    x: float
    y: float
    z: float


class CanonicalFace(NamedTuple):
    points: np.ndarray  # (468, 3), in centimetres.
    weights: np.ndarray  # For each point: how little expressions move it.

    @property
    def mirrored(self) -> np.ndarray:
        """For each point, the number of the one opposite."""
        gaps = self.points[:, None] * (-1, 1, 1) - self.points
        return np.square(gaps).sum(2).argmin(1)


@cache
def canonical_face() -> CanonicalFace:
    """The field numbers are those of MediaPipe's geometry_pipeline_metadata.proto."""
    with zipfile.ZipFile(fetch(FACE_LANDMARKER)) as bundle:
        metadata = bundle.read("geometry_pipeline_metadata_landmarks.binarypb")
    vertices = _floats(_field(_field(metadata, 1)[0], 3)).reshape(-1, 5)  # x, y, z, u, v
    weights = np.zeros(len(vertices))
    for entry in _field(metadata, 2):
        weights[_field(entry, 1)] = _floats(_field(entry, 2))
    return CanonicalFace(vertices[:, :3] * (1, -1, -1), weights / weights.sum())


def _field(message: bytes, number: int) -> list[Any]:
    from google.protobuf import empty_pb2, unknown_fields

    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number]


def _floats(words: list[int]) -> np.ndarray:
    return np.array(words, np.uint32).view(np.float32).astype(float)


def head_of(mesh: np.ndarray, width: int, height: int) -> Head:
    """`mesh` is in the pixels of a frame of this size. The fit is Umeyama's (1991)."""
    points, weights = canonical_face()
    model, seen = (each - weights @ each for each in (points, mesh[: len(points)]))
    left, sizes, right = np.linalg.svd((seen.T * weights) @ model)
    signs = np.array([1, 1, np.linalg.det(left @ right)])
    turn, pixels_per_cm = (
        (left * signs) @ right,
        sizes @ signs / (weights @ np.square(model).sum(1)),
    )
    nose, across = -turn[:, 2], turn[:, 0]
    angles = (*direction_angles(nose), float(np.degrees(np.arctan2(across[1], across[0]))))
    focal_length = max(width, height) / 2 / np.tan(np.radians(FIELD_OF_VIEW / 2))
    off_centre = mesh[_EYE_CORNERS, :2].mean(0) - (np.array([width, height]) - 1) / 2
    return Head(*angles, *(np.append(off_centre, focal_length) / pixels_per_cm).tolist())


def direction_angles(direction: np.ndarray) -> tuple[float, float]:
    """Degrees to the right, and down, from straight at the camera."""
    x, y, z = direction
    return float(np.degrees(np.arctan2(x, -z))), float(np.degrees(np.arctan2(y, np.hypot(x, z))))
