"""How a picture has moved since the frame before."""

import numpy as np

from srgan.faces.detection import import_opencv

_SMALLEST_SIDE = 32  # Of a picture that the flow's pyramid can take.
_FINE_UP_TO = 96  # A larger picture's flow is found at half its size.
_STILL = 0.2  # Pixels. Noise alone gives a flow of about half of this, which is let fade.


def flow_to(earlier: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """For each pixel of an 8-bit RGB frame, the offset (x, y) to where it was, by DIS flow.

    The patches are wide, so that noise cannot shake a still face. What moves by itself within
    one, as an iris does, is for the network to notice.
    """
    cv2, (height, width) = import_opencv(), frame.shape[:2]
    margins = [(0, max(0, _SMALLEST_SIDE - side)) for side in (height, width)]
    before, now = (
        # The median takes out salt and pepper, which would decide every match.
        cv2.medianBlur(np.pad(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), margins, "edge"), 3)
        for each in (earlier, frame)
    )
    search, is_small = cv2.DISOpticalFlow_create(), min(height, width) <= _FINE_UP_TO
    search.setFinestScale(0 if is_small else 1)
    search.setPatchSize(12 if is_small else 8)
    search.setPatchStride(6 if is_small else 4)
    search.setVariationalRefinementIterations(3)
    flow = search.calc(now, before, None)
    motion = cv2.GaussianBlur(np.square(flow).sum(2), (0, 0), 4)[..., None] ** 2
    return (flow * (motion / (motion + _STILL**4)))[:height, :width]
