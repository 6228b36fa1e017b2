"""LPIPS itself as a loss."""

from typing import Literal

from torch import Tensor, nn

from srgan.metrics.lpips import Lpips
from srgan.training.losses.base import Loss, Term


class LpipsLoss(Loss):
    type: Literal["LPIPSLoss"]

    def build(self, scale: int) -> Term:
        return _MeanLpips()


class _MeanLpips(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lpips = Lpips()

    def forward(self, inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.lpips(outputs, targets).float().mean()
