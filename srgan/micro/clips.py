"""A clip on disk: a folder of numbered frames, or a video."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from srgan.errors import SrganError
from srgan.media.images import Picture, read_rgb
from srgan.media.inputs import distinct_names, find_inputs, kind_of, list_images
from srgan.media.video import VideoReader

MIN_FRAMES, MAX_FRAMES = 3, 5000


@dataclass(frozen=True)
class Clip:
    name: str
    path: Path
    files: dict[int, str | None]  # By frame number, in order. A video's frames have no file.
    subject: str | None = None
    label: str | None = None
    apex: int | None = None  # A position in `files`, from 0.

    def frames(self) -> Iterator[np.ndarray]:
        """8-bit RGB."""
        if self.path.is_dir():
            yield from (np.asarray(read_rgb(self.path / str(file))) for file in self.files.values())
            return
        with VideoReader(self.path) as reader:
            for frame in reader:
                if frame.number + 1 in self.files:
                    yield np.asarray(Picture(frame.pixels).to_srgb())


def find_clips(sources: Sequence[Path]) -> dict[str, Path]:
    """By name. A folder with images in it is one clip; any other is searched for videos."""
    clips: dict[str, Path] = {}
    for source, name in zip(sources, distinct_names(sources), strict=True):
        if source.is_dir() and not any(kind_of(each) == "image" for each in source.glob("[!.]*")):
            prefix = f"{name}/" if len(sources) > 1 else ""
            clips |= {prefix + each.name: each.path for each in find_inputs([source], ["video"])}
        elif source.exists():
            clips[name] = source
        else:
            raise SrganError(f"{source}: no such file or folder. Check the path.")
    return clips


def open_clip(path: Path, name: str | None = None) -> Clip:
    """A video's frames are numbered from 1, and a file by the last number in its name."""
    files: dict[int, str | None] = {}
    if kind_of(path) == "video":
        with VideoReader(path) as reader:
            files = {frame.number + 1: None for frame in itertools.islice(reader, MAX_FRAMES + 1)}
            if len(files) <= MAX_FRAMES:
                reader.check_whole()
    elif path.is_file():
        raise SrganError(f"{path}: not a clip. Give a video, or a folder of numbered frames.")
    else:
        for file in list_images(path, skip=Path.is_dir):
            if not (numbers := re.findall(r"\d+", Path(file).stem)):
                raise SrganError(f"{path / file}: has no frame number. Rename or remove it.")
            if files.setdefault(number := int(numbers[-1]), file) != file:
                raise SrganError(f"{path}: {files[number]} and {file} are one frame. Keep one.")
    if not MIN_FRAMES <= len(files) <= MAX_FRAMES:
        raise SrganError(f"{path}: a clip has {MIN_FRAMES} to {MAX_FRAMES} frames. Cut it to that.")
    return Clip(name or path.resolve().name, path, dict(sorted(files.items())))
