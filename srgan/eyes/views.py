"""Square, upright views of part of a picture, for networks that take one size."""

from typing import NamedTuple

import numpy as np

from srgan.faces.detection import import_opencv


class View(NamedTuple):
    centre: np.ndarray
    side: float  # In the picture's pixels.
    across: np.ndarray  # The direction of its rows.
    is_mirrored: bool = False

    @property
    def axes(self) -> np.ndarray:
        """Its top and its left edge as the columns of a matrix."""
        x, y = self.side * self.across / max(float(np.linalg.norm(self.across)), 1e-9)
        return np.array([[x, -y], [y, x]]) * (-1 if self.is_mirrored else 1, 1)

    def gap_to(self, other: "View") -> float:
        """How far a corner is from the other's at most, as a share of the side."""
        turn_and_zoom = abs(self.axes - other.axes).sum(1) / 2
        return float((abs(self.centre - other.centre) + turn_and_zoom).max() / self.side)

    def of(self, image: np.ndarray, pixels: int) -> np.ndarray:
        cv2 = import_opencv()
        # Sampling a large view sparsely would alias.
        taken = pixels * max(1, int(self.side / pixels))
        step = self.axes / taken
        to_image = np.column_stack([step, self.centre - step @ np.full(2, (taken - 1) / 2)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(image, to_image, (taken, taken), None, flags, cv2.BORDER_REPLICATE)
        return cv2.resize(view, (pixels, pixels), interpolation=cv2.INTER_AREA)
