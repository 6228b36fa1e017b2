"""What the benchmarks share: interleaved timing, whole-process measurement, and test images."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from srgan.data.portraits import portrait_faces
from srgan.process.files import cache_folder

SRGAN = [sys.executable, "-m", "srgan"]
# A child's peak memory starts from its parent's, so a small process stands between them.
_WATCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Usage(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def interleaved(rivals: dict[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """The median time of each. They take turns, so that a slow spell of the machine hits all."""
    warm = {name: _timed(call) for name, call in rivals.items()}
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(3):
        for name, call in rivals.items():
            time.sleep(0.02)  # The last runtime's idle threads spin for a moment.
            times[name].append(warm.pop(name) if warm.get(name, 0) > 3 else _timed(call))
            deadline = time.perf_counter() + seconds / 3 / len(rivals) - times[name][-1]
            while time.perf_counter() + times[name][-1] < deadline:
                times[name].append(_timed(call))
    return {name: median(values) for name, values in times.items()}


def _timed(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - began


def whole_process(*command: object, cache: Path | None = None, code: Path | None = None) -> Usage:
    """`code` is a checkout, whose package `python -m srgan` then runs."""
    # With another cache, the downloads stay where they are.
    environment = {"SRGAN_MODELS": str(cache_folder() / "models")} | os.environ
    environment |= {"XDG_CACHE_HOME": str(cache)} if cache else {}
    watched = [sys.executable, "-c", _WATCHER, *map(str, command)]
    seconds, peak = subprocess.check_output(watched, env=environment, cwd=code).split()
    return Usage(float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10))


def matrix_rate(device: torch.device) -> float:
    """FLOP/s of a large product: bf16 on CUDA; fp32 on a CPU, by the faster of two libraries."""
    on_cuda = device.type == "cuda"
    side = 8192 if on_cuda else 2048
    matrix = torch.randn(side, side, device=device, dtype=torch.bfloat16 if on_cuda else None)
    rivals = {"blas": lambda: matrix @ matrix}
    if device.type == "cpu" and torch.backends.mkldnn.is_available():
        blocked = matrix.to_mkldnn()  # MKL reaches only half of the rate of an AMD processor.
        rivals["onednn"] = lambda: torch.nn.functional.linear(blocked, blocked)
    return 2 * side**3 / min(interleaved(rivals, 2).values())


def write_faces(folder: Path, sizes: list[tuple[int, int]], suffix: str = ".png") -> Path:
    """A noisy face of each size."""
    folder.mkdir(parents=True)
    faces, rng = list(portrait_faces().values()), np.random.default_rng(0)
    for number, size in enumerate(sizes):
        pixels = np.asarray(faces[number % 2].resize(size))
        noisy = (pixels + rng.integers(-8, 9, pixels.shape, np.int16)).clip(0, 255)
        Image.fromarray(noisy.astype(np.uint8)).save(folder / f"{number}{suffix}", compress_level=1)
    return folder
