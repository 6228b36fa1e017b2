"""Training batches: patches cut from faces and degraded, as a function of seed and step."""

import math
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Self

import numpy as np
import torch
from PIL import Image
from pydantic import Field, NonNegativeInt, model_validator
from torch import Tensor
from torch.utils.data import Dataset

from srgan.data.augmentation import recolour, with_strokes
from srgan.data.clips import animated
from srgan.data.labels import canonical
from srgan.data.pairs import Folders, ImageSet, Sample
from srgan.data.seeding import BatchShare, nth_shuffled, rng_for
from srgan.degradation.options import Degradation
from srgan.degradation.pipeline import degrade_clip, spread_lots
from srgan.errors import SrganError, some_of
from srgan.faces.motion import flow_to
from srgan.media.images import ImageFile, read_rgb
from srgan.schema import Range, Share

DETAIL_GRID = 32
# An image a little smaller than a patch is enlarged to fit. Beyond this, it would teach softness.
MAX_STRETCH = 1.05
# Where the eyes of an aligned face lie: left, top, right and bottom, as shares of the image.
EYE_BAND = (0.36, 0.38, 0.64, 0.48)


class PatchOptions(ImageSet):
    dataroot_gt: Folders = Path("datasets/faces/train")
    """Folder of sharp faces, searched recursively, or a list of such folders."""
    gt_size: Annotated[int, Field(gt=0, le=4096)] = 96
    """Side of a target patch. A multiple of `scale`."""
    batch_size_per_gpu: Annotated[int, Field(gt=0, le=4096)] = 16
    """Patches that a device takes at a time."""
    frames: Annotated[int, Field(gt=0, le=64)] = 1
    """For a recurrent network: each patch is set in motion, and becomes a clip of this many."""
    whole: bool = False
    """Take each image whole, resized to `gt_size`, as a classifier would see it."""
    use_hflip: bool = True
    """Mirror half of the patches."""
    use_rot: bool = False
    """Turn patches by multiples of 90 degrees."""
    zoom: Range[Annotated[float, Field(gt=0, le=1)]] = (0.3, 1)
    """Factor by which a face is shrunk before the cut. Unused with `dataroot_lq`."""
    detail_prob: Share = 0.8
    """Share of patches placed in proportion to detail, away from plain backgrounds."""
    eye_prob: Share = 0.2
    """Share of patches centred where an aligned face has its eyes."""
    colour_prob: Share = 0.5
    """Share of patches whose exposure, contrast and colour change. Unused with `dataroot_lq`."""
    stroke_prob: Share = 0
    """Share of patches with thin lines and letters drawn on them, which teaches a model to tell
    those from salt and pepper. Unused with `dataroot_lq`."""
    num_worker_per_gpu: Annotated[int, Field(ge=0, le=256)] | None = None
    """Loader processes. By default none for CPU training, and up to 8 beside a GPU."""
    cache_mb: NonNegativeInt = 2048
    """Memory for decoded images, over all workers. The rest are decoded at each use."""

    @model_validator(mode="after")
    def _clips_are_degraded_here(self) -> Self:
        if (self.frames > 1 or self.whole) and self.dataroot_lq:
            raise ValueError("with frames or whole, inputs are made here. Leave out dataroot_lq")
        return self


# 8-bit NCHW inputs and targets. Of clips, the inputs are floats as a recurrent network takes them,
# and the targets are those of each clip in turn. Labels, if they are asked for, come third.
Batch = tuple[Tensor, ...]


