"""Expression classification as a task of the training loop."""

import copy
import logging
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from srgan.classifiers.classifier import Classifier
from srgan.classifiers.files import encode_classifier, load_classifier, own_classifier
from srgan.classifiers.networks import (
    FORMAT_1_NORMALISATION,
    build_network,
    members_of,
    normalisation,
)
from srgan.classifiers.preprocessing import entropy
from srgan.data.seeding import BatchShare, nth_shuffled, rng_for
from srgan.errors import SrganError, some_of
from srgan.fer import splits
from srgan.fer.augmentation import augment
from srgan.fer.bridge import Bridge
from srgan.fer.examples import Example
from srgan.fer.faceless import faceless
from srgan.fer.inputs import fitted_faces
from srgan.fer.options import Options, TrainingFaces
from srgan.fer.sets import read_set
from srgan.fer.trials import UNTOUCHED, TestedFaces, classify
from srgan.media.tables import Row
from srgan.media.tensors import to_unit
from srgan.process import ranks
from srgan.process.devices import pick_device, send
from srgan.process.progress import progress_bar
from srgan.runs.loop import run_task
from srgan.runs.optimisation import (
    Metrics,
    NotFinite,
    Optimisation,
    should_compile,
    update_average,
    uses_bf16,
)
from srgan.runs.options import Training
from srgan.runs.schedule import Schedule
from srgan.upscaling.upscaler import Upscaler

log = logging.getLogger(__name__)


def train(
    options: Options,
    auto_resume: bool = False,
    default_root: Path = Path("experiments"),
    overwrite: bool = False,
) -> Path:
    """Train to the end, and return the file of the classifier that validated best."""
    outputs = (options.path.experiments_root or default_root).expanduser() / ".enhanced_faces"
    latest = run_task(
        options, partial(_Classification, outputs), auto_resume, default_root, overwrite
    )
    return latest.with_name("classifier_best_accuracy.safetensors")


def held_out_rows(options: Options, classifier: Path) -> list[Row]:
    """A trained classifier's answers on the test split of its recipe, if the set has one."""
    data, bridge = options.datasets.train, Bridge(options.upscaler, classifier)
    # A run that was resumed from another directory may not find its data from here.
    examples = read_examples(data) if data.dataroot.expanduser().exists() else []
    if not examples or "test" not in splits.by_split(examples):
        return []
    tested = TestedFaces(data.dataroot, examples, [bridge.classifier])
    guesses = classify(bridge.to(pick_device(options.device)), tested.faces)
    return tested.rows(guesses, UNTOUCHED.name, "native")


def read_examples(data: TrainingFaces) -> list[Example]:
    if not data.dataroot.expanduser().exists():
        raise SrganError(
            f"{data.dataroot}: no such data set. Get one (docs/expressions.md), and name it with"
            " --force_yml datasets:train:dataroot=PATH."
        )
    return read_set(data.dataroot.expanduser(), data.votes, data.faces)


