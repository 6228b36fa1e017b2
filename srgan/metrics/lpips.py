"""LPIPS 0.1 with the VGG-16 backbone (Zhang and others 2018)."""

from collections.abc import Callable, Sequence
from importlib.metadata import distribution

import torch
from torch import Tensor, nn

from srgan.metrics.vgg import unit_rows, vgg_features, vgg_taps

Distance = Callable[[Tensor], Tensor]
LAYERS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3", "relu5_3")
_TILE = 640  # At about 1 kB of features a pixel, larger images are scored in parts.


class LpipsHeads(nn.Module):
    """The distance between two images' `LAYERS`, as unit rows, by the authors' own weights."""

    def __init__(self) -> None:
        super().__init__()
        file = distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")
        heads = torch.load(str(file), "cpu", weights_only=True)
        self.heads = nn.ParameterList(heads[name].flatten() for name in sorted(heads))
        self.requires_grad_(False)

    def forward(self, ours: Sequence[Tensor], truth: Sequence[Tensor]) -> Tensor:
        # A head is linear, so it can weigh the channels after the mean over pixels.
        layers = zip(self.heads, ours, truth, strict=True)
        terms = [(head * (a - b).square().sum(1)).sum(1) / a.shape[1] for head, a, b in layers]
        return torch.stack(terms).sum(0)


class Lpips(nn.Module):
    """One distance for each pair of images in [0, 1], of 16 px or more. Lower is closer."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone, self.heads = vgg_features(), LpipsHeads()

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        for axis in (2, 3):
            if (count := -(-images.shape[axis] // _TILE)) > 1:
                parts = zip(
                    images.tensor_split(count, axis), targets.tensor_split(count, axis), strict=True
                )
                return torch.stack([self(*part) for part in parts]).mean(0)
        return self.against(targets)(images)

    def against(self, targets: Tensor) -> Distance:
        """The distance from these targets, whose features are then computed only once."""
        if max(targets.shape[2:]) > _TILE:
            return lambda images: self(images, targets)
        truth = self._features(targets)
        return lambda images: self.heads(self._features(images), truth)

    def _features(self, images: Tensor) -> list[Tensor]:
        images = images.to(next(self.parameters()).device)
        return [unit_rows(tap) for tap in vgg_taps(self.backbone, images, LAYERS)]
