"""What a recurrent model keeps of the frames so far, for one video or one face in it."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from srgan.engines.engine import Engine
from srgan.faces.motion import flow_to
from srgan.media.tensors import to_array
from srgan.nets.recurrent import RecurrentNet
from srgan.upscaling import tiling

# A cut: this share of the picture differs by this much, even once its motion is allowed for.
_CUT_SHARE, _CUT_LEVEL, _CUT_CELL = 0.15, 0.08, 6


class Memory:
    """Call it on RGB frames in order, each a batch of one. `engine` runs the network's step."""

    def __init__(self, net: RecurrentNet, engine: Engine, tile_pixels: int) -> None:
        self.net, self.engine, self.tile_pixels = net, engine, tile_pixels
        self._last: tuple[np.ndarray, Tensor] | None = None  # The frame, and the memory after it.

    def __call__(self, frame: Tensor) -> Tensor:
        pixels = to_array(frame)
        memory = self._step(torch.cat([frame, self._past(frame, pixels)], 1))
        self._last = pixels, memory
        return self.net.picture(memory)

    def reframe(self, right: int, down: int, height: int, width: int) -> None:
        """The next frame is a crop of this size, whose corner lies that far from the last one's."""
        if self._last is None:
            return
        pixels, memory = self._last
        rows, columns = np.arange(height) + down, np.arange(width) + right
        near = rows.clip(0, len(pixels) - 1)[:, None], columns.clip(0, pixels.shape[1] - 1)
        memory = memory[:, :, near[0], near[1]]
        is_known = (near[0] == rows[:, None]) & (near[1] == columns)
        memory[:, -1] *= torch.from_numpy(is_known).to(memory)
        self._last = pixels[near], memory

    def _past(self, frame: Tensor, pixels: np.ndarray) -> Tensor:
        if self._last is None or self._last[0].shape != pixels.shape:
            return self.net.blank(frame)
        flow = torch.from_numpy(flow_to(self._last[0], pixels)).permute(2, 0, 1)[None]
        past = self.net.moved(self._last[1], flow.to(frame.device))
        expected = past[:, :-1].unflatten(1, (3, -1)).mean(2)
        change = F.avg_pool2d(frame - expected, _CUT_CELL, ceil_mode=True).abs().amax(1)
        return self.net.blank(frame) if (change > _CUT_LEVEL).float().mean() > _CUT_SHARE else past

    def _step(self, inputs: Tensor) -> Tensor:
        height, width = inputs.shape[2:]
        if height * width <= self.tile_pixels:
            return self.engine(inputs)
        memory = torch.empty_like(inputs[:, 3:])
        for _, rows, columns in tiling.pieces(1, height, width, self.tile_pixels, 1, window=1):
            result = self.engine(inputs[:, :, rows.seen, columns.seen])
            kept = result[:, :, rows.within_result(1), columns.within_result(1)]
            memory[:, :, rows.kept, columns.kept] = kept
        return memory
