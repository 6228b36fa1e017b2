"""Our own classifiers on the engine that runs the upscalers, for long streams of faces."""

import copy

import torch
from torch import Tensor, nn

from srgan.classifiers.classifier import Classifier
from srgan.engines.engine import Engine
from srgan.nets.spec import Network, Spec

_MANY_PIXELS = 500_000  # About a hundred faces and their mirror images, which repay the tracing.


class _Scorer(Network):
    def __init__(self, model: nn.Module) -> None:
        super().__init__(Spec("classifier"))
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model(images)


class _OnEngine(nn.Module):
    def __init__(self, model: nn.Module, device: torch.device) -> None:
        super().__init__()
        self.net = _Scorer(model).eval()
        self.engine = Engine(self.net, device, precision="fp32", cold_start_pixels=_MANY_PIXELS)

    def forward(self, images: Tensor) -> Tensor:
        return self.engine(images)


def accelerated(classifier: Classifier) -> Classifier:
    """A fixed copy that is quicker at length, or else the classifier as it is."""
    if not classifier.can_be_traced:
        return classifier
    fixed = copy.deepcopy(classifier).eval().requires_grad_(False)
    assert isinstance(fixed.model, nn.Module)
    fixed.model, fixed.can_be_traced = _OnEngine(fixed.model, fixed.device), False
    return fixed
