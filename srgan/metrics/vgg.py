"""VGG's convolutions, trained on ImageNet: the backbone of LPIPS, of losses and of a critic."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import safetensors
import torch
from torch import Tensor, nn

from srgan.errors import SrganError, first_line
from srgan.media.tensors import IMAGENET_MEAN, IMAGENET_STD, normalise
from srgan.weights.checkpoints import read_checkpoint
from srgan.weights.downloads import VGG16, VGG19, fetch

VggType = Literal["vgg16", "vgg19"]


def vgg_layers(kind: VggType) -> list[str]:
    """The name of each module of `features`, in order."""
    names = []
    for stage, convs in enumerate((2, 2, *[3 if kind == "vgg16" else 4] * 3), 1):
        for number in range(1, convs + 1):
            names += [f"conv{stage}_{number}", f"relu{stage}_{number}"]
        names.append(f"pool{stage}")
    return names


@cache
def vgg_weights(kind: VggType = "vgg16", file: Path | None = None) -> dict[str, Tensor]:
    path = file.expanduser() if file else fetch(VGG16 if kind == "vgg16" else VGG19)
    if path.suffix == ".safetensors":
        # Read in part: nine tenths of it are a head that is not used.
        with safetensors.safe_open(path, "pt") as opened:
            names = [name for name in opened.keys() if name.startswith("features.")]  # noqa: SIM118
            tensors = {name: opened.get_tensor(name).clone() for name in names}
    else:
        tensors = read_checkpoint(path)
    prefix = "features."
    return {name[len(prefix) :]: tensors[name] for name in tensors if name.startswith(prefix)}


def vgg_features(kind: VggType = "vgg16", file: Path | None = None) -> nn.Sequential:
    import timm

    with torch.device("meta"):
        features = timm.create_model(kind).features
    assert isinstance(features, nn.Sequential)
    try:
        features.load_state_dict(vgg_weights(kind, file), assign=True)
    except RuntimeError as error:
        raise SrganError(
            f"{file}: not the weights of {kind} ({first_line(error)}). Use torchvision's file."
        ) from error
    for layer in features.modules():
        if isinstance(layer, nn.ReLU):
            layer.inplace = False  # Someone may want the convolution before it.
    return features.requires_grad_(False).to(memory_format=torch.channels_last)


def vgg_input(images: Tensor) -> Tensor:
    normalised = normalise(images, IMAGENET_MEAN, IMAGENET_STD)
    return normalised.contiguous(memory_format=torch.channels_last)


def vgg_taps(layers: nn.Sequential, images: Tensor, names: Sequence[str]) -> list[Tensor]:
    """The named activations of VGG-16, of which no others are kept."""
    taps: list[Tensor] = []
    features = vgg_input(images)
    for name, layer in zip(vgg_layers("vgg16"), layers.children(), strict=True):
        if len(taps) < len(names):
            features = layer(features)
            taps += [features] if name in names else []
    return taps


def unit_rows(features: Tensor) -> Tensor:
    """As (images, places, channels), which channels-last memory is already, each at unit length."""
    rows = features.movedim(1, -1).flatten(1, 2)
    return rows * ((rows * rows).sum(2, keepdim=True) + 1e-12).rsqrt()
