"""Learning from another model's outputs (Hinton and others 2015)."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.errors import SrganError
from srgan.training.losses.base import Loss, Term
from srgan.training.losses.pixel import PixelDistance
from srgan.training.vgg_passes import VggPasses
from srgan.upscaling.channels import through_network
from srgan.weights.generators import load_generator


class DistillationLoss(Loss):
    type: Literal["DistillationLoss"]
    model: str
    """The teacher: anything that `--model` takes. Its output is resized if its scale differs."""
    distance: PixelDistance = PixelDistance()

    def build(self, vgg: VggPasses) -> Term:
        return _FromTeacher(self)


class _FromTeacher(nn.Module):
    def __init__(self, options: DistillationLoss) -> None:
        super().__init__()
        self.distance, self.teacher = options.distance, load_generator(options.model)
        if self.teacher.spec.aligned_side:
            raise SrganError(
                f"{options.model}: takes whole aligned faces, not patches. Restore a folder with"
                " it, and train on that as dataroot_gt."
            )

    def forward(self, inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
        with torch.no_grad():
            taught = through_network(self.teacher, inputs, self.teacher.spec.channels).float()
            if taught.shape != outputs.shape:
                taught = F.interpolate(taught, outputs.shape[2:], mode="bicubic", antialias=True)
        return self.distance.between(outputs, taught.clamp(0, 1))
