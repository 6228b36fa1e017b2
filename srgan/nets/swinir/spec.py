"""What a SwinIR is made of, under BasicSR's key names, and how to tell that from its weights."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal, Self

import torch

from srgan.nets.spec import Network, Spec, Tensors
from srgan.nets.swinir.network import UPSAMPLER_WIDTH, SwinIR
from srgan.nets.swinir.windows import relative_position_index, window_layout

_BLOCK = "layers.{}.residual_group.blocks.{}"
_BIAS_TABLE = _BLOCK + ".attn.relative_position_bias_table"
_MOST_BLOCKS = 256


@dataclass(frozen=True)
class SwinIRSpec(Spec):
    """The defaults are its lightweight variant."""

    type: str = "SwinIR"
    in_chans: int = 3
    img_size: int = 64  # Any size runs; this only shapes the masks that other loaders expect.
    window_size: int = 8
    img_range: float = 1.0
    depths: tuple[int, ...] = (6, 6, 6, 6)
    embed_dim: int = 60
    num_heads: tuple[int, ...] = (6, 6, 6, 6)
    mlp_ratio: float = 2.0
    upsampler: Literal["pixelshuffledirect", "pixelshuffle", "nearest+conv", ""] = (
        "pixelshuffledirect"
    )
    resi_connection: Literal["1conv", "3conv"] = "1conv"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_range(
            window_size=32, img_range=65535, mlp_ratio=16, img_size=512, embed_dim=1024
        )
        if not self.depths or min(*self.depths, *self.num_heads, 1) <= 0:
            raise ValueError("every size must be above zero")
        if sum(self.depths) > _MOST_BLOCKS:
            raise ValueError(f"depths must add up to at most {_MOST_BLOCKS}")
        if self.in_chans not in (1, 3) or self.embed_dim < 8:
            raise ValueError("in_chans must be 1 or 3, and embed_dim at least 8")
        if len(self.depths) != len(self.num_heads):
            raise ValueError(
                f"depths {self.depths} and num_heads {self.num_heads} differ in length"
            )
        if any(self.embed_dim % heads for heads in self.num_heads):
            raise ValueError(
                f"embed_dim {self.embed_dim} must divide by num_heads {self.num_heads}"
            )
        if self.upsampler != "pixelshuffledirect" and self.upscale not in (
            (2, 3, 4, 8) if self.upsampler else (1,)
        ):
            raise ValueError(f"upsampler '{self.upsampler}' cannot enlarge by {self.upscale}")

    def build(self) -> Network:
        return SwinIR(self)

    @classmethod
    def detect(cls, tensors: Tensors) -> Self | None:
        if _BIAS_TABLE.format(0, 0) not in tensors:
            return None
        width, channels = tensors["conv_first.weight"].shape[:2]
        groups = range(_count(tensors, r"layers\.(\d+)\."))
        tables = [tensors[_BIAS_TABLE.format(group, 0)] for group in groups]
        window = (math.isqrt(len(tables[0])) + 1) // 2
        mask = tensors.get(f"{_BLOCK.format(0, 1)}.attn_mask")
        upsampler, upscale = _detect_upsampler(tensors, channels)
        return cls(
            upscale=upscale,
            in_chans=channels,
            img_size=64 if mask is None else math.isqrt(len(mask)) * window,
            window_size=window,
            # No tensor records the range. Only the published JPEG models use 255, and only they
            # have a window of 7.
            img_range=255.0 if window == 7 and not upsampler else 1.0,
            depths=tuple(
                _count(tensors, rf"layers\.{n}\.residual_group\.blocks\.(\d+)") for n in groups
            ),
            embed_dim=width,
            num_heads=tuple(table.shape[1] for table in tables),
            mlp_ratio=len(tensors[f"{_BLOCK.format(0, 0)}.mlp.fc1.weight"]) / width,
            upsampler=upsampler,
            resi_connection="1conv" if "conv_after_body.weight" in tensors else "3conv",
        )

    def derived_buffers(self) -> Tensors:
        window, tensors = self.window_size, {}
        side = max(2, self.img_size // window) * window
        index = relative_position_index(window)
        mask = window_layout(side, side, window, torch.device("cpu")).mask
        for group, depth in enumerate(self.depths):
            for block in range(depth):
                tensors[f"{_BLOCK.format(group, block)}.attn.relative_position_index"] = index
                if block % 2:
                    tensors[f"{_BLOCK.format(group, block)}.attn_mask"] = mask
        return tensors

    @property
    def channels(self) -> int:
        return self.in_chans

    @property
    def tile_grid(self) -> int:
        return self.window_size

    @property
    def bytes_per_pixel(self) -> int:
        """Rounded up from OpenVINO's, which is above PyTorch's."""
        body = 10 * self.embed_dim + 3 * self.window_size**2
        is_wide = self.upsampler in ("pixelshuffle", "nearest+conv")
        return 9 * (body + 3 * self.upscale**2 * (4 + (UPSAMPLER_WIDTH if is_wide else 0)))

    @property
    def flops_per_pixel(self) -> float:
        """Two for each multiply-add of the body, which is nearly all of the work at x2."""
        width = self.embed_dim
        block = (4 + 2 * self.mlp_ratio) * width**2 + 2 * self.window_size**2 * width
        conv = 9 * width**2 if self.resi_connection == "1conv" else 4.5 * width**2
        return 2 * (sum(self.depths) * block + (len(self.depths) + 1) * conv)

    @property
    def traces_any_size(self) -> bool:
        return True


def _count(tensors: Tensors, pattern: str) -> int:
    return len({match[1] for name in tensors if (match := re.match(pattern, name))})


def _detect_upsampler(tensors: Tensors, channels: int) -> tuple[Any, int]:
    convs = [
        value for name, value in tensors.items() if re.fullmatch(r"upsample\.\d+\.weight", name)
    ]
    if "conv_up1.weight" in tensors:
        return "nearest+conv", 2 ** _count(tensors, r"conv_up(\d)")
    if "conv_before_upsample.0.weight" in tensors:
        return "pixelshuffle", math.prod(math.isqrt(len(conv) // conv.shape[1]) for conv in convs)
    if convs:
        return "pixelshuffledirect", math.isqrt(len(convs[0]) // channels)
    return "", 1
