"""Pictures with no face, on which a classifier learns to be unsure (Hendrycks and others 2019)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def faceless(faces: Tensor, rng: np.random.Generator) -> Tensor:
    """Made from NCHW faces, so that only the want of a face tells them apart."""
    kinds = (_shuffled, _magnified, _clouds, _blocks)
    return torch.cat([kinds[rng.integers(len(kinds))](face, rng) for face in faces.split(1)])


def _shuffled(face: Tensor, rng: np.random.Generator) -> Tensor:
    """Through a random, smooth field of places."""
    cells = int(rng.integers(3, 7))
    places = torch.from_numpy(rng.uniform(-1.2, 1.2, (1, 2, cells, cells))).to(face)
    grid = F.interpolate(places, face.shape[2:], mode="bilinear").movedim(1, 3)
    return F.grid_sample(face, grid, padding_mode="reflection", align_corners=False)


def _magnified(face: Tensor, rng: np.random.Generator) -> Tensor:
    height, width = (int(rng.integers(1, side // 4)) for side in face.shape[2:])
    top, left = rng.integers(face.shape[2] - height), rng.integers(face.shape[3] - width)
    part = face[:, :, top : top + height, left : left + width]
    return F.interpolate(part, face.shape[2:], mode="bicubic").clamp(0, 1)


def _clouds(face: Tensor, rng: np.random.Generator, mode: str = "bilinear") -> Tensor:
    """Noise at a few sizes, as in foliage, cloth and walls."""
    result = torch.full_like(face, rng.uniform(0.1, 0.9))
    for cells in np.exp(rng.uniform(0.7, np.log(face.shape[2]), (3, 2))).astype(int):
        noise = torch.from_numpy(rng.normal(0, rng.uniform(0, 0.2), (1, 1, *cells))).to(face)
        result += F.interpolate(noise, face.shape[2:], mode=mode)
    return result.clamp(0, 1)


def _blocks(face: Tensor, rng: np.random.Generator) -> Tensor:
    """Straight edges, as in rooms and text."""
    return _clouds(face, rng, "nearest")
