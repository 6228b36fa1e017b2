"""What the stages of the pipeline share."""

import math
from collections.abc import Mapping
from typing import Annotated, TypeVar

import numpy as np
from numpy.random import Generator
from pydantic import AfterValidator, NonNegativeFloat

from srgan.schema import Section, Share

# 8-bit RGB as (frames, height, width, 3). A photo is a clip of one frame.
Clip = np.ndarray
Choice = TypeVar("Choice")


def _not_all_zero(weights: dict[Choice, float]) -> dict[Choice, float]:
    if not any(weights.values()):
        raise ValueError("at least one weight must be above zero")
    return weights


Weights = Annotated[dict[Choice, NonNegativeFloat], AfterValidator(_not_all_zero)]


class Stage(Section):
    """One kind of damage. It draws its settings once for a clip, and its noise for each frame."""

    prob: Share = 1
    """Share of the samples that get it."""

    def happens(self, rng: Generator) -> bool:
        return rng.random() < self.prob

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        raise NotImplementedError


def pick(weights: Mapping[Choice, float], lot: float) -> Choice:
    """The choice that `lot`, from 0 up to 1, falls on."""
    bounds = np.cumsum(list(weights.values()))
    return list(weights)[np.searchsorted(bounds, lot * bounds[-1], side="right")]


def log_uniform(bounds: tuple[float, float], rng: Generator) -> float:
    return math.exp(rng.uniform(math.log(bounds[0]), math.log(bounds[1])))


def to_bytes(levels: np.ndarray) -> Clip:
    return levels.round().clip(0, 255).astype(np.uint8)
