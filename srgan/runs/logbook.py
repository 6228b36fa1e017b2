"""What a run records: `metrics.jsonl`, TensorBoard events, pictures and curves."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from srgan.media.images import from_pil, write_image
from srgan.process.files import atomic

log = logging.getLogger(__name__)
Line = dict[str, Any]


class Logbook:
    def __init__(self, folder: Path, use_tensorboard: bool, resumed_at: int | None) -> None:
        self.folder, self.path = folder, folder / "metrics.jsonl"
        self.lines: list[Line] = []
        self._metrics: dict[str, list[Tensor]] = defaultdict(list)
        self._lines_drawn = 0
        self._board = None
        if use_tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            purge = None if resumed_at is None else resumed_at + 1
            self._board = SummaryWriter(folder / "tb_logger", purge_step=purge)
        if resumed_at is not None:
            self._rewind(resumed_at)
            self.write(resumed_at, {"resumed": True})

    def _rewind(self, step: int) -> None:
        """Drop the steps that are about to be taken again, and any line that a kill cut short."""
        for text in self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []:
            try:
                if (line := json.loads(text))["step"] <= step:
                    self.lines.append(line)
            except (ValueError, LookupError, TypeError):
                log.warning("%s: a damaged line is dropped.", self.path)
        with atomic(self.path) as partial:
            partial.write_text("".join(json.dumps(line) + "\n" for line in self.lines))

    def note(self, metrics: dict[str, Tensor]) -> None:
        for name, value in metrics.items():
            self._metrics[name].append(value)

    def write_means(self, step: int, extra: Line) -> Line:
        """Write one line for the steps noted since the last such line."""
        means = {name: torch.stack(values).mean().item() for name, values in self._metrics.items()}
        self._metrics.clear()
        self.write(step, means | extra)
        return means

    def write(self, step: int, values: Line) -> None:
        self.lines.append({"step": step} | values)
        with self.path.open("a") as file:
            file.write(json.dumps(self.lines[-1]) + "\n")
        if self._board:
            for name, value in values.items():
                self._board.add_scalar(name, value, step)

    def has(self, names: Iterable[str], step: int) -> bool:
        return any(line["step"] == step and line.keys() & names for line in self.lines)

    def picture(self, step: int, image: Image.Image) -> None:
        write_image(self.folder / "visualization" / f"{step}.png", from_pil(image))
        if self._board:
            self._board.add_image("validation", np.asarray(image), step, dataformats="HWC")

    def draw_curves(self, curves: Mapping[str, Iterable[str]]) -> None:
        from matplotlib.figure import Figure

        if self._lines_drawn == len(self.lines):
            return
        self._lines_drawn = len(self.lines)
        for file, panels in curves.items():
            if not (names := [name for name in panels if self._series(name)]):
                continue
            height = 0.6 + 2 * len(names)
            figure = Figure(figsize=(7, height))
            # Fixed margins, since a layout engine takes longer than the drawing.
            figure.subplots_adjust(0.15, 0.5 / height, 0.98, 1 - 0.25 / height, hspace=0.15)
            axes = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
            for panel, name in zip(axes, names, strict=True):
                panel.plot(*self._series(name), ".-", label="model")
                if baseline := self._series(f"bicubic_{name}"):
                    panel.plot(*baseline, "--", color="grey", label="bicubic")
                    panel.legend()
                panel.set_ylabel(name)
            axes[-1].set_xlabel("step")
            try:
                with atomic(self.folder / file) as partial:
                    figure.savefig(partial)
            except PermissionError:  # On Windows, a viewer that shows a file holds it.
                log.warning("%s is in use, and is not redrawn.", self.folder / file)

    def _series(self, name: str) -> list[tuple[float, ...]]:
        points = [(line["step"], line[name]) for line in self.lines if name in line]
        return list(zip(*points, strict=True))

    def close(self) -> None:
        if self._board:
            self._board.close()
