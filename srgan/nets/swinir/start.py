"""Starting weights that already enlarge bilinearly, so that training only learns the correction.

The image rides through the first few channels of the existing convolutions. No layer is added, and
checkpoints stay standard.
"""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from srgan.nets.swinir.network import SwinIR


@torch.no_grad()
def start_as_interpolator(net: "SwinIR", steps: list[int]) -> None:
    """`steps` are the factors by which its upsampler enlarges in turn."""
    for module in net.modules():
        if isinstance(module, nn.Conv2d | nn.Linear) and module.bias is not None:
            module.bias.zero_()
    spec = net.spec
    _convs(net.conv_after_body)[-1].weight.zero_()
    # The correction is small beside the image. At a gain of 1, every update overshoots it.
    net.norm.weight.fill_(0.1)
    colours = torch.eye(spec.in_chans)
    if not spec.upsampler:
        net.conv_last.weight.zero_()
        return
    _route(net.conv_first, colours)
    if spec.upsampler == "pixelshuffledirect":
        _route(_convs(net.upsample)[0], colours, spec.upscale)
        return
    # A leaky ReLU f of slope a keeps x in a pair of channels: f(x) - f(-x) = (1 + a) x.
    split = torch.cat([colours, -colours])
    _route(_convs(net.conv_before_upsample)[0], split)
    join = split.t() / 1.01
    if spec.upsampler == "pixelshuffle":
        for layer, step in zip(_convs(net.upsample), steps, strict=True):
            _route(layer, torch.eye(len(split)), step)
    else:
        for name in [*(f"conv_up{number + 1}" for number in range(len(steps))), "conv_hr"]:
            _route(_convs(net.get_submodule(name))[0], split @ join)
            join = split.t() / 1.2
    _route(net.conv_last, join)


def _convs(module: nn.Module) -> list[nn.Conv2d]:
    return [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]


def _route(layer: nn.Conv2d, mix: Tensor, scale: int = 1) -> None:
    """Make the first outputs `mix` of the first inputs, sampled at `scale` x `scale` sub-pixels."""
    offsets = (torch.arange(scale) + 0.5) / scale - 0.5
    taps = (1 - (offsets[:, None] - torch.tensor([-1, 0, 1])).abs()).clamp(min=0)
    filters = torch.einsum("oi,ay,bx->oabiyx", mix, taps, taps).flatten(0, 2)
    layer.weight[: len(filters)] = 0
    layer.weight[: len(filters), : mix.shape[1]] = filters
