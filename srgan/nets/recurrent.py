"""The compact network with a memory of earlier frames, after FRVSR (Sajjadi and others 2018)."""

from dataclasses import asdict, dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.nets.compact import CompactNet, CompactSpec, convolutions
from srgan.nets.spec import Network, Spec, Tensors

_FIRST_TRUST = 0.3  # Of a memory that holds one frame. It nears 1 as more are averaged in.
_LOST_BY_MOVING = 0.25  # Of the trust, by a move of half a pixel or more.


@dataclass(frozen=True)
class RecurrentSpec(CompactSpec):
    type: str = "RecurrentCompact"

    def build(self) -> Network:
        return RecurrentNet(self)

    @classmethod
    def detect(cls, tensors: Tensors) -> Self | None:
        return None  # Its files always describe themselves.

    def grows_from(self, other: Spec) -> bool:
        return isinstance(other, CompactSpec)

    @property
    def remembers(self) -> bool:
        return True

    @property
    def memory_channels(self) -> int:
        """A memory is on the input's grid: the last result's sub-pixels, and the trust in them."""
        return 3 * self.upscale**2 + 1

    @property
    def bytes_per_pixel(self) -> int:
        return super().bytes_per_pixel + 32 * self.memory_channels


@dataclass(frozen=True)
class _StepSpec(RecurrentSpec):
    @property
    def channels(self) -> int:
        return 3 + self.memory_channels


class RecurrentNet(Network):
    """It takes single images too, as frames with nothing before them."""

    spec: RecurrentSpec

    def __init__(self, spec: RecurrentSpec) -> None:
        super().__init__(spec)
        self.step = _Step(_StepSpec(**asdict(spec)))

    def forward(self, images: Tensor) -> Tensor:
        """For training, it also takes clips, as (clips, frames, RGB and flow, height, width)."""
        if images.ndim == 4:
            return self.picture(self.step(torch.cat([images, self.blank(images)], 1)))
        memory, results = None, []
        for frame in images.unbind(1):
            rgb, flow = frame[:, :3], frame[:, 3:]
            past = self.blank(rgb) if memory is None else self.moved(memory, flow)
            memory = self.step(torch.cat([rgb, past], 1))
            results.append(self.picture(memory))
        return torch.stack(results, 1).flatten(0, 1)

    def blank(self, images: Tensor) -> Tensor:
        return torch.zeros_like(images[:, :1]).expand(-1, self.spec.memory_channels, -1, -1)

    def picture(self, memory: Tensor) -> Tensor:
        return F.pixel_shuffle(memory[:, :-1], self.spec.upscale)

    def moved(self, memory: Tensor, flow: Tensor) -> Tensor:
        """`flow` says where each pixel was in the last frame, as an offset in x and y."""
        scale, (height, width) = self.spec.upscale, flow.shape[2:]
        with torch.autocast(flow.device.type, enabled=False):  # bf16 cannot tell pixels apart.
            # Moving a picture blurs it, and so tells the network how far to trust it.
            kept = 1 - _LOST_BY_MOVING * flow.abs().sum(1, keepdim=True).clamp(max=0.5) * 2
            flow = torch.stack([flow[:, 0] * (2 / width), flow[:, 1] * (2 / height)], 1)
            fine = _places(F.interpolate(flow, scale_factor=float(scale), mode="bilinear"))
            picture = F.grid_sample(self.picture(memory), fine, "bicubic", "border", False)
            trust = F.grid_sample(memory[:, -1:], _places(flow), "bilinear", "zeros", False)
        return torch.cat([F.pixel_unshuffle(picture, scale), trust * kept], 1)

    def start(self) -> None:
        single = CompactNet(self.spec)
        single.start()
        self.adopt(single)

    @torch.no_grad()
    def adopt(self, other: Network) -> None:
        """From a network with no memory, it starts as that one, and with its gate nearly shut."""
        if isinstance(other, RecurrentNet):
            return super().adopt(other)
        for name, theirs in other.state_dict().items():
            ours = self.step.get_parameter(name).zero_()
            ours[tuple(map(slice, theirs.shape))] = theirs
        self.step.body[-1].get_parameter("bias")[3 * self.spec.upscale**2 :] = -1


class _Step(Network):
    """From a frame and the memory that has been moved onto it, to the next memory."""

    def __init__(self, spec: _StepSpec) -> None:
        super().__init__(spec)
        self.body: nn.Sequential = convolutions(spec, spec.channels, 4 * spec.upscale**2)
        self.to(memory_format=torch.channels_last)

    def forward(self, inputs: Tensor) -> Tensor:
        cell = self.spec.upscale**2
        image, past, trust = inputs[:, :3], inputs[:, 3:-1], inputs[:, -1:]
        repeated = torch.cat(
            [image[:, colour, None] for colour in range(3) for _ in range(cell)], 1
        )
        has_past = (trust / (_FIRST_TRUST * (1 - _LOST_BY_MOVING))).clamp(max=1)
        seen = torch.cat([image, 4 * has_past * (past - repeated), trust], 1)
        found = self.body(seen.contiguous(memory_format=torch.channels_last)).float()
        fresh, gate = repeated + found[:, :-cell], has_past * found[:, -cell:].sigmoid()
        # A blend of the two cannot run away, however many frames it is fed back through.
        result = (fresh + torch.cat([gate] * 3, 1) * (past - fresh)).clamp(-0.1, 1.1)
        kept = gate.mean(1, keepdim=True) * trust
        return torch.cat([result, _FIRST_TRUST + (1 - _FIRST_TRUST) * kept], 1)


def _places(offsets: Tensor) -> Tensor:
    """Each pixel's centre and its offset, from -1 to 1 across the picture, for `grid_sample`."""
    rows, columns = (
        (2 * torch.arange(side, device=offsets.device) + 1) / side - 1 for side in offsets.shape[2:]
    )
    return torch.stack([offsets[:, 0] + columns, offsets[:, 1] + rows[:, None]], 3)
