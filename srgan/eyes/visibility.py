"""Whether an iris can be seen. A landmark network places one on any face, even behind a hand."""

from collections import deque

import numpy as np

from srgan.eyes.geometry import CLOSED_OPENING, Eyes
from srgan.eyes.views import View
from srgan.media.tensors import LUMA

SEEN = 0.5  # The confidence from which an iris is given.
_EYES_ACROSS = 3.2  # From outer corner to outer corner, in eye widths.
# The parts of a view of 32 px about the iris, which is 1.6 eye widths across.
_DOWN, _RIGHT = (np.mgrid[:32, :32] - 15.5) / 20
_IRIS = np.hypot(_RIGHT, _DOWN) < 0.15
_WHITES = [(abs(_DOWN - 0.02) < 0.09) & (abs(_RIGHT - side) < 0.14) for side in (-0.36, 0.36)]
_BELOW = (abs(_RIGHT) < 0.25) & (abs(_DOWN - 0.35) < 0.1)
# The contrast that an iris needs, in shares of the cheeks' brightness. A small eye is blurred and
# has less. Where the skin below is dark too, there may be sunglasses, whose reflections have some.
_NEEDED_BY_WIDTH = (10, 24), (0.03, 0.06)
_NEEDED_BY_LIGHT = (0.35, 0.6), (0.2, 0)

# A blink: the lids' gap falls to this share of what it has lately been, at its wider.
_BLINK_SHARE, _LATELY_SECONDS, _WIDER, _FEWEST_FRAMES = 0.62, 0.7, 0.7, 3
_LEAST_OWN_OPENING = 0.11  # Lids that were lower than this were not open.


def iris_confidences(image: np.ndarray, eyes: Eyes, source_px_per_px: float) -> np.ndarray:
    """From 0 to 1 for the left eye and the right: how plainly a dark iris lies where it is put."""
    grey, across = (
        image @ np.array(LUMA, np.float32),
        eyes.left.right_corner - eyes.right.left_corner,
    )
    width = float(np.linalg.norm(across)) / _EYES_ACROSS
    nose = eyes.irises.mean(0) + across[::-1] * (-0.2, 0.2)
    cheeks = max(float(np.quantile(View(nose, 3 * width, across).of(grey, 24), 0.75)), 1)
    views = [View(eye.iris, 1.6 * width, across).of(grey, 32) / cheeks for eye in eyes]
    whites = np.array([max(np.quantile(view[each], 0.8) for each in _WHITES) for view in views])
    irises, below = (np.array([view[part].mean() for view in views]) for part in (_IRIS, _BELOW))
    contrast = ((whites + below) / 2 - irises).clip(min=0)
    if (for_shade := np.interp(below, *_NEEDED_BY_LIGHT)).all():  # Sunglasses hide both or neither.
        contrast[:] = contrast.min()
    needed = np.maximum(np.interp(width * source_px_per_px, *_NEEDED_BY_WIDTH), for_shade)
    size = np.array(image.shape[1::-1])
    is_inside = [((np.array(eye) > -0.5) & (np.array(eye) < size - 0.5)).all() for eye in eyes]
    is_open = [eye.opening >= CLOSED_OPENING for eye in eyes]
    return contrast / (contrast + needed) * is_inside * is_open


class Blinks:
    """For one face. Eyes differ too much for one threshold, so each is set against itself."""

    def __init__(self) -> None:
        self._lately: deque[tuple[float, float]] = deque(maxlen=1000)  # Times and openings.

    def __call__(self, eyes: Eyes, is_seen: bool, time_s: float) -> bool:
        """Lids that stay down for over half a second are no longer blinking."""
        while len(self._lately) > _FEWEST_FRAMES and time_s - self._lately[0][0] > _LATELY_SECONDS:
            self._lately.popleft()
        openings = [opening for _, opening in self._lately]
        # Behind a hand the lids are a guess, and no measure of the open eye.
        self._lately.append((time_s, eyes.opening if is_seen else 0))
        if len(openings) < _FEWEST_FRAMES:
            return False
        own = float(np.quantile(openings, _WIDER))
        return own >= _LEAST_OWN_OPENING and eyes.opening < _BLINK_SHARE * own
