"""Where each pixel goes in SwinIR's attention windows.

Shifting, cutting into windows and undoing both are only a reordering of tokens. So tokens stay in
window order from block to block, and one gather takes them from each order to the next.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

MASKED = -100.0


class Move(NamedTuple):
    """A reordering of tokens, and the one that undoes it."""

    order: Tensor
    inverse: Tensor

    def __call__(self, tokens: Tensor) -> Tensor:
        if tokens.requires_grad:
            return _Reorder.apply(tokens, self.order, self.inverse)
        return tokens.index_select(1, self.order)

    def back(self) -> "Move":
        return Move(self.inverse, self.order)


class _Reorder(torch.autograd.Function):
    """A gather whose gradient is a gather too, where autograd would scatter and add."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return tokens.index_select(1, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(1, ctx.saved_tensors[0]), None, None


class Layout(NamedTuple):
    """The token orders of one image size: rows, plain windows and shifted windows."""

    rows_to_plain: Move
    rows_to_shifted: Move
    plain_to_shifted: Move
    mask: Tensor  # (windows, tokens, tokens), added to the attention scores of shifted windows


def window_layout(height: int, width: int, window: int, device: torch.device) -> Layout:
    # While a graph is traced the sizes are symbols, and the layout has to be part of the graph.
    in_graph = torch.jit.is_tracing() or torch.compiler.is_compiling()
    return (_build_layout if in_graph else _cached_layout)(height, width, window, device)


@lru_cache(maxsize=4)
def _cached_layout(height: int, width: int, window: int, device: torch.device) -> Layout:
    with torch.inference_mode(False):  # Validation and training share these tensors.
        return _build_layout(height, width, window, device)


def _build_layout(height: int, width: int, window: int, device: torch.device) -> Layout:
    rows = torch.arange(height, device=device).view(-1, 1, window, 1)
    columns = torch.arange(width, device=device).view(1, -1, 1, window)

    def into_windows(shift: int) -> Move:
        index = ((rows + shift) % height * width + (columns + shift) % width).flatten()
        return Move(index, index.scatter(0, index, torch.arange(height * width, device=device)))

    shift = window // 2
    plain, shifted = into_windows(0), into_windows(shift)
    between = Move(plain.inverse[shifted.order], shifted.inverse[plain.order])
    # Pixels that the shift wraps around an edge must not see those that it does not.
    side = ((rows + shift) // height * 2 + (columns + shift) // width).view(-1, window * window)
    return Layout(plain, shifted, between, (side[:, :, None] != side[:, None, :]).float() * MASKED)


def relative_position_index(window: int) -> Tensor:
    """For each pair of tokens in a window, the row of the bias table that holds their offset."""
    position = torch.arange(window * window)
    rows, columns = (
        axis[:, None] - axis + window - 1 for axis in (position // window, position % window)
    )
    return rows * (2 * window - 1) + columns


def pad_to_windows(image: Tensor, window: int) -> Tensor:
    """Reflect at the bottom and right up to whole windows; where a tiny image runs out, repeat."""
    for axis in (2, 3):
        size = image.shape[axis]
        if torch.jit.is_tracing() or size % window:
            position = torch.arange((size + window - 1) // window * window, device=image.device)
            mirrored = (size - 1) - (position - (size - 1)).abs()
            image = image.index_select(axis, mirrored.clamp(min=0))
    return image
