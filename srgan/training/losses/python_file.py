"""A user's own loss, as `FILE.py:NAME`."""

from typing import Any

from pydantic import ConfigDict
from torch import Tensor, nn

from srgan.errors import SrganError
from srgan.process.user_code import configured
from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses


class PythonLoss(Loss):
    """`NAME` is a function of inputs, outputs and targets, or its class. It gets other keys."""

    model_config = ConfigDict(extra="allow")

    def build(self, vgg: VggPasses) -> Term:
        return _Checked(self.type, configured(self.type, self.model_extra or {}))


class _Checked(nn.Module):
    def __init__(self, name: str, term: Any) -> None:
        super().__init__()
        self.name, self.term = name, term

    def forward(self, inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
        value = self.term(inputs, outputs, targets)
        if not (isinstance(value, Tensor) and value.requires_grad):
            raise SrganError(f"{self.name}: must return a tensor that depends on the outputs.")
        return value.mean()
