"""The default tracker: MediaPipe's landmark network, run through LiteRT.

The mediapipe package sends usage metrics, so only its network is used.
"""

import zipfile
from dataclasses import dataclass, field

import numpy as np
import torch

from srgan.errors import missing_extra
from srgan.eyes.geometry import Eye, Eyes
from srgan.eyes.head import canonical_face
from srgan.eyes.views import View
from srgan.faces.detection import Face
from srgan.weights.downloads import FACE_LANDMARKER, fetch

_SIDE, _MESH = 256, 468  # The points after the mesh are those of the irises, five each.
AMPLE_FACE = 3 * _SIDE  # The network sees such a face so reduced that its noise is gone.
_LEFT, _RIGHT = [473, 362, 263, 386, 374], [468, 33, 133, 159, 145]  # In the order of `Eye`.
_MIRRORED_IRISES = [473, 476, 475, 474, 477, 468, 471, 470, 469, 472]
# The network's view, in longer sides of the mesh (as in MediaPipe), and of RetinaFace's box.
_MESH_VIEW, _BOX_VIEW = 1.5, 1.3
_NEAR = 0.02  # Views whose corners are within this share of a side give the same answer.


@dataclass
class LastView:
    """How one face was framed in the last frame of a video."""

    view: View | None = None
    to_source: np.ndarray = field(default_factory=lambda: np.eye(2, 3))  # Of the crop it is in.


def eyes_of(mesh: np.ndarray) -> Eyes:
    return Eyes(Eye(*mesh[_LEFT, :2]), Eye(*mesh[_RIGHT, :2]))


class LandmarkTracker:
    """An `EyeTracker`. No landmark passes between frames, so it cannot smooth a saccade."""

    def __init__(self) -> None:
        with missing_extra("Eye tracking", "eyes"):
            from ai_edge_litert.interpreter import Interpreter
        with zipfile.ZipFile(fetch(FACE_LANDMARKER)) as bundle:
            network = bundle.read("face_landmarks_detector.tflite")
        self.net = Interpreter(model_content=network, num_threads=min(4, torch.get_num_threads()))
        self.net.allocate_tensors()
        self._input = self.net.get_input_details()[0]["index"]
        self._points, self._presence = (each["index"] for each in self.net.get_output_details()[:2])
        self._opposite = [*canonical_face().mirrored, *_MIRRORED_IRISES]

    def __call__(self, image: np.ndarray, face: Face) -> Eyes | None:
        mesh = self.mesh(image, face)
        return None if mesh is None else eyes_of(mesh)

    def mesh(
        self, image: np.ndarray, face: Face, last: LastView | None = None
    ) -> np.ndarray | None:
        """478 points as x, y and depth, in the image's pixels."""
        last = last or LastView()
        view = last.view or _view_of_box(face)
        plain, is_face = self._look(image, view)
        if last.view and not is_face:
            last.view = None
            return self.mesh(image, face, last)
        # The network is most exact in the view that its own answer defines, so it may look again.
        if not (last.view and view.gap_to(_view_of_mesh(plain)) < _NEAR):
            plain, is_face = self._look(image, view := _view_of_mesh(plain))
        # It is not symmetric either. The mean with its answer on the mirror image has no side.
        mirrored, is_face_too = self._look(image, view._replace(is_mirrored=True))
        mesh = (plain + mirrored[self._opposite]) / 2 if is_face or is_face_too else None
        last.view = None if mesh is None else _view_of_mesh(mesh)
        return mesh

    def _look(self, image: np.ndarray, view: View) -> tuple[np.ndarray, bool]:
        self.net.set_tensor(self._input, view.of(image, _SIDE)[None] * np.float32(1 / 255))
        self.net.invoke()
        points = self.net.get_tensor(self._points).reshape(-1, 3) / _SIDE  # From the view's corner.
        in_image = view.centre + (points[:, :2] - 0.5) @ view.axes.T
        is_face = self.net.get_tensor(self._presence).item() > 0
        return np.column_stack([in_image, points[:, 2] * view.side]), is_face


def _view_of_box(face: Face) -> View:
    eyes, mouth = face.landmarks[:2].mean(0), face.landmarks[3:].mean(0)
    across = face.landmarks[1] - face.landmarks[0] + (mouth - eyes)[::-1] * (1, -1)
    return View(face.centre, _BOX_VIEW * face.side, across)


def _view_of_mesh(mesh: np.ndarray) -> View:
    points = mesh[:_MESH, :2]
    low, high = points.min(0), points.max(0)
    return View((low + high) / 2, _MESH_VIEW * (high - low).max(), points[263] - points[33])
