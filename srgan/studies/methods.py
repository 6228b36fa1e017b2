"""The ways of enlarging a face that are compared, and their names."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from srgan.upscaling import baselines
from srgan.upscaling.upscaler import Upscaler

ENHANCED = "enhanced"  # In a table of scores, the one model of a bridge.


class Method(NamedTuple):
    key: str  # In scores.csv.
    label: str  # In the report.
    description: str
    run: Callable[[Tensor], Tensor] = lambda image: image
    is_candidate: bool = False  # What is being judged, as against a baseline.

    def timed(self, image: Tensor) -> tuple[Tensor, float]:
        """The result, and its milliseconds."""
        began = time.perf_counter()
        return self.run(image), 1000 * (time.perf_counter() - began)


RAW = Method("raw", "raw", "the input as it is")


def bicubic(scale: int) -> Method:
    return Method(
        "bicubic", "bicubic", "plain interpolation", partial(baselines.bicubic, scale=scale)
    )


def classical(scale: int) -> Method:
    description = "a median at pure black and white pixels, non-local means, then Lanczos"
    return Method("classical", "classical", description, partial(baselines.classical, scale=scale))


def enhanced(upscaler: Upscaler, key: str = ENHANCED, label: str | None = None) -> Method:
    spec = upscaler.net.spec
    description = f"{spec.type} at x{spec.upscale}, on {upscaler.device}"
    return Method(key, label or short_names([upscaler.name])[0], description, upscaler, True)


def short_names(models: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Distinct, and with no folder of the user's, since reports get shared."""

    def short(model: str, in_full: bool) -> str:
        path = Path(model).resolve() if Path(model).exists() else Path(model)
        if path.parent.name == "models" and (path.parents[1] / "options.yml").exists():
            return f"{path.parents[1].name}/{path.stem}" if in_full else path.parents[1].name
        return path.name if in_full or path.is_dir() or ":" in path.name else path.stem

    names = [short(model, False) for model in models]
    names = [short(m, [*names, *taken].count(n) > 1) for m, n in zip(models, names, strict=True)]
    return [
        name if [*names, *taken].count(name) == 1 else f"{name} ({number})"
        for number, name in enumerate(names, 1)
    ]
