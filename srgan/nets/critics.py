"""Critics: our two, and the two that BasicSR's option files name."""

import itertools
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class FeatureCritic(nn.Module):
    """Scores each image by its VGG-16 features and its fine detail, which `view` puts on one grid.

    A critic of pixels must first learn to see, and in a short run it only finds halos and grain.
    The features of a trained network already tell texture from blur. But pooled, they cannot tell
    texture from a weave that repeats with the input's pixels, and the detail can.
    """

    LAYERS, _CHANNELS, _LENGTH = ("relu1_2", "relu2_2", "relu3_1"), 64 + 128 + 256 + 48, 0.3
    _FAINT = 48 * (2 / 255) ** 2  # Detail of under two levels is not brought to full length.

    def __init__(self, num_feat: int = 32) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(self._CHANNELS, 3 * num_feat, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(3 * num_feat, 2 * num_feat, 3, padding=1),
            nn.LeakyReLU(0.2),
        )
        self.score = _start(self.features)

    @classmethod
    def view(cls, images: Tensor, layers: Sequence[Tensor]) -> Tensor:
        pooled = (F.avg_pool2d(each, step) for each, step in zip(layers, (4, 2, 1), strict=True))
        parts = [F.normalize(each.float(), eps=1e-6) for each in pooled]
        detail = images - F.avg_pool2d(F.pad(images, (2, 2, 2, 2), mode="reflect"), 5, 1)
        rows, columns = parts[0].shape[2:]
        cells = F.pixel_unshuffle(detail[:, :, : 4 * rows, : 4 * columns], 4)
        cells = cells * (cells.square().sum(1, keepdim=True) + cls._FAINT).rsqrt()
        parts.append(cells.contiguous(memory_format=torch.channels_last))
        return cls._LENGTH * torch.cat(parts, 1)

    def forward(self, view: Tensor) -> Tensor:
        return _over_places(self.features(view), self.score)


class PatchCritic(nn.Module):
    """Gives each image of any size one score, higher for real ones.

    It has no normalisation, since the gradient penalty needs each sample's score to depend on that
    sample alone. It strides at once, since the penalty passes through it four times.
    """

    def __init__(self, num_feat: int = 32, num_layers: int = 3) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for level in range(num_layers):
            outputs = num_feat * min(2**level, 4)
            self.features.extend([nn.Conv2d(inputs, outputs, 4, 2, padding=1), nn.LeakyReLU(0.2)])
            inputs = outputs
        self.score = _start(self.features)

    def forward(self, image: Tensor) -> Tensor:
        # It sees detail only. Colour is left to the pixel loss, so the critic cannot make it drift.
        coarse = F.interpolate(F.avg_pool2d(image, 4), size=image.shape[2:], mode="bilinear")
        features = self.features((image - coarse).contiguous(memory_format=torch.channels_last))
        return _over_places(features, self.score)


def _start(features: nn.Sequential) -> nn.Parameter:
    """Set the first weights, and give those that turn the last features into a score."""
    layers = [layer for layer in features if isinstance(layer, nn.Conv2d)]
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight, a=0.2)
        nn.init.zeros_(layer.get_parameter("bias"))
    return nn.Parameter(torch.randn(width := layers[-1].out_channels, 1, 1) / width**0.5)


def _over_places(features: Tensor, score: Tensor) -> Tensor:
    patches = (features.float() * score).sum(1).flatten(1)
    # Dividing by the root of the count keeps the gradient's norm the same at every image size.
    return patches.sum(1) / patches.shape[1] ** 0.5


class UNetCritic(nn.Module):
    """Real-ESRGAN's (Wang and others 2021): a score for each pixel, from a spectrally normed U-Net.

    Its layers have the names that BasicSR's checkpoints give them.
    """

    def __init__(self, num_feat: int = 64, skip_connection: bool = True) -> None:
        super().__init__()
        self.skip_connection = skip_connection
        widths = [3, *(num_feat * factor for factor in (1, 2, 4, 8, 4, 2, 1, 1, 1)), 1]
        for number, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
            is_outer, kernel_and_stride = number in (0, 9), (4, 2) if 1 <= number <= 3 else (3, 1)
            layer = nn.Conv2d(inputs, outputs, *kernel_and_stride, padding=1, bias=is_outer)
            self.add_module(f"conv{number}", layer if is_outer else nn.utils.spectral_norm(layer))

    def forward(self, features: Tensor) -> Tensor:
        *hidden, last = self.children()
        on_the_way_down = []
        for number, layer in enumerate(hidden):
            rises = 4 <= number <= 6
            if rises:
                features = F.interpolate(features, scale_factor=2, mode="bilinear")
            features = F.leaky_relu(layer(features), 0.2)
            if number < 3:
                on_the_way_down.append(features)
            elif rises and self.skip_connection:
                features = features + on_the_way_down.pop()
        return last(features)


class VggStyleCritic(nn.Module):
    """SRGAN's (Ledig and others 2017): a score for an image of one size, in BasicSR's names."""

    def __init__(self, num_feat: int = 64, input_size: int = 128) -> None:
        super().__init__()
        width = 3
        for level in range((input_size // 4).bit_length() - 1):  # Down to 4 x 4.
            for half, kernel_and_stride in enumerate([(3, 1), (4, 2)]):
                is_first, outputs = level + half == 0, num_feat * min(2**level, 8)
                layer = nn.Conv2d(width, outputs, *kernel_and_stride, padding=1, bias=is_first)
                self.add_module(f"conv{level}_{half}", layer)
                if not is_first:
                    self.add_module(f"bn{level}_{half}", nn.BatchNorm2d(outputs))
                self.add_module(f"relu{level}_{half}", nn.LeakyReLU(0.2))
                width = outputs
        self.flatten, self.linear1 = nn.Flatten(), nn.Linear(16 * width, 100)
        self.relu, self.linear2 = nn.LeakyReLU(0.2), nn.Linear(100, 1)

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.children():
            features = layer(features)
        return features
