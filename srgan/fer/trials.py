"""Classifies the test faces of a set under each condition, with each way of treating them."""

import logging
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from srgan.classifiers.classifier import Classifier
from srgan.data.seeding import rng_for
from srgan.degradation.options import Degradation
from srgan.errors import SrganError, some_of
from srgan.fer import splits
from srgan.fer.bridge import Bridge
from srgan.fer.examples import Example
from srgan.fer.inputs import reduced
from srgan.media.batching import each_of
from srgan.media.tables import Row
from srgan.media.tensors import to_array, to_tensor
from srgan.process.progress import progress_bar
from srgan.studies import methods
from srgan.studies.conditions import Condition
from srgan.studies.methods import Method

UNTOUCHED = Condition("untouched", "the faces as they are", None)
NATIVE = Method("native", "native", "the face as the set has it")
ALL, _TRAINING_FACE = "all", "a face that the classifier learnt from"

log = logging.getLogger(__name__)


class TestedFaces:
    """One split of a set, less the classes that the first classifier lacks.

    By default that is `test`. A set without splits is taken whole, unless a classifier learnt from
    it: then it is the people that none of them has seen.
    """

    def __init__(
        self,
        source: Path,
        examples: list[Example],
        classifiers: Sequence[Classifier],
        split: str | None = "test",
    ) -> None:
        has_splits, labels = any(example.split for example in examples), classifiers[0].labels
        seen = set().union(*(each.seen or () for each in classifiers))
        # A file of format 1 lists no faces, but names its set, which was split as it is here.
        is_named = any(
            each.seen is None and each.set_name == source.resolve().name for each in classifiers
        )
        self.split = split or ("test" if has_splits or is_named else ALL)
        parts = splits.by_split(examples) if has_splits or is_named or self.split != ALL else {}
        if self.split not in (*parts, ALL):
            raise SrganError(f"{source}: has no split {split}. Choose {', '.join([*parts, ALL])}.")
        chosen = examples if self.split == ALL else parts[self.split]
        if self.split == ALL and not split and seen:
            chosen, self.split = _unseen_people(source, chosen, seen), "people not trained on"
        self.examples = _of_classes(source, chosen, labels)
        self.faces = [example.load() for example in self.examples]
        self.digests = [splits.digest(face) for face in self.faces]
        trained = parts.get("train", []) if has_splits or is_named else []
        names = {splits.digest(each.load()): each.name for each in trained}
        self.duplicate_of = [
            names.get(key) or (_TRAINING_FACE if key in seen else None) for key in self.digests
        ]
        count = sum(map(bool, self.duplicate_of))
        self.overlap = (
            f"{count} of the faces are training faces or copies of them: no verdict counts those."
        )
        if not trained and any(each.seen is None for each in classifiers):
            self.overlap = "Whether the classifier was trained on these faces is not known."

    def rows(self, guesses: Sequence[str], condition: str, method: str) -> list[Row]:
        units: dict[int, str] = {}  # A copy counts with the first face that has its pixels.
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
                "unseen_correct": None if duplicate else int(guess == example.label),
                "unit": units.setdefault(digest, example.person or example.name),
            }
            for example, digest, duplicate, guess in zip(
                self.examples, self.digests, self.duplicate_of, guesses, strict=True
            )
        ]


def _unseen_people(source: Path, examples: list[Example], seen: set[int]) -> list[Example]:
    known = {e.person or e.name for e in examples if splits.digest(e.load()) in seen}
    if not (unseen := [each for each in examples if (each.person or each.name) not in known]):
        raise SrganError(f"{source}: the classifier learnt from everyone in it. Give other faces.")
    if known:
        log.info(
            "%d faces are left out, since training saw them or their person.",
            len(examples) - len(unseen),
        )
    return unseen


def _of_classes(source: Path, examples: list[Example], labels: Sequence[str]) -> list[Example]:
    lacking = some_of(sorted({str(each.label) for each in examples} - set(labels)))
    if not (kept := [example for example in examples if example.label in labels]):
        raise SrganError(
            f"{source}: its classes are {lacking}, and the classifier's are {some_of(labels)}."
            " Give them the same names."
        )
    if lacking:
        log.warning("Left out, since the classifier has no such class: %s.", lacking)
    return kept


def classify(model: Bridge | Classifier, faces: Sequence[np.ndarray]) -> list[str]:
    return [model.labels[int(each.argmax())] for each in each_of(model.probabilities, faces)]


def methods_for(bridge: Bridge, rival: Classifier | None) -> list[Method]:
    assert bridge.upscaler
    scale = bridge.upscaler.scale
    found = [NATIVE, methods.bicubic(scale), methods.classical(scale)]
    if rival:
        description = f"the classifier {rival.name}, on the bicubic input"
        found.append(
            methods.bicubic(scale)._replace(key="rival", label="the rival", description=description)
        )
    return [*found, methods.enhanced(bridge.upscaler)]


def run_trials(
    bridge: Bridge, tested: TestedFaces, conditions: Sequence[Condition], rival: Classifier | None
) -> list[Row]:
    """A row for each face, condition and method. Its time includes the classifier's."""
    assert bridge.upscaler
    models: dict[str, Bridge | Classifier | None] = {"rival": rival, methods.ENHANCED: bridge}

    def trial(method: Method, faces: list[np.ndarray], enlarges: bool) -> tuple[list[str], float]:
        began = time.perf_counter()
        if enlarges and not method.is_candidate:  # The bridge enlarges for itself, in batches.
            faces = [to_array(method.run(to_tensor(face))) for face in faces]
        guesses = classify(models.get(method.key) or bridge.classifier, faces)
        return guesses, 1000 * (time.perf_counter() - began) / len(faces)

    native, rows = trial(NATIVE, tested.faces, False), []
    with progress_bar("Comparing", len(conditions)) as show:
        for name, _, damage in conditions:
            faces, results = tested.faces, {NATIVE.key: native}
            if damage:
                faces = [_degraded(face, bridge.upscaler.scale, name, damage) for face in faces]
            for method in methods_for(bridge, rival)[1:]:
                if damage or method.key in models:
                    results[method.key] = trial(method, faces, bool(damage))
            for key, (guesses, ms) in results.items():
                rows += [row | {"ms": ms} for row in tested.rows(guesses, name, key)]
            show(advance=1)
    return rows


def _degraded(face: np.ndarray, scale: int, name: str, damage: Degradation) -> np.ndarray:
    # The noise follows from the pixels, so a CSV file and a folder give the same score.
    rng = rng_for(name, zlib.crc32(face.tobytes()))
    return to_array(reduced(to_tensor(face), scale, damage, rng))
