"""The one way in: from files and folders to the images and videos among them."""

import logging
import mimetypes
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from srgan.errors import SrganError, first_line, some_of
from srgan.media.images.reading import image_suffixes, is_image
from srgan.media.video.container import holds_video, video_suffixes
from srgan.process.files import PARTIAL_PREFIX
from srgan.process.ledger import LEDGER_NAME

Kind = Literal["image", "video"]
Skip = Callable[[Path], bool]
# What systems and srgan itself leave in folders. Nobody misses these.
_LITTER = ("._", ".DS_Store", "Thumbs.db", "desktop.ini", LEDGER_NAME, PARTIAL_PREFIX)

log = logging.getLogger(__name__)


class Input(NamedTuple):
    name: str  # Its path within its folder, which names its output or its rows.
    own_name: str  # The same, without what tells several inputs apart.
    kind: Kind
    location: str  # A `Path` for each of 100,000 files would be a noticeable share of memory.

    @property
    def path(self) -> Path:
        return Path(self.location)


def kind_of(path: Path) -> Kind | None:
    """The libraries decide. A name counts only if none of them knows the content.

    A damaged file thus keeps its kind, and is reported as damaged by whoever reads it.
    """
    if path.exists() and not path.is_file():
        return None
    suffix = path.suffix.lower()
    is_named_image = suffix in image_suffixes()
    if is_named_image and is_image(path):
        return "image"
    is_named_video = suffix in video_suffixes()
    if is_named_video and holds_video(path):  # First, since Motion JPEG starts as a photo does.
        return "video"
    if is_image(path):
        return "image"
    if holds_video(path):
        return "video"
    if is_named_image:
        return "image"
    is_video_type = mimetypes.types_map.get(suffix, "").startswith("video/")
    return "video" if is_video_type or suffix in (".mkv", ".wmv", ".mts", ".m2ts") else None


def find_inputs(
    sources: Sequence[Path],
    kinds: Sequence[Kind] = ("image", "video"),
    skip: Skip = lambda _: False,
) -> list[Input]:
    """Folders are searched recursively, less the files and folders to `skip`.

    Whatever else is left out is counted and named.
    """
    sources = list({os.path.abspath(each): each for each in sources}.values())
    found: list[Input] = []
    for source, name in zip(sources, distinct_names(sources), strict=True):
        if source.is_dir():
            found += _in_folder(source, f"{name}/" if len(sources) > 1 else "", kinds, skip)
        elif not source.exists():
            raise SrganError(f"{source}: no such file or folder. Check the path.")
        elif kind := kind_of(source):
            if kind not in kinds:
                raise SrganError(f"{source}: this command takes no {kind}. Give {kinds[0]}s.")
            found.append(Input(name, source.name, kind, str(source)))
        else:
            raise SrganError(f"{source}: not an image or a video of a known format. Convert it.")
    return found


def list_images(folder: Path, skip: Skip = lambda _: False) -> list[str]:
    """Sorted relative paths of the images below `folder`."""
    if not folder.is_dir():
        raise SrganError(f"{folder}: no such folder. Check the path.")
    return [each.name for each in _in_folder(folder, "", ["image"], skip)]


def walk(
    folder: Path, skip: Skip = lambda _: False, left_out: list[str] | None = None
) -> Iterator[tuple[str, Path]]:
    """Each visible file with its relative name. Links are followed, to each folder once."""

    def unreadable(error: OSError) -> None:
        raise SrganError(f"{error.filename}: {first_line(error)}. Make it readable, or move it.")

    left_out = [] if left_out is None else left_out
    above = folder.resolve()
    visited = {above, *above.parents}
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        here = Path(parent)
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        names, folders[:] = sorted(folders, key=lambda name: ((here / name).is_symlink(), name)), []
        for name in names:
            if name.startswith(_LITTER) or skip(here / name):
                continue
            if name.startswith(".") or (real := (here / name).resolve()) in visited:
                left_out.append(f"{prefix}{name}/")
            else:
                visited.add(real)
                folders.append(name)
        for name in sorted(files):
            if name.startswith(_LITTER) or skip(path := here / name):
                continue
            if name.startswith("."):
                left_out.append(prefix + name)
            else:
                yield prefix + name, path


def _in_folder(folder: Path, prefix: str, kinds: Sequence[Kind], skip: Skip) -> list[Input]:
    found, left_out = [], list[str]()
    for name, path in walk(folder, skip, left_out):
        if (kind := kind_of(path)) and kind in kinds:
            found.append(Input(prefix + name, name, kind, str(path)))
        else:
            left_out.append(name)
    wanted = " or ".join(f"{kind}s" for kind in kinds)
    if left_out:
        log.warning(
            "%s: %d left out, as hidden, linked twice or not %s: %s.",
            *(folder, len(left_out), wanted, some_of(left_out)),
        )
    if not found:
        raise SrganError(f"{folder}: holds no {wanted}. Check the path.")
    return sorted(found)


def distinct_names(sources: Sequence[Path]) -> list[str]:
    """Their own names, with as many of their folders as it takes to tell them apart."""
    parts = [Path(os.path.abspath(each)).parts[1:] for each in sources]
    for depth in range(1, max(map(len, parts)) + 1):
        names = ["/".join(each[-depth:]) for each in parts]
        if len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{number}/{each.name}" for number, each in enumerate(sources, 1)]
