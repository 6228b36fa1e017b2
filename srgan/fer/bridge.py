"""Any upscaler before any classifier: as a module, or as a transform."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from srgan.classifiers.classifier import Classifier
from srgan.classifiers.files import DEFAULT_CLASSIFIER, load_classifier
from srgan.media.tensors import check_range, to_grey, to_unit
from srgan.upscaling.upscaler import Upscaler

DEFAULT_MODEL = "face-x2"
TUNED_MODEL = "face-x2-fer"  # For the bundled classifier. It would mislead another.
AUTO = "auto"
# Reducing a face this many times the classifier's size removes its noise at no cost.
AMPLE = 4

Model = Upscaler | str | Path


def default_model_for(classifier: object) -> str:
    return TUNED_MODEL if classifier == DEFAULT_CLASSIFIER else DEFAULT_MODEL


def as_upscaler(model: Model, device: str = "auto") -> Upscaler:
    return model if isinstance(model, Upscaler) else Upscaler.load(model, device=device)


class Enhance:
    """A torchvision-style transform: a PIL image, array or tensor in, and the same kind out.

    A model that is named runs on the CPU, since a loader's forked workers cannot use a GPU.
    """

    def __init__(self, upscaler: Model = DEFAULT_MODEL) -> None:
        self.upscaler = as_upscaler(upscaler, "cpu")

    def __call__(self, image: Any) -> Any:
        return self.upscaler(image)


class Bridge(nn.Module):
    """Grey or RGB batches of faces in, and the classifier's scores out.

    `settings` are those of `Classifier`. The upscaler is fixed; the classifier can be trained.
    """

    def __init__(
        self,
        upscaler: Model | None = AUTO,
        classifier: Classifier | Callable[[Tensor], Any] | str | Path = DEFAULT_CLASSIFIER,
        **settings: Any,
    ) -> None:
        super().__init__()
        if upscaler == AUTO:
            upscaler = default_model_for(classifier)
        if isinstance(classifier, str | Path):
            classifier = load_classifier(classifier, **settings)
        elif not isinstance(classifier, Classifier):
            classifier = Classifier(classifier, **settings)
        self.classifier: Classifier = classifier
        self.upscaler = None if upscaler is None else as_upscaler(upscaler)
        self.training = classifier.training

    @property
    def labels(self) -> list[str]:
        return self.classifier.labels

    def enhanced(self, images: Tensor) -> Tensor:
        size = self.classifier.size
        if self.upscaler is None or (size and min(images.shape[-2:]) >= AMPLE * max(size)):
            return images
        if self.upscaler.name == TUNED_MODEL and images.shape[1] == 3:
            check_range(images)
            images = to_grey(to_unit(images))  # It was tuned on grey faces alone.
        return self.upscaler(images)

    def forward(self, images: Tensor) -> Tensor:
        return self.classifier(self.enhanced(images))

    def probabilities(self, images: Tensor) -> Tensor:
        """One for each of `labels`."""
        return self.classifier.probabilities(self.enhanced(images))
