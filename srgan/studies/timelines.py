"""Plots of what was measured in each frame of a recording."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from srgan.studies.parts import Plot

_MOST_NAMED = 10


class Panel(NamedTuple):
    title: str
    lines: list[tuple[str, np.ndarray, np.ndarray, np.ndarray]]  # Name, frames, times and values.


def timeline(title: str, method: str, panels: Sequence[Panel]) -> Plot:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 0.6 + 1.8 * max(1, len(panels))), layout="constrained")
    all_axes = figure.subplots(max(1, len(panels)), sharex=True, squeeze=False)[:, 0]
    for axes, panel in zip(all_axes, panels, strict=False):
        for name, frames, *points in panel.lines:
            gaps = (np.diff(frames) > 1).nonzero()[0] + 1  # No line is drawn across one.
            # A user's label is text, and no formula.
            label = name.replace("$", r"\$")
            axes.plot(*(np.insert(each, gaps, np.nan) for each in points), label=label, linewidth=1)
        axes.set_ylabel(panel.title)
        if 1 < len(panel.lines) <= _MOST_NAMED:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="x-small")
    all_axes[-1].set_xlabel("Seconds")
    figure.savefig(file := io.BytesIO(), dpi=110)
    return Plot(title, method, Image.open(file).convert("RGB"))
