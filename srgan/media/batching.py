"""Takes a stream of images of any sizes through a function of batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from srgan.media.tensors import from_frames

_MOST_IMAGES, _MOST_PIXELS = 64, 2**22


def by_shape(function: Callable[[np.ndarray], Any], images: Sequence[np.ndarray]) -> list[Any]:
    """The result for each image, in order. Those of one shape and type go in one batch."""
    alike = defaultdict(list)
    for index, image in enumerate(images):
        alike[image.shape, image.dtype].append(index)
    results: dict[int, Any] = {}
    for indices in alike.values():
        batch = np.stack([images[index] for index in indices])
        results.update(zip(indices, function(batch), strict=True))
    return [results[index] for index in range(len(images))]


def each_of(function: Callable[[Tensor], Tensor], images: Iterable[np.ndarray]) -> Iterator[Tensor]:
    """The same for a stream of (height, width, 3) images, and a function of tensors."""

    @torch.no_grad()
    def on_batch(batch: np.ndarray) -> Tensor:
        return function(from_frames(batch)).cpu()

    waiting: list[np.ndarray] = []
    for image in images:
        waiting.append(image)
        if len(waiting) == _MOST_IMAGES or sum(each.size for each in waiting) > 3 * _MOST_PIXELS:
            yield from by_shape(on_batch, waiting)
            waiting = []
    yield from by_shape(on_batch, waiting)
