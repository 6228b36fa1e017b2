"""A new loss in one file: the output, reduced again, should look like the input.

Use it as `type: "examples/extending/loss.py:consistency"`. To make it one of srgan's own, move it
to `srgan/training/losses/`, and add `ConsistencyLoss` to `LOSSES` there.
"""

from functools import partial
from typing import Literal

import torch.nn.functional as F
from torch import Tensor

from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses


def consistency(inputs: Tensor, outputs: Tensor, targets: Tensor, side: int = 4) -> Tensor:
    """Both are pooled to `side` pixels, so that the input's noise does not count."""
    return F.l1_loss(F.adaptive_avg_pool2d(outputs, side), F.adaptive_avg_pool2d(inputs, side))


class ConsistencyLoss(Loss):
    type: Literal["ConsistencyLoss"]
    side: int = 4

    def build(self, vgg: VggPasses) -> Term:
        return partial(consistency, side=self.side)
