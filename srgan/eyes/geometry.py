"""What a tracker returns, and the measures that follow from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from srgan.faces.detection import Face

CLOSED_OPENING = 0.09  # Of the eye's width. Open eyes are near 0.3, and narrow ones near 0.13.


class Eye(NamedTuple):
    """Points as (x, y). The corners are named as they lie in the image of an upright face."""

    iris: np.ndarray
    left_corner: np.ndarray
    right_corner: np.ndarray
    upper_lid: np.ndarray
    lower_lid: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return (self.left_corner + self.right_corner) / 2

    @property
    def width(self) -> float:
        return float(np.linalg.norm(self.right_corner - self.left_corner))

    @property
    def iris_offset(self) -> np.ndarray:
        """From midway between the corners, in eye widths: towards the right corner, and down."""
        across = self.right_corner - self.left_corner
        axes = np.array([across, [-across[1], across[0]]]) / (across @ across)
        return axes @ (self.iris - self.centre)

    @property
    def opening(self) -> float:
        """The gap between the lids, in eye widths."""
        return float(np.linalg.norm(self.lower_lid - self.upper_lid) / self.width)


class Eyes(NamedTuple):
    left: Eye  # The person's left, which is on the right of an unmirrored image.
    right: Eye

    @property
    def irises(self) -> np.ndarray:
        return np.array([self.left.iris, self.right.iris])

    @property
    def opening(self) -> float:
        return (self.left.opening + self.right.opening) / 2

    @property
    def blink(self) -> bool:
        """Whether they are closed. A `Sample` knows of blinks by the frames before it too."""
        return self.opening < CLOSED_OPENING

    def mapped(self, matrix: np.ndarray) -> "Eyes":
        """Through a 2 x 3 matrix."""
        return Eyes(*(Eye(*(np.array(eye) @ matrix[:, :2].T + matrix[:, 2])) for eye in self))


# Takes an 8-bit RGB crop and roughly where its face is. Gives the eyes in the crop, or None.
EyeTracker = Callable[[np.ndarray, Face], Eyes | None]
