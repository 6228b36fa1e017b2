"""A loss through a frozen classifier, which tunes an upscaler for it."""

from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from srgan.errors import SrganError
from srgan.schema import Section, Share
from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses

_SETTINGS = {"labels", "size", "channels", "mean", "std"}


class TaskClassifier(Section):
    classifier: str = "fer-small"
    """A file or run folder of `srgan fer train`, or `FILE.py:NAME`. ONNX has no gradients."""
    label_share: Share = 0
    """How far the aim is each face's label, which is its folder's name. The rest of the aim is
    what the classifier says of the sharp face, which needs no labels."""
    labels: tuple[str, ...] | None = None
    """For `FILE.py:NAME`: its classes, in the order of its outputs."""
    size: PositiveInt | None = None
    """For `FILE.py:NAME`: the side of its input, if the model does not state it."""
    channels: Literal[1, 3] | None = None
    """Likewise."""
    mean: float | tuple[float, ...] | None = None
    """For `FILE.py:NAME`: taken from pixels in [0, 1],"""
    std: float | tuple[float, ...] | None = None
    """which are then divided by this."""


class ClassifierLoss(TaskClassifier, Loss):
    type: Literal["ClassifierLoss"]

    @property
    def takes_labels(self) -> bool:
        return self.label_share > 0

    def build(self, vgg: VggPasses) -> Term:
        return _ThroughClassifier(self)


class _ThroughClassifier(nn.Module):
    def __init__(self, options: ClassifierLoss) -> None:
        super().__init__()
        from srgan.classifiers.files import load_classifier

        settings = options.model_dump(include=_SETTINGS, exclude_none=True)
        self.options, self.classifier = options, load_classifier(options.classifier, **settings)
        self.labels = self.classifier.labels
        if not self.labels:
            raise SrganError(f"{options.classifier}: give its labels, in the order of its outputs.")
        self.classifier.eval().requires_grad_(False)
        self.classifier.mirror = False  # Half the patches are mirrored already.
        self._check_gradients()

    def forward(
        self, inputs: Tensor, outputs: Tensor, targets: Tensor, labels: Tensor | None = None
    ) -> Tensor:
        aim = self.classifier.probabilities(targets)
        if labels is not None:
            aim = aim.lerp(F.one_hot(labels, len(self.labels)).to(aim), self.options.label_share)
        logits = self.classifier.logits(outputs.clamp(0, 1))
        return F.kl_div(logits.log_softmax(1), aim, reduction="batchmean")

    def _check_gradients(self) -> None:
        faces = torch.full((2, 3, 48, 48), 0.5)
        self.classifier.probabilities(faces)  # It names any other fault.
        try:
            has_gradients = self.classifier.logits(faces.requires_grad_()).requires_grad
        except RuntimeError:  # As when it takes its input to NumPy.
            has_gradients = False
        if not has_gradients:
            raise SrganError(
                f"{self.options.classifier}: gives no gradients to tune by. Give a PyTorch model"
                " without preprocessing, as FILE.py:NAME or from `srgan fer train`."
            )
