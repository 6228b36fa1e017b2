"""Atomic writes, what a killed process leaves of them, and our own folders."""

import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_REPLACE_TRIES = 5

# Takes the path that a file is to have, and yields the one to write to meanwhile.
Writer = Callable[[Path], AbstractContextManager[Path]]


def partial_in(folder: Path, suffix: str = "") -> Path:
    """A hidden name that says which process is at work on it."""
    return folder / f"{PARTIAL_PREFIX}{_HOST}-{os.getpid()}-{secrets.token_hex(4)}{suffix}"


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a hidden sibling to write to. It becomes `path` only if the block succeeds.

    `durable` flushes it to the disk first, so that it survives a power cut as well as a kill.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_in(path.parent, path.suffix)
    try:
        yield partial
        if durable:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)  # The name that the user knows.
        raise
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    for tries_left in reversed(range(_REPLACE_TRIES)):
        try:
            partial.replace(path)
            return
        except PermissionError:  # On Windows, a viewer or a virus scanner holds the old file.
            if not tries_left:
                raise
            time.sleep(0.1)


def remove_abandoned(folder: Path) -> None:
    """Delete the partial files of processes of this machine that have ended, and no others."""
    for path in folder.glob(f"{PARTIAL_PREFIX}{_HOST}-*"):
        import psutil

        owner = re.match(rf"{re.escape(PARTIAL_PREFIX)}\w+-(\d{{1,9}})-[0-9a-f]{{8}}", path.name)
        if not owner or psutil.pid_exists(int(owner[1])):
            continue
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def cache_folder() -> Path:
    """For what can be downloaded or built again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "srgan"


def state_folder() -> Path:
    """For what must be remembered from run to run."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "srgan"
