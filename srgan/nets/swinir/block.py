"""One Swin transformer block, on tokens that are already in window order."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.nets.swinir.products import mix, project
from srgan.nets.swinir.windows import Move, relative_position_index

# On a CPU, inference works through the windows in runs of this many tokens, which stay in cache.
RUN_TOKENS = 4096


def _normed_parts(
    tokens: Tensor, norm: nn.LayerNorm, linear: nn.Linear, parts: int
) -> Sequence[Tensor]:
    """`linear(norm(tokens))`, in equal parts along the channels."""
    if not torch.jit.is_tracing():
        projected = project(linear, norm(tokens))
        return projected.chunk(parts, -1) if parts > 1 else [projected]
    # A traced graph works on weights only once. So the norm's gain and shift, and the split, move
    # into them, and the tokens are passed over less often.
    weight, bias = linear.weight * norm.weight, linear.bias + (linear.weight * norm.bias).sum(1)
    plain, size = F.layer_norm(tokens, norm.normalized_shape), linear.out_features // parts
    rows = [slice(part * size, (part + 1) * size) for part in range(parts)]
    return [F.linear(plain, weight[each], bias[each]) for each in rows]


def padded_attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """CUDA's fused kernels want heads in multiples of 8. Zeros change no score."""
    width = query.shape[-1]
    query, key, value = (F.pad(part, (0, -width % 8)) for part in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value, bias, scale=width**-0.5)[..., :width]


class WindowAttention(nn.Module):
    position_index: Tensor

    def __init__(self, width: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads, self.head_width, self.tokens = heads, width // heads, window * window
        self.relative_position_bias_table = nn.Parameter(torch.zeros((2 * window - 1) ** 2, heads))
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.register_buffer(
            "position_index", relative_position_index(window).flatten(), persistent=False
        )

    def position_bias(self) -> Tensor:
        bias = self.relative_position_bias_table.t().index_select(1, self.position_index)
        return bias.view(1, self.heads, self.tokens, self.tokens)

    def forward(
        self, windows: Tensor, norm: nn.LayerNorm, bias: Tensor, mask: Tensor | None
    ) -> Tensor:
        """`windows` is (windows, tokens, width) and `mask` (windows, 1, tokens, tokens)."""
        query, key, value = (
            part.reshape(-1, self.tokens, self.heads, self.head_width)
            for part in _normed_parts(windows, norm, self.qkv, parts=3)
        )
        query, value = query.transpose(1, 2), value.transpose(1, 2)
        if torch.jit.is_tracing() or (windows.device.type == "cpu" and bias.requires_grad):
            # Spelt out, other runtimes fuse it without joining bias and mask for every window.
            # And PyTorch's fused CPU kernel has no gradient for a bias.
            scores = (query * self.head_width**-0.5) @ key.permute(0, 2, 3, 1)
            scores += bias.to(query.dtype)
            mixed = mix((scores if mask is None else scores.add_(mask)).softmax(-1), value)
        else:
            bias = (bias if mask is None else bias + mask).to(query.dtype)
            needs_padding = query.device.type != "cpu" and self.head_width % 8
            attend = padded_attention if needs_padding else F.scaled_dot_product_attention
            mixed = attend(query, key.transpose(1, 2), value, bias)
        return project(
            self.proj, mixed.transpose(1, 2).reshape(-1, self.tokens, self.proj.in_features)
        )


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(width, hidden)
        self.fc2 = nn.Linear(hidden, width)

    def forward(self, tokens: Tensor, norm: nn.LayerNorm) -> Tensor:
        return project(self.fc2, F.gelu(_normed_parts(tokens, norm, self.fc1, parts=1)[0]))


class SwinBlock(nn.Module):
    def __init__(self, width: int, heads: int, window: int, mlp_ratio: float) -> None:
        super().__init__()
        self.width = width
        self.norm1 = nn.LayerNorm(width)
        self.attn = WindowAttention(width, heads, window)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = Mlp(width, int(width * mlp_ratio))

    def forward(self, tokens: Tensor, move: Move, mask: Tensor | None) -> Tensor:
        """Take (batch, pixels, width) tokens into this block's window order, and transform them."""
        windows = move(tokens).view(-1, self.attn.tokens, self.width)
        bias = self.attn.position_bias()
        if tokens.requires_grad or tokens.device.type != "cpu" or torch.jit.is_tracing():
            return self.transform(windows, bias, mask).view_as(tokens)
        step = RUN_TOKENS // self.attn.tokens
        for start in range(0, len(windows), step):
            run = slice(start, start + step)
            windows[run] = self.transform(windows[run], bias, None if mask is None else mask[run])
        return windows.view_as(tokens)

    def transform(self, windows: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
        windows = windows + self.attn(windows, self.norm1, bias, mask)
        return windows + self.mlp(windows, self.norm2)
