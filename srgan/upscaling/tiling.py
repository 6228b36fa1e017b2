"""Cuts a batch into pieces that fit a pixel budget: fewer images at once, or tiles of one image."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from srgan.media.tensors import from_unit, to_unit

CONTEXT = 24  # Pixels that a tile sees beyond its share, on each inner side.


class Span(NamedTuple):
    """One axis of a piece, in input pixels."""

    seen: slice
    kept: slice

    def within_result(self, scale: int) -> slice:
        offset = self.seen.start
        return slice((self.kept.start - offset) * scale, (self.kept.stop - offset) * scale)

    def within_output(self, scale: int) -> slice:
        return slice(self.kept.start * scale, self.kept.stop * scale)


class Piece(NamedTuple):
    images: slice
    rows: Span
    columns: Span


def assemble(
    enlarge: Callable[[Tensor, slice], Tensor], pixels: Tensor, scale: int, plan: Iterable[Piece]
) -> Tensor:
    """Enlarge NCHW `pixels` piece by piece. Only a piece is ever held as floats."""
    count, channels, height, width = pixels.shape
    output = pixels.new_empty(count, height * scale, width * scale, channels).permute(0, 3, 1, 2)
    for images, rows, columns in plan:
        result = enlarge(to_unit(pixels[images, :, rows.seen, columns.seen]), images)
        kept = result[:, :, rows.within_result(scale), columns.within_result(scale)]
        place = images, slice(None), rows.within_output(scale), columns.within_output(scale)
        # Moved first, since not every device has every type.
        moved = kept if pixels.dtype == torch.uint8 else kept.to(pixels.device)
        output[place] = from_unit(moved, pixels.dtype)
    return output


def smallest_tile(window: int) -> int:
    return 3 * _whole_windows(CONTEXT, window)


def pieces(
    count: int,
    height: int,
    width: int,
    tile_pixels: int,
    batch_pixels: int,
    window: int,
    largest: tuple[int, int] | None = None,
) -> Iterator[Piece]:
    """Tiles start on the grid of attention windows, so each sees what the whole image would."""
    tile_height, tile_width = height, width
    if largest:
        tile_height, tile_width = largest
    elif height * width > tile_pixels:
        side = max(math.isqrt(tile_pixels), smallest_tile(window))
        tile_height = max(side, tile_pixels // width)  # A narrow image takes long tiles.
        tile_width = max(side, tile_pixels // min(height, tile_height))
    together = max(1, min(batch_pixels, tile_pixels) // (height * width))
    for first, rows, columns in itertools.product(
        range(0, count, together),
        _longest_first(_spans(height, tile_height, window)),
        _longest_first(_spans(width, tile_width, window)),
    ):
        yield Piece(slice(first, first + together), rows, columns)


def _longest_first(spans: Iterable[Span]) -> list[Span]:
    """A runtime whose buffers grow tile by tile leaves holes in the heap, which double its size."""
    return sorted(spans, key=lambda span: span.seen.start - span.seen.stop)


def _spans(size: int, tile: int, window: int) -> Iterator[Span]:
    if size <= tile:
        yield Span(slice(0, size), slice(0, size))
        return
    context = _whole_windows(CONTEXT, window)
    if tile < smallest_tile(window):  # A model that takes one small size.
        context, window = tile // 4, 1
    largest_share = (tile - 2 * context) // window * window
    share = _whole_windows(math.ceil(size / math.ceil(size / largest_share)), window)
    for start in range(0, size, share):
        stop = min(start + share, size)
        yield Span(slice(max(0, start - context), min(size, stop + context)), slice(start, stop))


def _whole_windows(size: int, window: int) -> int:
    return size + -size % window
