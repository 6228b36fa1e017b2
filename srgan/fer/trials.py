"""Classifies the test faces of a set under each condition, with each way of treating them."""

import logging
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor

from srgan.degradation.conditions import CONDITIONS
from srgan.data.seeding import rng_for
from srgan.errors import SrganError, some_of
from srgan.evaluation.comparison import BASELINES, Row
from srgan.fer import splits
from srgan.fer.batching import each_of
from srgan.fer.bridge import Bridge
from srgan.fer.classifier import Classifier
from srgan.fer.examples import Example
from srgan.fer.inputs import reduced
from srgan.media.tensors import to_array, to_tensor
from srgan.progress import progress_bar

UNTOUCHED = "untouched"  # The condition in which faces are neither reduced nor degraded.
ALL = "all"

log = logging.getLogger(__name__)


class TestedFaces:
    """One split of a set, less the classes that a classifier lacks."""

    def __init__(
        self, source: Path, examples: list[Example], labels: Sequence[str], split: str = "test"
    ) -> None:
        parts = splits.by_split(examples) if split != ALL else {ALL: examples}
        if split not in parts:
            raise SrganError(f"{source}: has no split {split}. Choose {', '.join([*parts, ALL])}.")
        self.examples = [example for example in parts[split] if example.label in labels]
        lacking = some_of(sorted({str(each.label) for each in parts[split]} - set(labels)))
        if not self.examples:
            raise SrganError(
                f"{source}: its classes are {lacking}, and the classifier's are {some_of(labels)}."
                " Give them the same names."
            )
        if lacking:
            log.warning("Left out, since the classifier has no such class: %s.", lacking)
        trained = parts.get("train", []) if split != "train" else []
        self.duplicate_of = splits.duplicates(self.examples, trained)
        self.faces = [example.load() for example in self.examples]

    def rows(self, guesses: Sequence[str], condition: str, method: str) -> list[Row]:
        return [
            {
                "file": example.name,
                "person": example.person,
                "duplicate_of": duplicate,
                "condition": condition,
                "method": method,
                "truth": example.label,
                "label": guess,
                "correct": int(guess == example.label),
            }
            for example, duplicate, guess in zip(
                self.examples, self.duplicate_of, guesses, strict=True
            )
        ]


def classify(model: Bridge | Classifier, faces: Sequence[np.ndarray]) -> list[str]:
    return [model.labels[int(each.argmax())] for each in each_of(model.probabilities, faces)]


def run_trials(
    bridge: Bridge, tested: TestedFaces, conditions: Sequence[str], rival: Classifier | None
) -> list[Row]:
    """A row for each face, condition and method. `native` is the face as the set has it."""
    assert bridge.upscaler
    scale, classifier, rows = bridge.upscaler.scale, bridge.classifier, []
    native = classify(classifier, tested.faces)
    with progress_bar("Comparing", len(conditions)) as show:
        for condition in conditions:
            guesses, faces = {"native": native}, tested.faces
            if condition != UNTOUCHED:
                faces = [_degraded(face, scale, condition) for face in faces]
            enlarged = {
                name: faces
                if condition == UNTOUCHED
                else _each(partial(method, scale=scale), faces)
                for name, method in BASELINES.items()
            }
            if condition != UNTOUCHED:
                guesses |= {name: classify(classifier, own) for name, own in enlarged.items()}
            if rival:
                guesses["rival"] = classify(rival, enlarged["bicubic"])
            guesses["enhanced"] = classify(bridge, faces)
            for method, own in guesses.items():
                rows += tested.rows(own, condition, method)
            show(advance=1)
    return rows


def _degraded(face: np.ndarray, scale: int, condition: str) -> np.ndarray:
    # The noise follows from the pixels, so a CSV file and a folder give the same score.
    rng = rng_for(condition, zlib.crc32(face.tobytes()))
    return to_array(reduced(to_tensor(face), scale, CONDITIONS[condition], rng))


def _each(method: Callable[[Tensor], Tensor], faces: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [to_array(method(to_tensor(face))) for face in faces]
