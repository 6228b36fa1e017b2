"""Takes grey and transparent images through a network that knows only opaque colour."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from srgan.media.tensors import to_grey


def through_network(network: Callable[[Tensor], Tensor], images: Tensor, channels: int) -> Tensor:
    """`images` have one to four channels; `network` takes `channels`, which is 1 or 3."""
    if images.shape[1] in (2, 4):
        colour, alpha = images[:, :-1], images[:, -1:]
        large = through_network(network, _fill_invisible(colour, alpha), channels)
        # Bilinear never overshoots, so what was wholly clear or wholly solid stays so.
        return torch.cat([large, F.interpolate(alpha, large.shape[2:], mode="bilinear")], 1)
    if channels == 1:
        return network(images.flatten(0, 1)[:, None]).unflatten(0, images.shape[:2])[:, :, 0]
    if images.shape[1] == 1:
        return to_grey(network(images.expand(-1, 3, -1, -1)))
    return network(images)


def is_colourless(images: Tensor) -> Tensor:
    """For each image, whether it is grey stored as RGB."""
    if images.shape[1] < 3:
        return torch.zeros(len(images), dtype=torch.bool)
    red, green, blue = images[:, :3].unbind(1)
    return ((red == green) & (green == blue)).flatten(1).all(1).cpu()


def _fill_invisible(colour: Tensor, alpha: Tensor) -> Tensor:
    """Spread visible colours under the clear pixels, whose own would show as a fringe."""
    if alpha.all() or max(alpha.shape[2:]) == 1:
        return colour
    coarse_alpha = F.avg_pool2d(alpha, 2, ceil_mode=True)
    coarse = F.avg_pool2d(colour * alpha, 2, ceil_mode=True) / coarse_alpha.clamp(min=1e-12)
    filled = F.interpolate(_fill_invisible(coarse, coarse_alpha), alpha.shape[2:], mode="bilinear")
    return torch.where(alpha > 0, colour, filled)
