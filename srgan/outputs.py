"""The one answer to "may I write here?", which every command asks.

srgan replaces or removes a file only if it wrote that file, from the same source, and the file is
unchanged since; or if the file is empty; or with `--overwrite`. It never replaces an input.
"""

import copy
import logging
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from srgan.errors import SrganError, first_line
from srgan.process.files import atomic, remove_abandoned, state_folder
from srgan.process.ledger import LEDGER_NAME, Entry, Ledger, content_digest, digest, stamp

log = logging.getLogger(__name__)
Source = Path | str | int  # A file or folder; a name, such as a bundled model's; or a camera.


class Outputs:
    """The files that one command makes from `sources`. `claim` them before the work begins."""

    def __init__(self, command: str, sources: Sequence[Source], overwrite: bool = False) -> None:
        self.command, self.overwrite = command, overwrite
        self._inputs: set[tuple[int, int]] = set()
        self._ledgers: dict[Path, list[tuple[str, Ledger]]] = {}
        self._opened: dict[Path, Ledger] = {}
        self._folders: set[Path] = set()
        self._swept: set[Path] = set()
        # Under which version 1 may have written a folder's files. It kept no other proof.
        self.earlier_settings: Sequence[str] = ()
        # No two recordings of a camera are the same source.
        self.sources = [secrets.token_hex() if isinstance(each, int) else each for each in sources]
        self.protect(each for each in self.sources if isinstance(each, Path))

    def protect(self, inputs: Iterable[Path | None]) -> None:
        """These are inputs too, under whatever name or link they are met."""
        self._inputs.update(filter(None, (_identity(path) for path in inputs if path)))

    def of(self, source: Path) -> "Outputs":
        """The same owner, for the files that come from one input among many."""
        view = copy.copy(self)
        view.sources = [source]
        return view

    def keep_ledger_in(self, folder: Path) -> None:
        """For a folder of many outputs, so that its record moves with it."""
        self._folders.add(folder.resolve())

    def claim(self, *paths: Path) -> None:
        for path in paths:
            if not os.path.lexists(path):
                _check_can_make(path)
            elif _identity(path) in self._inputs:
                raise SrganError(f"{path}: is an input, and would be lost. Choose another output.")
            elif path.exists() and not path.is_file():
                raise SrganError(f"{path}: is a folder or a device. Name a file.")
            elif not self.overwrite and (objection := self._objection(path)):
                raise SrganError(f"{path}: {objection}. Move it, or use --overwrite.")

    @contextmanager
    def writing(self, path: Path, settings: str | None = None) -> Iterator[Path]:
        """Yield a file to write to, which then becomes `path`. `settings` are for `is_done`."""
        self.claim(path)
        if path.parent not in self._swept:
            self._swept.add(path.parent)
            remove_abandoned(path.parent)
        with atomic(path) as partial:
            yield partial
            self.claim(path)  # Someone may have saved there meanwhile.
            self._record(path, content_digest(partial), settings)

    def write(self, path: Path, data: bytes, settings: str | None = None) -> None:
        with self.writing(path, settings) as partial:
            partial.write_bytes(data)

    def remove_stale(self, path: Path) -> None:
        """Remove an earlier run's file that this run has none in place of."""
        if path.is_file() and (not self.overwrite or self.knows(path)):
            self.claim(path)
            path.unlink()

    def knows(self, path: Path) -> bool:
        """Whether srgan ever wrote a file of this name."""
        return bool(self._entries(path))

    def is_done(self, path: Path, settings: str) -> bool:
        """Whether this is, untouched, what these settings made of the source as it is now."""
        if not path.is_file() or not (entries := self._entries(path)):
            return False
        wanted = self._stamp(settings)
        if current := [each for each in entries if each.stamp == wanted]:
            content = content_digest(path)
            return any(each.content == content and self._is_ours(each, path) for each in current)
        return self.is_from_version_1(path, [settings])

    def is_from_version_1(self, path: Path, settings: Sequence[str]) -> bool:
        stamps = {each.stamp for each in self._entries(path) if not each.content}
        return bool(stamps) and any(self._stamp(each, path) in stamps for each in settings)

    def adopt(self, path: Path, settings: str | None = None) -> None:
        """Record a file that srgan is known to have written from this source."""
        self._record(path, content_digest(path), settings)

    def _objection(self, path: Path) -> str | None:
        if path.is_file() and not path.stat().st_size:
            return None
        if path.is_symlink() or not (entries := self._entries(path)):
            return "exists, and srgan has no record of writing it"
        if self.is_from_version_1(path, self.earlier_settings):
            return None
        content = content_digest(path)
        if not (unchanged := [each for each in entries if each.content == content]):
            return "has changed since srgan wrote it"
        if not any(self._is_ours(each, path) for each in unchanged):
            return "was made from another input, or by another command"
        return None

    def _is_ours(self, entry: Entry, path: Path) -> bool:
        source, nearby = self._source_digests(path)
        return entry.source == source or entry.nearby_source == nearby

    def _source_digests(self, path: Path) -> tuple[str, str]:
        names = nearby = sorted(
            os.path.realpath(each) if isinstance(each, Path) else each for each in self.sources
        )
        with suppress(ValueError):  # There is no way from one drive to another.
            folder = os.path.realpath(path.parent)
            nearby = [
                os.path.relpath(name, folder) if os.path.isabs(name) else name for name in names
            ]
        return digest(repr((self.command, names))), digest(repr((self.command, nearby)))

    def _stamp(self, settings: str, *more: Path) -> str:
        return stamp(settings, *(each for each in self.sources if isinstance(each, Path)), *more)

    def _entries(self, path: Path) -> list[Entry]:
        ledgers = self._ledgers_for(path.parent)
        return [each for prefix, ledger in ledgers for each in ledger.entries(prefix + path.name)]

    def _record(self, path: Path, content: str, settings: str | None) -> None:
        central, *marks = self._ledgers_for(path.parent)
        prefix, ledger = next(
            (
                each
                for each in marks
                if each[1].path.parent in self._folders and not each[1].is_foreign
            ),
            central,
        )
        done = "-" if settings is None else self._stamp(settings)
        try:
            ledger.record(prefix + path.name, Entry(done, content, *self._source_digests(path)))
        except OSError as error:  # A read-only home is no reason to lose the work.
            log.warning("%s: %s, so a rerun needs --overwrite.", ledger.path, first_line(error))

    def _ledgers_for(self, folder: Path) -> list[tuple[str, Ledger]]:
        """Each that may know this folder's files, with what goes before their names in it.

        The first is in the user's state folder, so that a single output has nothing beside it.
        """
        if folder not in self._ledgers:
            real = folder.resolve()
            places = [("", state_folder() / "outputs" / digest(str(real)))]
            for above in (real, *real.parents):
                prefix = "".join(f"{part}/" for part in real.relative_to(above).parts)
                places.append((prefix, above / LEDGER_NAME))
            for _, path in places:
                if path not in self._opened:
                    self._opened[path] = Ledger(path)
            self._ledgers[folder] = [(prefix, self._opened[path]) for prefix, path in places]
        return self._ledgers[folder]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_dev, stat.st_ino


def _check_can_make(path: Path) -> None:
    above = next(each for each in path.absolute().parents if os.path.lexists(each))
    if not above.is_dir():
        raise SrganError(f"{above}: is a file, so {path} cannot be made. Choose another output.")
    if not os.access(above, os.W_OK):
        raise SrganError(f"{above}: may not be written to. Choose another output.")
