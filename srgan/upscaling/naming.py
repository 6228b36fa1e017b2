"""The names of the outputs of many inputs."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from srgan.errors import SrganError
from srgan.media.images import WRITABLE
from srgan.media.inputs import Input
from srgan.media.video import VIDEO_SUFFIXES, video_name


def checked_suffix(format_name: str) -> str:
    suffix, valid = "." + format_name.lower().lstrip("."), [*WRITABLE, *VIDEO_SUFFIXES]
    if suffix not in valid:
        raise SrganError(f"srgan writes no {suffix} files. Choose one of {' '.join(valid)}.")
    return suffix


def output_names(inputs: Sequence[Input], suffix: str | None) -> Iterator[str]:
    """A file whose new name another also wants keeps its old suffix too, as in a.jpg.png."""
    renamed = [_renamed(each, suffix) for each in inputs]
    if suffix and not any(name.endswith(suffix) for name in renamed):
        raise SrganError(
            f"No {inputs[0].kind} can be written as {suffix}. Choose another --format."
        )
    wanted = Counter(name.casefold() for name in renamed)
    for each, new in zip(inputs, renamed, strict=True):
        if new != each.name and wanted[new.casefold()] > 1:
            ending, new = os.path.splitext(new)[1], each.name
            while new == each.name or wanted[new.casefold()]:
                new += ending
            wanted[new.casefold()] += 1
        yield new


def _renamed(source: Input, suffix: str | None) -> str:
    """`suffix` applies to the inputs of its own kind."""
    if source.kind == "video":
        return video_name(source.name, suffix)
    stem, own = os.path.splitext(source.name)
    return stem + next(each for each in (suffix or "", own, ".png") if each.lower() in WRITABLE)
