"""Feed enhanced faces from a webcam to someone else's tracker: here, scikit-image's blob finder.

python examples/webcam_to_tracker.py
"""

from collections.abc import Iterable

import numpy as np
from skimage.feature import blob_log

from srgan import FaceStream, Upscaler
from srgan.media.video import Frame, camera_frames


def their_tracker(crop: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The centre of the dark spot that is nearest to a point, as (x, y)."""
    radius = len(crop) / 60
    spots = blob_log(1 - crop.mean(2) / 255, radius, radius, num_sigma=1, threshold=0.02)[:, 1::-1]
    return min(spots, key=lambda spot: np.linalg.norm(spot - near), default=near)


def follow(frames: Iterable[Frame]) -> None:
    faces = FaceStream(Upscaler.load("face-x2-video"))
    for frame in frames:
        for face in faces(frame.pixels):
            pupil = their_tracker(face.pixels, near=face.face.landmarks[0])
            x, y = face.to_source @ [*pupil, 1]  # Back in the camera's pixels.
            print(f"{frame.time_s:.3f} s, face {face.track}: {x:.1f} {y:.1f}")


if __name__ == "__main__":
    follow(camera_frames(0))
