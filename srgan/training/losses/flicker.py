"""How much the error changes from one frame of a clip to the next."""

from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor

from srgan.media.tensors import to_grey
from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses

_FLOOR = 1e-5  # A flicker of under one level of 255 is not worth any more.


class FlickerLoss(Loss):
    """In dB, like `PSNRLoss`. It is of the error, so lagging behind a change costs too."""

    type: Literal["FlickerLoss"]
    frames: Annotated[int, Field(ge=2)]
    """As `datasets:train:frames`."""

    def build(self, vgg: VggPasses) -> Term:
        return self._flicker

    def _flicker(self, inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
        changes = to_grey(outputs - targets).unflatten(0, (-1, self.frames)).diff(dim=1)
        return 10 * (changes.square().flatten(1).mean(1) + _FLOOR).log10().mean()
