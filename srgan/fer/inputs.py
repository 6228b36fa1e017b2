"""A set's faces as a classifier sees them, made once and kept in memory."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from srgan.data.seeding import rng_for
from srgan.degradation.options import Degradation
from srgan.degradation.pipeline import degrade
from srgan.errors import SrganError
from srgan.fer.bridge import Bridge
from srgan.fer.examples import Example
from srgan.media.batching import each_of
from srgan.media.tensors import from_unit
from srgan.process.files import atomic
from srgan.process.progress import progress_bar
from srgan.weights.generators import fingerprint

CACHE_VERSION = 1


def reduced(faces: Tensor, scale: int, options: Degradation, rng: np.random.Generator) -> Tensor:
    height, width = (side - side % scale for side in faces.shape[2:])
    if not (height and width):
        raise SrganError(f"A face is under {scale} px, and cannot be reduced. Remove it.")
    return degrade(faces[:, :, :height, :width], scale, options, rng)[0]


def fitted_faces(
    examples: Sequence[Example],
    bridge: Bridge,
    cache: Path,
    degradation: Degradation | None = None,
    copy: int = 0,
) -> Tensor:
    """8-bit NCHW: degraded if asked, enhanced, then fitted. `cache` keeps what an upscaler made."""
    classifier, upscaler, rng = bridge.classifier, bridge.upscaler, rng_for("degraded copy", copy)
    faces = [example.load() for example in examples]
    path = None
    if upscaler:
        settings = (classifier.size, classifier.grey, classifier.preprocessing, degradation, copy)
        key = hashlib.sha256(repr((CACHE_VERSION, fingerprint(upscaler.net), settings)).encode())
        for face in faces:
            key.update(repr(face.shape).encode() + face.tobytes())
        path = cache / f"{key.hexdigest()[:32]}.npy"
        with suppress(OSError, ValueError, EOFError):  # Missing or damaged, it is made again.
            return torch.from_numpy(np.load(path))
    with progress_bar("Preparing faces", len(faces)) as show:

        def prepare(batch: Tensor) -> Tensor:
            show(advance=len(batch))
            if degradation:
                batch = reduced(batch, upscaler.scale if upscaler else 2, degradation, rng)
            return from_unit(classifier.fitted(bridge.enhanced(batch)), torch.uint8)

        fitted = torch.stack(list(each_of(prepare, faces)))
    if path:
        with atomic(path, durable=True) as partial:
            np.save(partial, fitted.numpy())
    return fitted
