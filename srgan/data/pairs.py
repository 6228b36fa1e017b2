"""Sets of targets, alone or beside ready-made inputs: matched, checked, and read as pairs."""

import os
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from torch import Tensor

from srgan.data.seeding import rng_for
from srgan.data.stores import listed_names, stored_images
from srgan.degradation.options import Degradation
from srgan.degradation.pipeline import degrade
from srgan.errors import SrganError, some_of
from srgan.media.images import ImageFile, read_rgb, read_size
from srgan.media.tensors import to_tensor
from srgan.schema import Section


@dataclass(frozen=True)
class Sample:
    name: str  # The target's path within its folder.
    target: ImageFile
    source: ImageFile | None  # The ready-made input, if there is one.
    size: tuple[int, int]  # The width and height of the target that are used: whole input pixels.
    own_name: str  # The same as `name`, but for the number of its folder among several.


class Backend(Section):
    type: Literal["disk", "lmdb"] = "disk"
    """With `lmdb`, the folders are databases as BasicSR writes them."""


Folders = Path | Annotated[tuple[Path, ...], Field(min_length=1)]


class ImageSet(Section):
    name: Annotated[str, Field(coerce_numbers_to_str=True)] = "faces"
    """A label."""
    dataroot_gt: Folders
    dataroot_lq: Path | None = None
    """Folder of ready-made inputs under the same names, used as they are."""
    filename_tmpl: Annotated[str, Field(pattern=r"^[^{}]*\{\}[^{}]*$")] = "{}"
    """An input's stem, where `{}` is its target's."""
    meta_info_file: Path | None = None
    """A list of the targets to use, one a line."""
    io_backend: Backend = Backend()

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.dataroot_gt,) if isinstance(self.dataroot_gt, Path) else self.dataroot_gt

    @model_validator(mode="after")
    def _names_mean_one_folder(self) -> Self:
        if len(self.folders) > 1 and (self.dataroot_lq or self.meta_info_file):
            raise ValueError("dataroot_lq and meta_info_file go with a single dataroot_gt")
        return self

    def samples(self, scale: int, min_side: int) -> list[Sample]:
        if len(self.folders) == 1:
            return self._samples_of(self.folders[0], scale, min_side)
        return [
            replace(sample, name=f"{number}/{sample.name}")  # Two folders may share a name.
            for number, root in enumerate(self.folders, 1)
            for sample in self._samples_of(root, scale, min_side)
        ]

    def _samples_of(self, root: Path, scale: int, min_side: int) -> list[Sample]:
        is_lmdb = self.io_backend.type == "lmdb"
        targets = stored_images(root, is_lmdb)
        if self.meta_info_file:
            listed = listed_names(self.meta_info_file)
            if missing := [name for name in listed if name not in targets]:
                raise SrganError(
                    f"{self.meta_info_file}: {root} lacks {some_of(missing)}. Correct the list."
                )
            targets = {name: targets[name] for name in listed}
        partners = {}
        if self.dataroot_lq:
            # BasicSR pairs the entries of two databases by key alone.
            template = "{}" if is_lmdb else self.filename_tmpl
            partners = _match(list(targets), self.dataroot_lq, is_lmdb, template)
        return _checked(root, targets, partners, scale, min_side)


def find_samples(targets: Path, sources: Path | None, scale: int, min_side: int) -> list[Sample]:
    return ImageSet(dataroot_gt=targets, dataroot_lq=sources).samples(scale, min_side)


def _checked(
    root: Path,
    targets: dict[str, ImageFile],
    partners: dict[str, ImageFile],
    scale: int,
    min_side: int,
) -> list[Sample]:
    """Check every header before any work, and list all the files of a kind of fault at once."""
    samples, unreadable, mismatched = [], [], []
    for name, target in targets.items():
        source = partners.get(name)
        try:
            full = read_size(target)
            small = read_size(source) if source else (full[0] // scale, full[1] // scale)
        except SrganError as error:
            unreadable.append(error)
            continue
        if any(abs(big - side * scale) >= scale for big, side in zip(full, small, strict=True)):
            mismatched.append(f"{name} ({full[0]}x{full[1]} and {small[0]}x{small[1]})")
        width, height = (min(full[axis] // scale, small[axis]) * scale for axis in (0, 1))
        samples.append(Sample(name, target, source, (width, height), name))
    if unreadable:
        raise SrganError(some_of(unreadable))
    if mismatched:
        raise SrganError(
            f"{root}: these targets are not {scale} times their inputs: {some_of(mismatched)}."
            " Correct the scale, or remove the pairs."
        )
    if tiny := [sample.name for sample in samples if min(sample.size) < min_side]:
        raise SrganError(
            f"{root}: these images are smaller than the {min_side} px needed: {some_of(tiny)}."
            " Remove them, or for training lower gt_size."
        )
    return samples


def _match(names: list[str], sources: Path, is_lmdb: bool, template: str) -> dict[str, ImageFile]:
    """Pair by relative path without the suffix, or with it where two files share a stem."""
    stored, by_stem = stored_images(sources, is_lmdb), defaultdict(list)
    for name in stored:
        by_stem[os.path.splitext(name)[0]].append(name)
    partners = {}
    for name in names:
        path = PurePosixPath(name)
        wanted = str(path.with_stem(template.format(path.stem)))
        candidates = by_stem[os.path.splitext(wanted)[0]]
        if wanted in candidates or len(candidates) == 1:
            partners[name] = stored[wanted if wanted in candidates else candidates[0]]
    if missing := [name for name in names if name not in partners]:
        raise SrganError(
            f"{sources}: no single input for {some_of(missing)}. Give each its target's name."
        )
    return partners


def fixed_pair(sample: Sample, scale: int, degradation: Degradation) -> tuple[Tensor, Tensor]:
    """The whole input and target. The noise follows from the name, so every run sees the same."""
    width, height = sample.size
    target = to_tensor(read_rgb(sample.target))[:, :, :height, :width]
    if sample.source:
        return to_tensor(read_rgb(sample.source))[:, :, : height // scale, : width // scale], target
    seed = zlib.crc32(sample.name.encode(errors="surrogateescape"))
    return degrade(target, scale, degradation, rng_for("fixed pair", seed))
