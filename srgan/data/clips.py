"""A short clip made from a still patch, with the kinds of motion that a face has."""

import numpy as np

from srgan.degradation.stage import Clip, to_bytes
from srgan.faces.detection import import_opencv

_STILL_SHARE, _CUT_PROB, _JUMP_PROB = 0.4, 0.015, 0.2
_SPEED = 0.8  # The usual shift from one frame to the next, in input pixels.


def animated(patch: np.ndarray, frames: int, scale: int, rng: np.random.Generator) -> Clip:
    """The head drifts, turns and flexes. Parts jump, as irises and lids do, and stay there."""
    cv2, side = import_opencv(), len(patch)
    grid = np.stack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2), 2)
    centred = 2 * grid / side - 1
    edges = abs(cv2.Laplacian(cv2.GaussianBlur(patch[..., 1], (0, 0), scale), cv2.CV_32F)) + 1e-3
    speed = 0 if rng.random() < _STILL_SHARE else scale * rng.exponential(_SPEED)
    # Taking pixels from between pixels softens them a little, so no frame is spared that.
    places, velocity, clip = grid + rng.uniform(-0.5, 0.5, 2), _drift(centred, rng), []
    gain, fading = 1.0, rng.normal(0, 0.02) * (rng.random() < 0.2)
    for _ in range(frames):
        frame = cv2.remap(
            patch, places.astype(np.float32), None, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT
        )
        clip.append(to_bytes(gain * frame) if fading else frame)
        velocity = 0.8 * velocity + 0.6 * _drift(centred, rng)
        places, gain = places + speed * velocity, gain + fading
        for _ in range(rng.integers(1, 4) * (rng.random() < _JUMP_PROB)):
            spot = np.searchsorted(np.cumsum(edges), rng.random() * edges.sum())
            places = places + _jump(grid - grid.reshape(-1, 2)[spot % side**2], scale, rng)
        if rng.random() < _CUT_PROB:
            places = places[::-1]
    return np.stack(clip)


def _drift(centred: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A shift, a little turning and stretching, and a wave."""
    wave = np.sin(centred @ rng.normal(0, 3, (2, 2)) + rng.uniform(0, 7, 2))
    return rng.normal(0, 0.7, 2) + centred @ rng.normal(0, 0.2, (2, 2)) + 0.2 * wave


def _jump(from_spot: np.ndarray, scale: int, rng: np.random.Generator) -> np.ndarray:
    radii = scale * rng.uniform(2, 7) * np.array([rng.uniform(1, 2), 1])
    within = np.exp(-np.square(np.square(from_spot / radii).sum(2, keepdims=True)))
    angle, length = rng.uniform(0, 2 * np.pi), scale * np.exp(rng.uniform(0, 1.8))
    return within * length * np.array([np.cos(angle), np.sin(angle)])
