"""Distances between VGG features, or their Gram matrices (Johnson and others 2016)."""

from pathlib import Path
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, model_validator
from torch import Tensor

from srgan.metrics.vgg import VggType, vgg_layers
from srgan.schema import Section
from srgan.training.losses.base import Loss, Term
from srgan.training.vgg_passes import VggPasses


class VggFeatures(Section):
    layer_weights: Annotated[dict[str, NonNegativeFloat], Field(min_length=1)] = {
        "relu1_2": 1,
        "relu2_2": 1,
    }
    """The layers, from `conv1_1` and `relu1_1` on."""
    criterion: Literal["l1", "l2", "fro"] = "l1"
    """Or `l2`, or `fro` for the Frobenius norm."""
    vgg_type: VggType = "vgg16"
    """Or `vgg19`."""
    vgg_weights: Path | None = None
    """A file with torchvision's layer names, in place of the download."""
    use_input_norm: bool = True
    """Normalise images as for ImageNet."""
    range_norm: bool = False
    """First map [-1, 1] to [0, 1]."""

    @model_validator(mode="after")
    def _layers_exist(self) -> Self:
        if unknown := self.layer_weights.keys() - set(vgg_layers(self.vgg_type)):
            raise ValueError(f"{self.vgg_type} has no layer {', '.join(sorted(unknown))}")
        return self


class PerceptualLoss(VggFeatures, Loss):
    type: Literal["PerceptualLoss", "StyleLoss"]

    def build(self, vgg: VggPasses) -> Term:
        return _FeatureDistance(self, vgg)


class _FeatureDistance:
    def __init__(self, options: PerceptualLoss, vgg: VggPasses) -> None:
        self.options = options
        self.features = vgg.features(
            options.layer_weights,
            options.vgg_type,
            options.vgg_weights,
            options.use_input_norm,
            options.range_norm,
        )

    def __call__(self, inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
        weights, total = self.options.layer_weights.values(), outputs.new_zeros(())
        layers = zip(weights, self.features(outputs), self.features(targets), strict=True)
        for weight, ours, truth in layers:
            error = _gram(ours) - _gram(truth) if self.options.type == "StyleLoss" else ours - truth
            total = total + weight * self._size(error)
        return total

    def _size(self, error: Tensor) -> Tensor:
        if self.options.criterion == "fro":
            return torch.linalg.vector_norm(error.float())
        return (error.abs() if self.options.criterion == "l1" else error.square()).mean()


def _gram(features: Tensor) -> Tensor:
    rows = features.flatten(2)
    return rows @ rows.mT / features[0].numel()
