"""Where a set's images are kept: a folder, or an LMDB database as BasicSR writes it."""

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from srgan.errors import SrganError, first_line, missing_extra
from srgan.media.images import ImageFile
from srgan.media.inputs import list_images
from srgan.media.tables import open_text

_opened: dict[Path, Any] = {}  # LMDB lets a process open a database only once.


@dataclass(frozen=True)
class LmdbEntry:
    """An encoded image that reads like a file."""

    database: Path
    key: str

    def __str__(self) -> str:
        return str(self.database / self.key)

    def read_bytes(self) -> bytes:
        with _environment(self.database.resolve()).begin() as transaction:
            if (data := transaction.get(self.key.encode())) is None:
                raise SrganError("is in meta_info.txt, but not in the database. Build it again.")
        return data

    def open(self, _mode: str, /) -> BinaryIO:
        return io.BytesIO(self.read_bytes())


def stored_images(root: Path, is_lmdb: bool) -> dict[str, ImageFile]:
    """By name within the store."""
    if not is_lmdb:
        return {name: root / name for name in list_images(root)}
    _environment(root.resolve())
    names = listed_names(root / "meta_info.txt")
    return {name: LmdbEntry(root, os.path.splitext(name)[0]) for name in names}


def listed_names(path: Path) -> list[str]:
    """The images of a meta-information file, whose lines are such as `0001.png (480,480,3) 1`."""
    with open_text(path) as file:
        lines = file.read().removeprefix("\ufeff").splitlines()
    names = [re.sub(r"\s+\([\d,\s]+\)(\s+\d+)?$", "", line.strip()) for line in lines]
    if not any(names):
        raise SrganError(f"{path}: lists no image. Write one name a line.")
    return [name.replace("\\", "/") for name in names if name]


def _environment(database: Path) -> Any:
    if database not in _opened:
        with missing_extra("LMDB", "basicsr"):
            import lmdb
        try:
            _opened[database] = lmdb.open(str(database), readonly=True, lock=False, readahead=False)
        except lmdb.Error as error:
            raise SrganError(
                f"{database}: not an LMDB database ({first_line(error)}). Correct io_backend."
            ) from error
    return _opened[database]


def _close_all() -> None:
    while _opened:
        _opened.popitem()[1].close()


if hasattr(os, "register_at_fork"):  # An open database does not survive into a loader's worker.
    os.register_at_fork(before=_close_all)
