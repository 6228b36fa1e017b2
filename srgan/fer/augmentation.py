"""Random changes of framing and light that leave an expression as it is, a batch at a time."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from srgan.fer.options import Augmentation
from srgan.process.devices import send

_DRAWS = 12


def augment(images: Tensor, options: Augmentation, rng: np.random.Generator) -> Tensor:
    # All at once, since each copy to a GPU could wait for it.
    draws = iter(send(torch.from_numpy(rng.random((_DRAWS, len(images)))).float(), images.device))

    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * next(draws)

    angle, zoom = uniform(-options.rotation, options.rotation).deg2rad(), uniform(*options.zoom)
    mirror = torch.where(uniform(0, 1) < 0.5 * options.use_hflip, -1, 1)
    cos, sin = angle.cos() / zoom, angle.sin() / zoom
    across, down = (2 * uniform(-options.shift, options.shift) for _ in range(2))
    matrix = torch.stack([mirror * cos, -sin, across, mirror * sin, cos, down], 1).view(-1, 2, 3)
    grid = F.affine_grid(matrix, list(images.shape), align_corners=False)
    images = F.grid_sample(images, grid, "bicubic", "border", align_corners=False)

    def each(low: float, high: float) -> Tensor:
        return uniform(low, high).view(-1, 1, 1, 1)

    mean, reach = images.mean((1, 2, 3), keepdim=True), options.lighting
    images = (images - mean) * each(1 - reach, 1 + reach) + mean * each(1 - reach, 1 + reach)
    places = torch.linspace(0, 1, images.shape[2], device=images.device)
    rows, columns = ((places - each(0, 1)).abs() < each(0.1, 0.25) for _ in range(2))
    erased = rows.mT & columns & (each(0, 1) < options.erase_prob)
    return torch.where(erased, mean, images).clamp(0, 1)
