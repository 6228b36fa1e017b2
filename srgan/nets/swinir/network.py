"""SwinIR (Liang and others 2021), with the parameter names of its published checkpoints."""

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.nets.spec import Network, in_fp32
from srgan.nets.swinir.block import SwinBlock
from srgan.nets.swinir.start import start_as_interpolator
from srgan.nets.swinir.windows import Layout, pad_to_windows, window_layout

if TYPE_CHECKING:
    from srgan.nets.swinir.spec import SwinIRSpec

RGB_MEAN = (0.4488, 0.4371, 0.4040)
UPSAMPLER_WIDTH = 64


def conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def upsampling_steps(scale: int) -> list[int]:
    return [3] if scale == 3 else [2] * (scale.bit_length() - 1)


def _residual_conv(spec: "SwinIRSpec") -> nn.Module:
    width, narrow = spec.embed_dim, spec.embed_dim // 4
    if spec.resi_connection == "1conv":
        return conv(width, width)
    return nn.Sequential(
        conv(width, narrow),
        nn.LeakyReLU(0.2),
        nn.Conv2d(narrow, narrow, 1),
        nn.LeakyReLU(0.2),
        conv(narrow, width),
    )


def _on_grid(layer: nn.Module, grid: Tensor) -> Tensor:
    """Convolve (batch, height, width, channels). As channels-last memory, it needs no copy."""
    return layer(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class ResidualGroup(nn.Module):
    """Blocks on plain and shifted windows in turn, then a convolution, around a skip."""

    def __init__(self, spec: "SwinIRSpec", depth: int, heads: int) -> None:
        super().__init__()
        blocks = nn.ModuleList(
            SwinBlock(spec.embed_dim, heads, spec.window_size, spec.mlp_ratio) for _ in range(depth)
        )
        self.residual_group = nn.ModuleDict({"blocks": blocks})
        self.conv = _residual_conv(spec)

    def forward(self, grid: Tensor, layout: Layout, mask: Tensor) -> Tensor:
        tokens, move, shifted = grid.flatten(1, 2), layout.rows_to_plain, True
        for block in self.residual_group["blocks"].children():
            shifted = not shifted
            tokens = block(tokens, move, mask if shifted else None)
            move = layout.plain_to_shifted.back() if shifted else layout.plain_to_shifted
        to_rows = (layout.rows_to_shifted if shifted else layout.rows_to_plain).back()
        return grid + _on_grid(self.conv, to_rows(tokens).view_as(grid))


class SwinIR(Network):
    spec: "SwinIRSpec"
    mean: Tensor

    def __init__(self, spec: "SwinIRSpec") -> None:
        super().__init__(spec)
        mean = torch.tensor(RGB_MEAN if spec.in_chans == 3 else (0.0,))
        self.register_buffer("mean", mean.view(1, -1, 1, 1), persistent=False)
        self.conv_first = conv(spec.in_chans, spec.embed_dim)
        self.patch_embed = nn.ModuleDict({"norm": nn.LayerNorm(spec.embed_dim)})
        self.layers = nn.ModuleList(
            ResidualGroup(spec, *group) for group in zip(spec.depths, spec.num_heads, strict=True)
        )
        self.norm = nn.LayerNorm(spec.embed_dim)
        self.conv_after_body = _residual_conv(spec)
        self._add_upsampler()
        self.to(memory_format=torch.channels_last)

    def _add_upsampler(self) -> None:
        spec, width = self.spec, UPSAMPLER_WIDTH
        if spec.upsampler == "pixelshuffledirect":
            to_subpixels = conv(spec.embed_dim, spec.in_chans * spec.upscale**2)
            self.upsample = nn.Sequential(to_subpixels, nn.PixelShuffle(spec.upscale))
            return
        if not spec.upsampler:
            self.conv_last = conv(spec.embed_dim, spec.in_chans)
            return
        self.conv_before_upsample = nn.Sequential(conv(spec.embed_dim, width), nn.LeakyReLU())
        if spec.upsampler == "pixelshuffle":
            self.upsample = nn.Sequential()
            for step in upsampling_steps(spec.upscale):
                self.upsample.extend([conv(width, width * step**2), nn.PixelShuffle(step)])
        else:
            for number, _ in enumerate(upsampling_steps(spec.upscale), 1):
                self.add_module(f"conv_up{number}", conv(width, width))
            self.conv_hr = conv(width, width)
        self.conv_last = conv(width, spec.in_chans)

    def start(self) -> None:
        start_as_interpolator(self, upsampling_steps(self.spec.upscale))

    def adopt(self, other: Network) -> None:
        for name, parameter in self.named_parameters():
            if name.endswith(("attn.proj.weight", "mlp.fc2.weight")):
                parameter.detach().zero_()  # A block that the other lacks passes its input on.
        super().adopt(other)

    def forward(self, image: Tensor) -> Tensor:
        spec = self.spec
        height, width = image.shape[2] * spec.upscale, image.shape[3] * spec.upscale
        centred = (pad_to_windows(image, spec.window_size) - self.mean) * spec.img_range
        shallow = in_fp32(self.conv_first, centred.contiguous(memory_format=torch.channels_last))
        result = self._reconstruct(shallow + self._deep_features(shallow), centred)
        return (result / spec.img_range + self.mean)[:, :, :height, :width]

    def _deep_features(self, shallow: Tensor) -> Tensor:
        batch, _, height, width = shallow.shape
        layout = window_layout(height, width, self.spec.window_size, shallow.device)
        mask = layout.mask.to(shallow.dtype).repeat(batch, 1, 1).unsqueeze(1)
        grid = self.patch_embed["norm"](shallow.permute(0, 2, 3, 1))
        for group in self.layers:
            grid = group(grid, layout, mask)
        return self.conv_after_body(self.norm(grid).permute(0, 3, 1, 2))

    def _reconstruct(self, features: Tensor, centred: Tensor) -> Tensor:
        if self.spec.upsampler == "pixelshuffledirect":
            return in_fp32(self.upsample, features)
        if not self.spec.upsampler:
            return centred + in_fp32(self.conv_last, features)
        features = self.conv_before_upsample(features)
        if self.spec.upsampler == "pixelshuffle":
            return in_fp32(self.conv_last, self.upsample(features))
        for number, step in enumerate(upsampling_steps(self.spec.upscale), 1):
            repeated = F.interpolate(features, scale_factor=float(step))
            features = F.leaky_relu(self.get_submodule(f"conv_up{number}")(repeated), 0.2)
        return in_fp32(self.conv_last, F.leaky_relu(self.conv_hr(features), 0.2))
