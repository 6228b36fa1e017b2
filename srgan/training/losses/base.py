"""What every loss has: its options, a weight, a start and a ramp."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor

from srgan.schema import Section, Share
from srgan.training.balance import Weight
from srgan.training.vgg_passes import VggPasses

# From a batch's inputs, the generator's outputs and the targets to one number. If it is a module,
# it is moved to the training device.
Term = Callable[..., Tensor]
Start = Annotated[float, Field(ge=0, lt=1)]


class Loss(Section):
    """An entry of `train:losses`. A subclass adds its `type`, its own options, and `build`."""

    type: Any
    name: str | None = None
    """Its key in `metrics.jsonl`. By default its `type`."""
    weight: Weight = 1
    """In the generator's loss, or its share of the gradient, such as `40%`."""
    start: Start = 0
    """Share of the run before it joins."""
    ramp: Share = 0
    """Share of the rest over which its weight rises from zero."""

    @property
    def label(self) -> str:
        return self.name or self.type.rpartition(":")[2]

    @property
    def takes_labels(self) -> bool:
        """If so, its term has `labels`, and also gets each sample's as a place in those."""
        return False

    def build(self, vgg: VggPasses) -> Term:
        """A loss on VGG's features takes them from `vgg`."""
        raise NotImplementedError
