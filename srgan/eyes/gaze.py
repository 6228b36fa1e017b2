"""The direction of gaze, by Intel's network gaze-estimation-adas-0002."""

import numpy as np

from srgan.eyes.geometry import Eyes
from srgan.eyes.head import Head, direction_angles
from srgan.eyes.views import View
from srgan.process.openvino import compile_settings, openvino_core
from srgan.weights.downloads import GAZE_GRAPH, GAZE_WEIGHTS, fetch

_SIDE, _EYE_WIDTHS = 60, 1.8  # Of its view of each eye.


class GazeNetwork:
    def __init__(self) -> None:
        model = openvino_core().read_model(fetch(GAZE_GRAPH), fetch(GAZE_WEIGHTS))
        compiled = openvino_core().compile_model(model, "CPU", compile_settings())
        self._request = compiled.create_infer_request()

    def __call__(self, image: np.ndarray, eyes: Eyes, head: Head) -> tuple[float, float]:
        """Degrees to the picture's right, and down, from looking into the camera."""
        across = eyes.left.right_corner - eyes.right.left_corner
        views = [
            View(eye.centre, _EYE_WIDTHS * eye.width, across) for eye in (eyes.right, eyes.left)
        ]
        first, second = (view.of(image, _SIDE) for view in views)
        # The mean with its answer on the mirror image has no side, and less noise.
        plain = self._look(first, second, head.yaw, head.pitch)
        mirrored = self._look(second[:, ::-1], first[:, ::-1], -head.yaw, head.pitch)
        x, up, z = plain + mirrored * (-1, 1, 1)
        return direction_angles(np.append(views[0].axes @ (x, -up) / views[0].side, z))

    def _look(self, first: np.ndarray, second: np.ndarray, yaw: float, pitch: float) -> np.ndarray:
        """The eyes are in the picture's order, and upright, so there is no roll."""
        left, right = (
            each[None, ..., ::-1].astype(np.float32).transpose(0, 3, 1, 2)
            for each in (first, second)
        )
        angles = np.array([[yaw, pitch, 0]], np.float32)
        inputs = {"left_eye_image": left, "right_eye_image": right, "head_pose_angles": angles}
        direction = self._request.infer(inputs)[0][0]
        return direction / np.linalg.norm(direction)
