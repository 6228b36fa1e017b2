"""Randomness as a function of seed and step, so that a resumed run has no generator to restore."""

import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from srgan.errors import SrganError


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise SrganError(f"The seed {seed} is out of range. Give one from 0 to below 2**63.")


def rng_for(purpose: str, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(purpose.encode()), *numbers])


class BatchShare(NamedTuple):
    """The samples of each batch that one rank takes."""

    size: int
    rank: int = 0
    ranks: int = 1

    @property
    def total(self) -> int:
        return self.size * self.ranks

    @property
    def own(self) -> slice:
        return slice(self.rank * self.size, (self.rank + 1) * self.size)

    def positions(self, step: int) -> range:
        """Their places among all the samples that a run draws."""
        return range(step * self.total, (step + 1) * self.total)[self.own]


def nth_shuffled(position: int, count: int, seed: int) -> int:
    """The item at `position` when `count` items are gone through again and again, reshuffled."""
    epoch, offset = divmod(position, count)
    return int(_shuffled(count, seed, epoch)[offset])


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return rng_for("epoch", seed, epoch).permutation(count)
