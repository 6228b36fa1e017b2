"""Training, validation and test faces, with no person and no picture on two sides unnoticed."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from srgan.data.splitting import held_out
from srgan.errors import SrganError, some_of
from srgan.fer.examples import Example

TEST_SHARE = 0.15

log = logging.getLogger(__name__)


def digest(pixels: np.ndarray) -> int:
    """Equal for equal pixels. It fits a signed 64-bit integer."""
    whole = hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).digest()
    return int.from_bytes(whole[:8], signed=True)


def by_split(examples: Sequence[Example]) -> dict[str, list[Example]]:
    """The set's own splits. Without any, or with a person in two, a test split is drawn."""
    splits, homes = defaultdict(list), defaultdict(set)
    for example in examples:
        splits[example.split or "train"].append(example)
        homes[example.person].add(example.split)
    if shared := sorted(person for person in homes if person and len(homes[person]) > 1):
        log.warning("In more than one split: %s. The set is split anew by person.", some_of(shared))
    if shared or not any(example.split for example in examples):
        train, test = hold_out(examples, TEST_SHARE)
        return {"train": train, "test": test}
    return dict(splits)


def hold_out(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The rest, and about `share` of the examples as whole persons. No seed changes it."""
    groups = [example.person or example.name for example in examples]
    chosen = held_out(groups, share, seed=0)
    sides: tuple[list[Example], list[Example]] = [], []
    for example, group in zip(examples, groups, strict=True):
        sides[group in chosen].append(example)
    return sides


def for_training(
    splits: dict[str, list[Example]], val_share: float
) -> tuple[list[Example], list[Example]]:
    """Faces to train on and to choose checkpoints on, each picture once."""
    seen: set[int] = set()

    def unseen(examples: list[Example]) -> list[Example]:
        unique = {
            key: each for each in reversed(examples) if (key := digest(each.load())) not in seen
        }
        seen.update(unique)
        return sorted(unique.values(), key=lambda example: example.name)

    train, val = unseen(splits.get("train", [])), unseen(splits.get("val", []))
    if repeats := len(splits.get("train", [])) + len(splits.get("val", [])) - len(train + val):
        log.info("%d repeats of training faces are left out.", repeats)
    train, val = (train, val) if val else hold_out(train, val_share)
    if not (train and val):
        raise SrganError(
            "The training split is too small to validate on. Add faces of more people."
        )
    return train, val


def duplicates(tested: Sequence[Example], trained: Sequence[Example]) -> list[str | None]:
    """For each tested face, the name of a training face with the same pixels, if there is one."""
    known = {digest(example.load()): example.name for example in trained}
    return [known.get(digest(example.load())) if known else None for example in tested]
