"""Expression classifiers. Each maps normalised images to a score for each class."""

import itertools
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from srgan.errors import SrganError, first_line
from srgan.media.tensors import IMAGENET_MEAN, IMAGENET_STD
from srgan.weights.downloads import without_hub_telemetry

Step = Literal["equalise", "adaptive_equalise", "blur", "sharpen"]
Normalisation = list[list[float]]  # The mean, and the standard deviation.
FORMAT_1_NORMALISATION = [list(IMAGENET_MEAN), list(IMAGENET_STD)]
_SMALLEST_SIZE = {"AlexNet": 63}


@dataclass(frozen=True)
class ClassifierSpec:
    """What a classifier is, and how it sees a face. Options and weights files hold it."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    type: str = "SmallResNet"
    size: int = 48
    width: int = 32  # The channels of a SmallResNet's first layer.
    members: int = 1  # Networks of this kind, whose scores are averaged.
    colour: bool = False
    preprocessing: tuple[Step, ...] = ()
    mirror: bool = True  # At prediction, average with the scores of the mirror image.

    def __post_init__(self) -> None:
        if not (least := _SMALLEST_SIZE.get(self.type, 32)) <= self.size <= 1024:
            raise ValueError(f"size must be from {least} to 1024 for {self.type}")
        if not 1 <= self.width <= 128:
            raise ValueError("width must be from 1 to 128")
        if not 1 <= self.members <= 16:
            raise ValueError("members must be from 1 to 16")

    @property
    def channels(self) -> int:
        """The other networks were made for colour, and see grey as three equal channels."""
        return 1 if self.type == "SmallResNet" and not self.colour else 3


class Ensemble(nn.ModuleList):
    """Networks that were trained apart err on different faces, so their mean errs less."""

    def forward(self, images: Tensor) -> Tensor:
        return torch.stack([member(images) for member in self]).mean(0)


def members_of(net: nn.Module) -> list[nn.Module]:
    return list(net) if isinstance(net, Ensemble) else [net]


def build_network(spec: ClassifierSpec, classes: int, pretrained: bool = False) -> nn.Module:
    members = [_one_network(spec, classes, pretrained) for _ in range(spec.members)]
    return Ensemble(members) if len(members) > 1 else members[0]


def _one_network(spec: ClassifierSpec, classes: int, pretrained: bool) -> nn.Module:
    if pretrained and spec.type in ("SmallResNet", "SegVGG19", "VGG19", "AlexNet", "GoogLeNet"):
        raise SrganError(f"{spec.type} has no pretrained weights. Name a timm model.")
    match spec.type:
        case "SmallResNet":
            return small_resnet(spec.channels, spec.width, classes)
        case "SegVGG19" | "VGG19":
            return vgg19(classes, masked_stages=(1, 2, 3, 5) if spec.type == "SegVGG19" else ())
        case "AlexNet":
            from torchvision.models import AlexNet

            return AlexNet(classes)
        case "GoogLeNet":
            from torchvision.models import GoogLeNet

            return GoogLeNet(classes, aux_logits=False, init_weights=False)
    return _from_timm(
        "resnet18" if spec.type == "ResNet" else spec.type, spec.size, classes, pretrained
    )


def normalisation(net: nn.Module) -> Normalisation:
    """What a timm model was published with. Many transformers want 0.5, and not ImageNet's."""
    config = getattr(members_of(net)[0], "pretrained_cfg", {})
    return [list(config.get("mean", IMAGENET_MEAN)), list(config.get("std", IMAGENET_STD))]


def _from_timm(name: str, size: int, classes: int, pretrained: bool) -> nn.Module:
    import timm

    # A weights file gives this name, and must not make timm fetch or open anything else.
    if ":" in name or not timm.is_model(name):
        raise SrganError(
            f"No network {name}. Choose SmallResNet, SegVGG19, VGG19, AlexNet, GoogLeNet, ResNet,"
            " or a name from timm.list_models()."
        )
    config = timm.models.get_pretrained_cfg(name)
    sized: dict[str, Any] = {"img_size": size} if config and config.fixed_input_size else {}
    try:
        with without_hub_telemetry():
            return timm.create_model(name, pretrained, num_classes=classes, **sized)
    except SrganError:
        raise
    except Exception as error:  # The hub's client has its own types.
        raise SrganError(
            f"{name}: timm cannot provide it ({first_line(error)}). Set train:pretrained to false."
        ) from error


def _layer(inputs: int, outputs: int, pool: bool = False) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.MaxPool2d(2) if pool else nn.Identity(),  # Before the norm, which then has less to do.
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


def _head(width: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes)]


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(_layer(width, width), _layer(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class _Masked(nn.Sequential):
    """The segmentation block of Vignesh and others 2023."""

    def __init__(self, width: int) -> None:
        super().__init__(_Residual(width), _Residual(width), nn.Softmax(dim=1))

    def forward(self, features: Tensor) -> Tensor:
        return features * (1 + super().forward(features))


def small_resnet(channels: int, width: int, classes: int) -> nn.Module:
    """At width 32, three million parameters, which a CPU trains on 48 px faces within an hour."""
    first, second, third, last = (width * factor for factor in (1, 2, 4, 8))
    return nn.Sequential(
        *(_layer(channels, first, pool=True), _layer(first, second)),
        _layer(second, second, pool=True),
        *(_layer(second, third), _Residual(third), nn.MaxPool2d(2)),
        *(_layer(third, last), _Residual(last), nn.MaxPool2d(2)),
        _Residual(last),
        *_head(last, classes),
    )


def vgg19(classes: int, masked_stages: tuple[int, ...]) -> nn.Module:
    """With batch normalisation, and average pooling in place of the large dense layers."""
    net, widths = nn.Sequential(), itertools.pairwise((3, 64, 128, 256, 512, 512))
    for stage, (inputs, width) in enumerate(widths, 1):
        net.append(_layer(inputs, width))
        net.extend(_layer(width, width) for _ in range(1 if stage < 3 else 3))
        if stage in masked_stages:
            net.append(_Masked(width))
        net.append(nn.MaxPool2d(2))
    return net.extend(_head(512, classes))
