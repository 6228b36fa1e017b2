"""The one descriptor of a network: all that the rest of the project asks about an architecture."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

Tensors = dict[str, Tensor]
MAX_SCALE = 16


@dataclass(frozen=True)
class Spec:
    """A subclass's fields are its keys under `network_g`, and are saved with its weights.

    It needs a `type` and `build`; the rest has safe defaults. These are plain dataclasses, which
    pydantic checks when they come from an options file, so that upscaling need not import it.
    """

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    type: str
    upscale: int = 2

    def __post_init__(self) -> None:
        self.check_range(upscale=MAX_SCALE)

    def check_range(self, **limits: float) -> None:
        for name, limit in limits.items():
            if not 0 < getattr(self, name) <= limit:
                raise ValueError(f"{name} must be above zero and at most {limit}")

    def build(self) -> "Network":
        raise NotImplementedError

    @classmethod
    def detect(cls, tensors: Tensors) -> Self | None:
        """The spec of weights that came with no description, if they are of this architecture."""
        return None

    def derived_buffers(self) -> Tensors:
        """What we compute, and other programs expect to read from a checkpoint."""
        return {}

    def grows_from(self, other: "Spec") -> bool:
        """Whether its network can `adopt` the weights of that one."""
        return type(other) is type(self) and other.type == self.type

    @property
    def remembers(self) -> bool:
        """Whether it uses the earlier frames of a video."""
        return False

    @property
    def channels(self) -> int:
        """3 for RGB, or 1 for grey."""
        return 3

    @property
    def tile_grid(self) -> int:
        """Tiles start at multiples of this, so that each sees the windows of the whole image."""
        return 8

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """The largest height and width that it takes, if there is such a limit."""
        return None

    @property
    def aligned_side(self) -> int | None:
        """For a model that takes nothing but aligned faces: their side."""
        return None

    @property
    def bytes_per_pixel(self) -> int:
        """Peak memory of inference for each input pixel. Tiling goes by it."""
        return 4000 + 1000 * self.upscale**2

    @property
    def flops_per_pixel(self) -> float:
        """The choice of engine goes by it."""
        return 1e6

    @property
    def traces_any_size(self) -> bool:
        """Whether one traced graph is right for every size. Else each size's is checked."""
        return False

    @property
    def takes_bf16(self) -> bool:
        return True

    @property
    def compiling_pays_on_cpu(self) -> bool:
        return False


class Network(nn.Module):
    """Takes (batch, channels, height, width) images in [0, 1], of any size."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec

    def start(self) -> None:
        """Set the weights that training from nothing begins with."""

    def adopt(self, other: "Network") -> None:
        """Take what fits of another network of this architecture, of another scale or depth."""
        state = self.state_dict()
        for key, value in other.state_dict().items():
            if key in state and value.shape == state[key].shape:
                state[key] = value
            elif key in state and len(value) == 3 * other.spec.upscale**2:
                state[key] = _resampled(value, other.spec.upscale, self.spec.upscale)
        self.load_state_dict(state)


def in_fp32(layer: nn.Module, values: Tensor) -> Tensor:
    """For a layer that reads or writes pixels, even under autocast. bf16 has too few levels."""
    if values.is_meta:  # It has no autocast.
        return layer(values)
    with torch.autocast(values.device.type, enabled=False):
        return layer(values.float())


def _resampled(values: Tensor, old_scale: int, new_scale: int) -> Tensor:
    """Turn the weight or bias of a sub-pixel convolution into that of another scale."""
    grid = values.reshape(-1, old_scale, old_scale, values[0].numel()).permute(0, 3, 1, 2)
    grid = nn.functional.interpolate(grid, size=(new_scale, new_scale), mode="bilinear")
    return grid.permute(0, 2, 3, 1).reshape(-1, *values.shape[1:])
