"""A penalty on patterns that repeat with each input pixel."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor

from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses

_CELLS = 4  # Input pixels each way, over which texture averages out and a pattern does not.


class GridLoss(Loss):
    """Such a pattern is the texture that a sub-pixel convolution draws most easily, so a generator
    offers it to a critic first."""

    type: Literal["GridLoss"]

    def build(self, vgg: VggPasses) -> Term:
        return _repeating_error


def _repeating_error(inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
    scale = outputs.shape[3] // inputs.shape[3]
    by_place_in_cell = F.pixel_unshuffle(outputs - targets, scale)
    steady = F.avg_pool2d(by_place_in_cell, min(_CELLS, inputs.shape[3]), _CELLS // 2).unflatten(
        1, (3, -1)
    )
    return (steady - steady.mean(2, keepdim=True)).abs().mean()
