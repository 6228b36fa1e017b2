"""One pass of VGG over a batch, for all the losses and the critic that look at its features."""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.metrics.vgg import VggType, vgg_features, vgg_input, vgg_layers

Features = Callable[[Tensor], list[Tensor]]
LARGEST_SHIFT = 7


class VggPasses:
    def __init__(self, device: torch.device | str = "cpu", bf16: bool = False) -> None:
        """With `bf16` it is for use under autocast, which then need not convert its weights."""
        self.device, self.dtype = device, torch.bfloat16 if bf16 else torch.float32
        self._networks: dict[object, list[nn.Module]] = {}
        self.begin()

    def begin(self, shift: tuple[int, int] = (0, 0)) -> None:
        """Forget the last batch. The next is seen moved down and right by `shift` pixels.

        VGG pools on a fixed grid. A generator that always meets it in one place learns to draw it.
        """
        self._shift = shift
        self._passes: dict[object, list[Tensor]] = {}

    def features(
        self,
        names: Iterable[str],
        kind: VggType = "vgg16",
        file: Path | None = None,
        input_norm: bool = True,
        range_norm: bool = False,
    ) -> Features:
        """A function from images to the activations of these layers."""
        if (kind, file) not in self._networks:
            network = vgg_features(kind, file).to(self.device, self.dtype)
            self._networks[kind, file] = list(network.children())
        layers, depths = self._networks[kind, file], [vgg_layers(kind).index(n) for n in names]

        def features(images: Tensor) -> list[Tensor]:
            # A tensor hashes by its identity, and the key keeps it alive.
            done = self._passes.setdefault((images, kind, file, input_norm, range_norm), [])
            if not done:
                images = self._shifted((images + 1) / 2 if range_norm else images)
                done.append(layers[0](vgg_input(images) if input_norm else images))
            for layer in layers[len(done) : max(depths) + 1]:
                done.append(layer(done[-1]))
            return [done[depth] for depth in depths]

        return features

    def _shifted(self, images: Tensor) -> Tensor:
        (down, right), (height, width) = self._shift, images.shape[2:]
        return F.pad(images, (right, 0, down, 0), mode="reflect")[:, :, :height, :width]
