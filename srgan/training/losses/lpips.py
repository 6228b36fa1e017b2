"""LPIPS itself as a loss."""

from typing import Literal

from torch import Tensor, nn

from srgan.metrics.lpips import LAYERS, LpipsHeads
from srgan.metrics.vgg import unit_rows
from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses


class LpipsLoss(Loss):
    type: Literal["LPIPSLoss"]

    def build(self, vgg: VggPasses) -> Term:
        return _MeanLpips(vgg)


class _MeanLpips(nn.Module):
    def __init__(self, vgg: VggPasses) -> None:
        super().__init__()
        self.features, self.heads = vgg.features(LAYERS), LpipsHeads()

    def forward(self, inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
        ours, truth = (list(map(unit_rows, self.features(each))) for each in (outputs, targets))
        return self.heads(ours, truth).float().mean()
