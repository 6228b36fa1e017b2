"""A new degradation: the dark bands that mains lighting leaves on a rolling shutter."""

import numpy as np


def banding(image: np.ndarray, rng: np.random.Generator, depth: float = 0.1) -> np.ndarray:
    """Take all randomness from `rng`, so that runs repeat and resume exactly."""
    phase = np.arange(len(image)) / rng.uniform(1, 4) + rng.uniform(0, 2 * np.pi)
    return image * (1 - depth * np.sin(phase) ** 2)[:, None, None]
