"""`Classifier`: any expression classifier, behind the project's image convention."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.classifiers.networks import Step
from srgan.classifiers.preprocessing import preprocess
from srgan.data.labels import canonical
from srgan.errors import SrganError, first_line
from srgan.media.tensors import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    check_range,
    normalise,
    to_grey,
    to_unit,
)


class Classifier(nn.Module):
    """Takes grey or RGB batches of any size in [0, 1], and gives them to `model` as it wants them.

    `model` is a module or a function from an NCHW tensor to scores. What is not given is read from
    a timm, torchvision or ONNX model; any other gets RGB in [0, 1], at the size that it has.
    """

    def __init__(
        self,
        model: Callable[[Tensor], Any],
        labels: Sequence[str] = (),
        size: int | tuple[int, int] | None = None,
        channels: int | None = None,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        grey: bool = False,
        preprocessing: Sequence[Step] = (),
        mirror: bool = False,
    ) -> None:
        super().__init__()
        stated = _stated_input(model)
        self.model, self.labels = model, [canonical(label) for label in labels]
        if len(set(self.labels)) < len(self.labels):
            raise SrganError(f"Labels {', '.join(labels)} name a class twice. Name each once.")
        size = size or stated.get("size")
        self.size = (size, size) if isinstance(size, int) else size
        self.channels = channels or stated.get("channels", 3)
        self.mean, self.std = (
            self._per_channel(stated.get(key, default) if given is None else given)
            for key, given, default in (("mean", mean, 0), ("std", std, 1))
        )
        self.grey, self.preprocessing, self.mirror = (
            grey or self.channels == 1,
            preprocessing,
            mirror,
        )
        self.training = getattr(model, "training", False)
        self.temperature = 1.0  # By which its scores are divided, for probabilities that hold.
        self.name = type(model).__name__
        self.can_be_traced = False  # Our networks can. Another's code may not bear it.
        # Known only of our own files: the digests of the faces that it learnt from, and their set.
        self.seen: set[int] | None = None
        self.set_name: str | None = None

    def _per_channel(self, values: Any) -> list[float]:
        if np.size(values) not in (1, 3):
            raise SrganError(f"A mean or std of {values} does not fit. Give one value, or three.")
        return [float(np.mean(values))] if self.channels == 1 else np.ravel(values).tolist()

    @property
    def device(self) -> torch.device:
        return next(self.parameters(), torch.empty(0)).device

    def fitted(self, images: Tensor) -> Tensor:
        """At the model's size, grey if it sees grey, preprocessed, and still in [0, 1]."""
        if images.ndim != 4 or images.shape[1] not in (1, 3):
            raise SrganError(
                f"Shape {tuple(images.shape)} is not a batch of faces."
                " Give (batch, 1 or 3 channels, height, width)."
            )
        check_range(images)
        images = to_unit(images)
        if self.grey and images.shape[1] == 3:
            images = to_grey(images)
        if self.size and images.shape[2:] != self.size:
            images = F.interpolate(images, self.size, mode="bicubic", antialias=True).clamp(0, 1)
        return preprocess(images, self.preprocessing) if self.preprocessing else images

    def normalised(self, fitted: Tensor) -> Tensor:
        images = fitted.to(self.device).expand(-1, self.channels, -1, -1)
        return normalise(images, self.mean, self.std).contiguous()

    def scores(self, fitted: Tensor) -> Tensor:
        def once(images: Tensor) -> Tensor:
            result = self.model(self.normalised(images))
            return torch.as_tensor(getattr(result, "logits", result))

        if self.mirror and not self.training:
            return once(torch.cat([fitted, fitted.flip(3)])).unflatten(0, (2, -1)).mean(0)
        return once(fitted)

    def forward(self, images: Tensor) -> Tensor:
        """The model's own scores."""
        return self.scores(self.fitted(images))

    def logits(self, images: Tensor) -> Tensor:
        """Whether the model gives logits or probabilities."""
        scores = self(images).float()
        return (scores + 1e-12).log() if _sum_to_one(scores) else scores / self.temperature

    @torch.no_grad()
    def probabilities(self, images: Tensor) -> Tensor:
        """One for each label."""
        modes = {module: module.training for module in self.modules()}
        try:
            scores = self.eval()(images).float()
        except (RuntimeError, ValueError, AssertionError) as error:
            raise SrganError(
                f"The classifier fails on its input ({first_line(error)})."
                " Give its size and channels."
            ) from error
        finally:
            for module, mode in modes.items():
                module.training = mode
        if scores.shape != (len(images), len(self.labels)):
            raise SrganError(
                f"The classifier gives {scores[0].numel()} scores a face, for {len(self.labels)}"
                " labels. Give its labels, in the order of its outputs."
            )
        return scores if _sum_to_one(scores) else (scores / self.temperature).softmax(1)


def _sum_to_one(scores: Tensor) -> bool:
    return bool((scores >= 0).all() and ((scores.sum(1) - 1).abs() < 1e-3).all())


def _stated_input(model: Any) -> dict[str, Any]:
    stated = dict(getattr(model, "stated_input", {}))
    if config := getattr(model, "pretrained_cfg", None):  # timm's
        # Its config keeps the published size, whatever size a transformer was built at.
        built = getattr(getattr(model, "patch_embed", None), "img_size", None)
        stated = {
            "size": built or config["input_size"][1:],
            "mean": config["mean"],
            "std": config["std"],
        }
    elif type(model).__module__.startswith("torchvision."):
        stated = {"size": 224, "mean": IMAGENET_MEAN, "std": IMAGENET_STD}
    layers = model.modules() if isinstance(model, nn.Module) else ()
    first = next((layer for layer in layers if isinstance(layer, nn.Conv2d)), None)
    return stated | ({"channels": 1} if first and first.in_channels == 1 else {})
