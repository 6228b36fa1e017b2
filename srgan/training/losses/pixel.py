"""Distances between pixels."""

from typing import Literal

import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor

from srgan.media.tensors import to_grey
from srgan.schema import Share, TypedSection
from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses

# The error of a 40 dB patch. Without a floor, plain patches would take all of the gradient.
_ERROR_FLOOR = 1e-4


class PixelDistance(TypedSection):
    only_for = {
        "luma_share": ("PSNRLoss",),
        "reduction": ("L1Loss", "MSELoss", "CharbonnierLoss"),
        "eps": ("CharbonnierLoss",),
    }

    type: Literal["PSNRLoss", "L1Loss", "MSELoss", "CharbonnierLoss"] = "PSNRLoss"
    """Minus each patch's PSNR, so that clean patches count as much as noisy ones.
    Or `L1Loss`, `MSELoss` or `CharbonnierLoss`."""
    luma_share: Share = 0.7
    """`PSNRLoss`: share of the error that is measured on luma; the rest is on RGB."""
    reduction: Literal["mean", "sum"] = "mean"
    """Of the others: or `sum`."""
    eps: PositiveFloat = 1e-12
    """Of `CharbonnierLoss`."""

    def between(self, images: Tensor, targets: Tensor) -> Tensor:
        if self.type == "L1Loss":
            return F.l1_loss(images, targets, reduction=self.reduction)
        if self.type == "MSELoss":
            return F.mse_loss(images, targets, reduction=self.reduction)
        error = images - targets
        if self.type == "CharbonnierLoss":
            distances = (error.square() + self.eps).sqrt()
            return distances.mean() if self.reduction == "mean" else distances.sum()
        on_rgb, on_luma = (part.square().mean((1, 2, 3)) for part in (error, to_grey(error)))
        return 10 * (on_rgb.lerp(on_luma, self.luma_share) + _ERROR_FLOOR).log10().mean()


class PixelLoss(PixelDistance, Loss):
    def build(self, vgg: VggPasses) -> Term:
        return lambda inputs, outputs, targets: self.between(outputs, targets)
