"""Distances between VGG features, or their Gram matrices (Johnson and others 2016)."""

from pathlib import Path
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, model_validator
from torch import Tensor, nn

from srgan.media.tensors import IMAGENET_MEAN, IMAGENET_STD, normalise
from srgan.metrics.vgg import VggType, vgg_features, vgg_layers
from srgan.schema import Section
from srgan.training.losses.base import Loss, Term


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

    def build(self, scale: int) -> Term:
        return _FeatureDistance(self)


class _FeatureDistance(nn.Module):
    def __init__(self, options: PerceptualLoss) -> None:
        super().__init__()
        self.options, names = options, vgg_layers(options.vgg_type)
        self.taps = {names.index(name): weight for name, weight in options.layer_weights.items()}
        self.layers = vgg_features(options.vgg_type, options.vgg_weights)[: max(self.taps) + 1]
        self.layers.to(memory_format=torch.channels_last)
        for layer in self.layers.modules():
            if isinstance(layer, nn.ReLU):
                layer.inplace = False  # A tap may be the convolution before it.

    def forward(self, inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
        ours, truth, total = self._prepared(outputs), self._prepared(targets), outputs.new_zeros(())
        for index, layer in enumerate(self.layers.children()):
            ours, truth = layer(ours), layer(truth)
            if index in self.taps:
                is_style = self.options.type == "StyleLoss"
                error = _gram(ours) - _gram(truth) if is_style else ours - truth
                total = total + self.taps[index] * self._size(error)
        return total

    def _prepared(self, images: Tensor) -> Tensor:
        if self.options.range_norm:
            images = (images + 1) / 2
        if self.options.use_input_norm:
            images = normalise(images, IMAGENET_MEAN, IMAGENET_STD)
        return images.contiguous(memory_format=torch.channels_last)

    def _size(self, error: Tensor) -> Tensor:
        if self.options.criterion == "fro":
            return torch.linalg.vector_norm(error.float())
        return (error.abs() if self.options.criterion == "l1" else error.square()).mean()


def _gram(features: Tensor) -> Tensor:
    rows = features.flatten(2)
    return rows @ rows.mT / features[0].numel()
