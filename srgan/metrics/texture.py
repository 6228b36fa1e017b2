"""How like photos a set of images looks: a Fréchet distance between patches (Heusel and others
2017), as the second stage of ResNet-50 sees them. No loss may train on that network."""

import logging
from dataclasses import dataclass
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from srgan.errors import SrganError
from srgan.media.tensors import IMAGENET_MEAN, IMAGENET_STD, normalise, quantise
from srgan.weights.downloads import RESNET50, fetch

_STAGES = ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2")
_TILE = 1024  # Larger images are seen in parts.

log = logging.getLogger(__name__)


@dataclass
class Patches:
    """The moments of some patches' features. Adding gives those of them all."""

    count: int
    total: Tensor
    products: Tensor

    def __add__(self, other: Self) -> "Patches":
        return Patches(
            self.count + other.count, self.total + other.total, self.products + other.products
        )

    def distance(self, other: Self) -> float:
        (our_mean, ours), (their_mean, theirs) = self._gaussian(), other._gaussian()
        # The trace of the root of the covariances' product, by symmetric matrices alone.
        values, vectors = torch.linalg.eigh(ours)
        root = vectors * values.clamp(min=0).sqrt()
        shared = torch.linalg.eigvalsh(root.T @ theirs @ root).clamp(min=0).sqrt().sum()
        spread = ours.trace() + theirs.trace() - 2 * shared
        return max(0, float((our_mean - their_mean).square().sum() + spread))

    def _gaussian(self) -> tuple[Tensor, Tensor]:
        mean = self.total / self.count
        return mean, (self.products - self.total.outer(mean)) / max(self.count - 1, 1)


class Texture:
    def __init__(self, device: torch.device) -> None:
        import timm

        weights, self.device = safetensors.torch.load_file(fetch(RESNET50)), device
        with torch.device("meta"):
            net = timm.create_model("resnet50")
        net.load_state_dict(weights, assign=True)
        self.layers = nn.Sequential(*map(net.get_submodule, _STAGES)).eval().to(device)

    @classmethod
    def if_available(cls, device: torch.device) -> Self | None:
        """A machine that has only the weights of LPIPS still gets its other scores."""
        try:
            return cls(device)
        except SrganError as error:
            log.warning("Texture is not measured: %s", error)
            return None

    @torch.no_grad()
    def __call__(self, image: Tensor) -> Patches:
        for axis in (2, 3):
            if image.shape[axis] > _TILE:
                first, second = image.chunk(2, axis)
                return self(first) + self(second)
        inputs = normalise(quantise(image.to(self.device)), IMAGENET_MEAN, IMAGENET_STD)
        features = self.layers(inputs.contiguous(memory_format=torch.channels_last))
        rows = features.movedim(1, -1).flatten(0, 2).cpu().double()
        return Patches(len(rows), rows.sum(0), rows.T @ rows)


class PatchSets(dict[Any, Patches]):
    """Running sums, each under a key."""

    def add(self, key: object, patches: Patches) -> None:
        self[key] = self[key] + patches if key in self else patches