class _Classification:
    def __init__(
        self, outputs: Path, options: Options, device: torch.device, state: dict[str, Any] | None
    ) -> None:
        self.options, self.device, data = options, device, options.datasets.train
        real, synthetic, val = _choose_faces(data)
        self.labels = sorted({str(example.label) for example in real + val})
        if len(self.labels) < 2:
            raise SrganError(f"{data.dataroot}: has one class. Give a folder for each class.")
        if strange := sorted({str(example.label) for example in synthetic} - set(self.labels)):
            raise SrganError(f"{data.synthetic}: the real set lacks {some_of(strange)}. Remove it.")
        size = data.batch_size_per_gpu * options.train.accumulate
        self.share = BatchShare(size, ranks.rank(), ranks.count())
        self.training: Training = options.train
        if epochs := options.train.epochs:
            steps = epochs * math.ceil(len(real) / self.share.total)
            self.training = options.train.model_copy(update={"total_iter": steps})

        torch.manual_seed(options.manual_seed)
        pretrained = options.train.pretrained and not state
        self.net = build_network(options.network, len(self.labels), pretrained).to(device)
        self.seen = {splits.digest(each.load()) for each in real + synthetic + val}
        if options.train.start_from:
            self._start_from(options.train.start_from)
        self.average = copy.deepcopy(self.net).eval().requires_grad_(False)
        self.normalisation = normalisation(self.net)
        if state:
            self.normalisation = state.get("normalisation", FORMAT_1_NORMALISATION)
        self.classifier = own_classifier(
            self.average, options.network, self.labels, self.normalisation
        )
        self.classifier.probabilities(torch.zeros(1, 3, 48, 48))  # It may refuse its size.
        self.net.to(memory_format=torch.channels_last)
        compiled = should_compile(self.training, device, pays_on_cpu=False)
        self.optimiser = Optimisation(
            self.net, options.train.optim, self.training.clip_gradient, compiled
        )

        self.teachers = list(map(self._same_classes, options.train.teachers))
        self.seen.update(*(teacher.seen or () for teacher in self.teachers))
        self.temperature = 1.0  # Fitted at each validation.

        upscaler = Upscaler.load(options.upscaler, device=str(device)) if options.upscaler else None
        self._fit = partial(fitted_faces, bridge=Bridge(upscaler, self.classifier), cache=outputs)
        copies = data.degraded_copies if data.degraded_share else 0
        self.faces, classes = self._versions(real + synthetic, copies)
        self.targets = F.one_hot(classes, len(self.labels)).float()
        if self.teachers and options.train.teach_once:
            self._teach_once()
        self.val_faces, self.val_targets = self._versions(val, min(copies, 1))
        self.pool = _pool(len(real), len(synthetic), data.synthetic_share, options.manual_seed)

        parameters = sum(each.numel() for each in self.net.parameters())
        self.model_name, self.best = "classifier", {"accuracy": 1}
        extra = f" and {len(synthetic)} synthetic ones" if synthetic else ""
        self.summary = (
            f"on {device}: {parameters:,} parameters, {len(real)} faces{extra},"
            f" {len(val)} to validate on"
        )
        self.milestones: dict[str, float] = {}
        self.curves: dict[str, tuple[str, ...]] = {
            "loss.png": ("loss", "gradient_norm"),
            "accuracy.png": ("accuracy", "degraded_accuracy"),
        }

    def _same_classes(self, name: str) -> Classifier:
        classifier = load_classifier(name).to(self.device)
        if classifier.labels != self.labels:
            raise SrganError(f"{name}: its classes are not {some_of(self.labels)}. Give another.")
        return classifier

    def _start_from(self, given: str | tuple[str, ...]) -> None:
        names, sources = [given] if isinstance(given, str) else given, []
        for start in map(self._same_classes, names):
            assert isinstance(start.model, torch.nn.Module)  # Only our files state their labels.
            sources += members_of(start.model)
            self.seen |= start.seen or set()
        named = ", ".join(names)
        if len(sources) != self.options.network.members:
            raise SrganError(f"To start from {named}, set network:members={len(sources)}.")
        try:
            for member, source in zip(members_of(self.net), sources, strict=True):
                member.load_state_dict(source.state_dict())
        except RuntimeError as error:
            raise SrganError(
                f"{named}: its network is not this run's. Set `network` to match it."
            ) from error

    def _versions(self, examples: list[Example], copies: int) -> tuple[Tensor, Tensor]:
        """The faces, then each degraded copy of them, along a first axis; and their classes."""
        degraded = partial(self._fit, examples, degradation=self.options.degradation)
        faces = torch.stack([self._fit(examples), *(degraded(copy=n) for n in range(copies))])
        return faces, torch.tensor([self.labels.index(str(each.label)) for each in examples])

    def _teach_once(self) -> None:
        with progress_bar("Asking the teachers", len(self.targets)) as show:
            for faces, targets in zip(self.faces[0].split(64), self.targets.split(64), strict=True):
                targets.copy_(self._taught(to_unit(faces), targets.to(self.device)))
                show(advance=len(faces))
        self.teachers = []

    def _taught(self, faces: Tensor, targets: Tensor) -> Tensor:
        with self._autocast():
            answers = torch.stack([each.probabilities(faces) for each in self.teachers])
        return targets.lerp(answers.mean(0), self.options.train.teacher_share)

    def step(self, schedule: Schedule) -> Metrics:
        options, seed = self.options, self.options.manual_seed
        rng = rng_for("expressions", seed, schedule.step, self.share.rank)
        torch.manual_seed(int(rng.integers(2**62)))  # For dropout.
        places = self.share.positions(schedule.step)
        chosen = self.pool[[nth_shuffled(place, len(self.pool), seed) for place in places]]
        is_degraded = rng.random(len(chosen)) < options.datasets.train.degraded_share
        versions = is_degraded * rng.integers(1, max(2, len(self.faces)), len(chosen))
        faces = self.faces[versions, chosen]
        if self.teachers:  # Their undamaged view rides along as more channels, to be changed alike.
            faces = torch.cat([faces, self.faces[0, chosen]], 1)
        faces = augment(to_unit(send(faces, self.device)), options.augmentation, rng)
        faces, targets = self._with_targets(faces, send(self.targets[chosen], self.device), rng)
        batch = self.classifier.normalised(faces), targets
        parts = list(zip(*(side.chunk(self.training.accumulate) for side in batch), strict=True))
        rate = schedule.learning_rate(options.train.optim.lr)
        for part in self.optimiser.accumulating(parts):
            self.optimiser.backward(self._loss(part))
        try:
            metrics = self.optimiser.step(rate)
        except NotFinite:  # The batch statistics have taken that batch in, and are restored.
            self.net.load_state_dict(dict(self.average.named_buffers()), strict=False)
            raise
        update_average(self.average, self.net, schedule.ema_decay())
        return metrics | {"lr": torch.tensor(rate, dtype=torch.float64)}

    def _with_targets(
        self, faces: Tensor, targets: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The faces as they are shown, and the probabilities to learn for each."""
        options = self.options.augmentation
        if options.mixup:
            drawn = send(
                torch.from_numpy(rng.beta(options.mixup, options.mixup, len(faces))).float(),
                self.device,
            )
            shares = torch.minimum(drawn, 1 - drawn)
            faces = faces.lerp(faces.roll(1, 0), shares.view(-1, 1, 1, 1))
            targets = targets.lerp(targets.roll(1, 0), shares.view(-1, 1))
        if self.teachers:
            faces, undamaged = faces.chunk(2, 1)
            targets = self._taught(undamaged, targets)
        if options.faceless_share and (count := rng.binomial(len(faces), options.faceless_share)):
            faces[:count], targets[:count] = faceless(faces[:count], rng), 1 / len(self.labels)
        return faces, targets

    def _autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, uses_bf16(self.training, self.device)
        )

    def rehearse(self) -> float:
        return 0  # Its first validation is quick, so its first steps tell soon enough.

    def _loss(self, part: tuple[Tensor, ...]) -> Metrics:
        with self._autocast():
            scores = self.optimiser.forward(part[0]).float()
        smoothing = self.options.train.label_smoothing
        return {"loss": F.cross_entropy(scores, part[1], label_smoothing=smoothing)}

    @torch.no_grad()
    def validate(self, step: int, folder: Path) -> tuple[dict[str, float], None]:
        scores = {}
        for name, faces in zip(self.curves["accuracy.png"], self.val_faces, strict=False):
            batches = list(zip(faces.split(64), self.val_targets.split(64), strict=True))
            own = [
                (self.classifier.scores(to_unit(batch)).float().cpu(), targets)
                for batch, targets in batches[ranks.rank() :: ranks.count()]
            ]
            every = (pair for share in ranks.gathered(own) for pair in share)
            logits, classes = map(torch.cat, zip(*every, strict=True))
            scores[name] = (logits.argmax(1) == classes).double().mean().item()
            if name == "accuracy":
                self.temperature = _temperature(logits, classes)
        return scores, None

    def encode_model(self, notes: Mapping[str, str]) -> bytes:
        spec, notes = self.options.network, {**notes, "temperature": f"{self.temperature:.4f}"}
        bits = self.options.train.weight_bits
        return encode_classifier(
            self.average, spec, self.labels, self.normalisation, self.seen, notes, bits
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "normalisation": self.normalisation,
            "classifier": self.net.state_dict(),
            "average": self.average.state_dict(),
            "optimizer": self.optimiser.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["labels"] != self.labels:
            raise SrganError(
                f"A resumed run cannot change its classes, {', '.join(state['labels'])}."
                " Undo that, or start a run under another name."
            )
        self.net.load_state_dict(state["classifier"])
        self.average.load_state_dict(state["average"])
        self.optimiser.load_state_dict(state["optimizer"])


def _temperature(logits: Tensor, classes: Tensor) -> float:
    """The one under which the true classes are likeliest (Guo and others 2017)."""
    tried = np.geomspace(0.25, 4, 121).tolist()
    return min(tried, key=lambda each: F.cross_entropy(logits / each, classes).item())


def _choose_faces(data: TrainingFaces) -> tuple[list[Example], list[Example], list[Example]]:
    """Real and synthetic faces to train on, and real ones to validate on."""
    parts = splits.by_split(read_examples(data))
    real, val = splits.for_training(parts, data.val_share)
    if data.min_entropy:
        usable = [example for example in real if entropy(example.load()) >= data.min_entropy]
        log.info("%d faces are left out for their low entropy.", len(real) - len(usable))
        if not (real := usable):
            raise SrganError(f"No face has {data.min_entropy} bits. Lower min_entropy.")
    if data.synthetic is None or data.synthetic_share == 0:
        return real, [], val
    synthetic = read_set(data.synthetic)
    judged = [each for name, own in parts.items() if name != "train" for each in own] + val
    copies = splits.duplicates(synthetic, judged)
    if any(copies):
        log.warning(
            "%d synthetic faces copy validation or test faces: left out.", sum(map(bool, copies))
        )
    return real, [each for each, twin in zip(synthetic, copies, strict=True) if not twin], val


def _pool(real: int, synthetic: int, share: float | None, seed: int) -> np.ndarray:
    """The faces of one pass, by index. Synthetic ones are repeated or thinned to their share."""
    wanted = round(real * share / (1 - share)) if share and synthetic else synthetic
    extra = np.resize(rng_for("synthetic", seed).permutation(synthetic), wanted)
    return np.concatenate([np.arange(real), real + extra])
