"""A run's folder: its lock and its training states."""

import io
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock, Timeout

from srgan.errors import SrganError
from srgan.process.files import atomic, remove_abandoned
from srgan.weights.checkpoints import check_version, read_checkpoint

STATE_VERSION = 2  # Version 2 adds the options as they were asked for.
STATES_KEPT = 2  # The older one stands in if the disk damages the newer.

log = logging.getLogger(__name__)
State = dict[str, Any]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.models = self.path / "models"
        self.states = self.path / "training_states"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second process from resuming or archiving a run that is still going."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path.with_name(f".{self.path.name}.lock")).acquire(blocking=False)
        except Timeout:
            raise SrganError(
                f"{self.path}: another process is training here. Stop it, or choose another name."
            ) from None
        with held:
            yield

    @property
    def holds_a_run(self) -> bool:
        options = self.path / "options.yml"  # As we write it, it has every section.
        return (
            self.states.is_dir() and options.is_file() and b"\ndist_params:" in options.read_bytes()
        )

    def check_free(self, inputs: Iterable[Path], overwrite: bool, resumes: bool) -> None:
        """A run folder is one output: srgan's as a whole, or else the user's."""
        if not self.path.exists() or (resumes and self.states.is_dir()):
            return
        if not self.path.is_dir():
            raise SrganError(f"{self.path}: is a file. Choose another name for the run.")
        if within := [
            each for each in inputs if each.resolve().is_relative_to(self.path.resolve())
        ]:
            raise SrganError(
                f"{self.path}: holds the run's input, {within[0]}. Give the run another name."
            )
        if any(self.path.iterdir()) and not (self.holds_a_run or overwrite):
            raise SrganError(
                f"{self.path}: exists, and is no run of srgan's. Choose another name, or use"
                " --overwrite to write among its files."
            )

    def start_anew(self) -> None:
        if self.holds_a_run:
            stem = f"{self.path.name}_archived_{time.strftime('%Y%m%d_%H%M%S')}"
            count = len(
                [entry for entry in self.path.parent.iterdir() if entry.name.startswith(stem)]
            )
            archive = self.path.rename(self.path.with_name(stem + (f"_{count}" if count else "")))
            log.info("The earlier run is kept as %s. Use --auto_resume to continue a run.", archive)

    def write_options(self, values: dict[str, Any]) -> None:
        """Left alone if it says the same already, since it may be the file that the user gave."""
        self.states.mkdir(parents=True, exist_ok=True)
        path = self.path / "options.yml"
        with suppress(OSError, yaml.YAMLError):
            if yaml.safe_load(path.read_bytes()) == values:
                return
        with atomic(path) as partial:
            partial.write_bytes(
                yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode()
            )

    def save_state(self, step: int, state: State) -> None:
        # Through memory, so that a full disk is an OSError, and not one of PyTorch's.
        torch.save(state | {"format_version": STATE_VERSION}, data := io.BytesIO())
        with atomic(self.states / f"{step}.state", durable=True) as partial:
            partial.write_bytes(data.getbuffer())
        older = [path for path in self._state_files() if int(path.stem) <= step]
        for path in older[STATES_KEPT:]:
            path.unlink()
        for folder in (self.path, self.models, self.states, self.path / "visualization"):
            remove_abandoned(folder)

    def newest_state(self) -> State | None:
        damaged = []
        for path in self._state_files():
            try:
                state = read_checkpoint(path)
            except SrganError:
                log.warning("%s is damaged, and is passed over.", path)
                damaged.append(path)
            else:
                return checked_state(path, state)
        if damaged:
            raise SrganError(f"{self.states}: no state is whole. Start again, without resuming.")
        return None

    def _state_files(self) -> list[Path]:
        numbered = [path for path in self.states.glob("*.state") if path.stem.isdigit()]
        return sorted(numbered, key=lambda path: -int(path.stem))


def checked_state(path: Path, state: Any) -> State:
    if not isinstance(state, dict) or "format_version" not in state:
        raise SrganError(
            f"{path}: not a training state of srgan. To go on from the weights of another"
            " trainer, set resume_state to null, and name them in pretrain_network_g."
        )
    check_version(path, state["format_version"], STATE_VERSION)
    return state
