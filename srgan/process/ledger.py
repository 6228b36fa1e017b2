"""The record of which files in a folder srgan wrote. It holds digests, and no name or picture."""

import hashlib
import os
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

LEDGER_NAME = ".srgan-done"
_HEADER = b"srgan ledger "
_VERSION = b"2"


class Entry(NamedTuple):
    """Version 1 has only the stamp, which there covers the output's size and time too."""

    stamp: str  # All that would make the output stale.
    content: str = ""
    source: str = ""
    nearby_source: str = ""  # As seen from the output, so that the two can be moved together.


class Ledger:
    """A line for each time that a file was written. Several processes may add to it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        self.is_foreign = path.is_symlink()
        with suppress(OSError), path.open("rb") as file:
            self.is_foreign |= file.read(len(_HEADER)) not in (b"", _HEADER)
            for line in () if self.is_foreign else file:
                name, *fields = line.decode(errors="replace").split() or [""]
                if len(fields) in (1, len(Entry._fields)):  # A kill can cut a line short.
                    self._entries[name].append(Entry(*fields))

    def entries(self, name: str) -> list[Entry]:
        return self._entries.get(digest(name), [])

    def record(self, name: str, entry: Entry) -> None:
        """Call it before the output gets its name: a kill between the two then only redoes it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, self.path.open("ab") as file:
            start = b"" if file.tell() else _HEADER + _VERSION
            file.write(start + f"\n{digest(name)} {' '.join(entry)}\n".encode())
            self._entries[digest(name)].append(entry)


def digest(text: str) -> str:
    return hashlib.blake2b(os.fsencode(text), digest_size=8).hexdigest()


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def stamp(settings: str, *files: Path) -> str:
    stats = [file.stat() for file in files]
    return digest(f"{settings} {[(each.st_size, each.st_mtime_ns) for each in stats]}")