class PatchBatches(Dataset[Batch | SrganError]):
    """Item `step` is one rank's part of that step's batch, whichever process is asked for it."""

    def __init__(
        self,
        options: PatchOptions,
        degradation: Degradation,
        scale: int,
        seed: int,
        share: BatchShare,
        workers: int = 0,
    ) -> None:
        self.options, self.degradation = options, degradation
        self.scale, self.seed, self.share = scale, seed, share
        stretch = 1 if options.dataroot_lq else MAX_STRETCH
        least = scale if options.whole else math.ceil(options.gt_size / stretch)
        self.samples = options.samples(scale, least)
        self._classes: list[int] | None = None
        self._cache: dict[ImageFile, tuple[Image.Image, np.ndarray]] = {}
        self._cache_room = options.cache_mb * 2**20 // max(workers, 1)

    def label_by(self, labels: Sequence[str]) -> None:
        """Give each sample's class too: the place among these of the folder that it is in."""
        folders = [PurePosixPath(each.own_name).parts[:-1] for each in self.samples]
        found = [[each for each in map(canonical, own) if each in labels] for own in folders]
        if lacking := [each.name for each, own in zip(self.samples, found, strict=True) if not own]:
            raise SrganError(
                f"{some_of(lacking, 3)}: in no folder named {', '.join(labels)}. Sort the faces"
                " into those, or set label_share to 0."
            )
        self._classes = [labels.index(own[0]) for own in found]

    def __getitem__(self, step: int) -> Batch | SrganError:
        lots = spread_lots(self.share.total, rng_for("chains", self.seed, step))[self.share.own]
        try:
            pairs = list(map(self._pair, self.share.positions(step), lots))
        except SrganError as error:
            return error  # Raised in a worker, it would arrive wrapped in a traceback.
        inputs, targets = (
            torch.from_numpy(np.stack(side)).movedim(-1, -3) for side in zip(*pairs, strict=True)
        )
        if self._classes is None:
            return inputs, targets.flatten(0, -4)
        classes = torch.tensor(
            [self._classes[self._index(each)] for each in self.share.positions(step)]
        )
        return inputs, targets.flatten(0, -4), classes.repeat_interleave(self.options.frames)

    def _index(self, position: int) -> int:
        return nth_shuffled(position, len(self.samples), self.seed)

    def _pair(self, position: int, lot: float) -> tuple[np.ndarray, np.ndarray]:
        rng = rng_for("patch", self.seed, position)
        sample = self.samples[self._index(position)]
        target, *ready_made = self._cut(sample, rng)
        if ready_made:
            return ready_made[0], target
        if (frames := self.options.frames) == 1:
            inputs, targets = degrade_clip(target[None], self.scale, self.degradation, rng, lot)
            return inputs[0], targets[0]
        clip = animated(np.ascontiguousarray(target), frames, self.scale, rng)
        inputs, targets = degrade_clip(clip, self.scale, self.degradation, rng, lot)
        flows = list(map(flow_to, inputs[:-1], inputs[1:]))
        flows = [np.zeros_like(flows[0]), *flows]
        return np.concatenate([inputs / np.float32(255), flows], 3), targets

    def _decoded(self, path: ImageFile) -> tuple[Image.Image, np.ndarray]:
        if path in self._cache:
            return self._cache[path]
        image = read_rgb(path)
        detail = np.ones(1) if self.options.whole else _cumulative_detail(image)
        entry, cost = (image, detail), 4 * image.width * image.height
        if cost <= self._cache_room:  # Every image is as likely as another, so none is evicted.
            self._cache[path] = entry
            self._cache_room -= cost
        return entry

    def _cut(self, sample: Sample, rng: np.random.Generator) -> list[np.ndarray]:
        options, scale = self.options, self.scale
        image, detail = self._decoded(sample.target)
        zoom = 1 if sample.source else rng.uniform(*options.zoom)
        span = min(round(options.gt_size / zoom), *sample.size)
        corner = self._centre(detail, rng) * sample.size - span / 2
        corner = corner.clip(0, np.subtract(sample.size, span)).astype(int)
        left, top = (corner // scale * scale).tolist()  # Pillow refuses NumPy's integers.
        box = (left, top, left + span, top + span)
        if options.whole:
            box = 0, 0, *image.size
        patches = [image.resize((options.gt_size,) * 2, Image.Resampling.LANCZOS, box)]
        if sample.source:
            small = (left // scale, top // scale, box[2] // scale, box[3] // scale)
            patches.append(self._decoded(sample.source)[0].crop(small))
        else:
            if rng.random() < options.colour_prob:
                patches = [recolour(patches[0], rng)]
            if rng.random() < options.stroke_prob:
                patches = [with_strokes(patches[0], scale, rng)]
        direction = -1 if options.use_hflip and rng.random() < 0.5 else 1
        turns = int(rng.integers(4)) * options.use_rot
        return [np.rot90(np.asarray(patch)[:, ::direction], turns) for patch in patches]

    def _centre(self, detail: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < self.options.eye_prob:
            return rng.uniform(EYE_BAND[:2], EYE_BAND[2:])
        if rng.random() < self.options.detail_prob:
            row, column = divmod(np.searchsorted(detail, rng.random() * detail[-1]), DETAIL_GRID)
            return (np.array([column, row]) + rng.random(2)) / DETAIL_GRID
        return rng.random(2)


def _cumulative_detail(image: Image.Image) -> np.ndarray:
    side = 4 * DETAIL_GRID
    grey = np.asarray(image.resize((side, side), Image.Resampling.NEAREST).convert("L"), np.float32)
    edges = np.hypot(*np.gradient(grey)).reshape(DETAIL_GRID, 4, DETAIL_GRID, 4).mean((1, 3))
    return np.cumsum(np.sqrt(edges) * (edges > 1) + 1e-3)  # The root keeps skin in beside outlines.
