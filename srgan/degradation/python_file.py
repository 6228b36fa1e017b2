"""A user's own stage, as `FILE.py:NAME`."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import ConfigDict

from srgan.degradation.stage import Clip, Stage, to_bytes
from srgan.errors import SrganError
from srgan.process.user_code import configured


class PythonStage(Stage):
    """`NAME` takes an 8-bit RGB array and a NumPy generator, and gets this entry's other keys."""

    model_config = ConfigDict(extra="allow")

    type: str

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        function = _loaded(self.type, json.dumps(self.model_extra), Path.cwd())
        frames = np.stack([function(frame.copy(), rng) for frame in clip])
        if frames.shape != clip.shape:
            raise SrganError(f"{self.type}: must return an array of the shape that it is given.")
        return to_bytes(frames)


@lru_cache(maxsize=16)
def _loaded(name: str, settings: str, _folder: Path) -> Any:
    return configured(name, json.loads(settings))
