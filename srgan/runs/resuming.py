"""Finds the run to continue, and reconciles its options with today's."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from srgan.errors import SrganError
from srgan.process import ranks
from srgan.process.user_code import names_code
from srgan.runs.options import RunOptions
from srgan.runs.run_folder import RunFolder, State, checked_state
from srgan.weights.checkpoints import read_checkpoint

log = logging.getLogger(__name__)
Options = TypeVar("Options", bound=RunOptions)


def run_folder(options: RunOptions, default_root: Path) -> RunFolder:
    if (named := options.path.resume_state) and named.expanduser().is_dir():
        return RunFolder(named)
    return RunFolder((options.path.experiments_root or default_root) / options.name)


def find_state(options: RunOptions, folder: RunFolder, auto_resume: bool) -> State | None:
    named = options.path.resume_state and options.path.resume_state.expanduser()
    state = folder.newest_state() if auto_resume or (named and named.is_dir()) else None
    if state is None and named:
        if not named.is_file():
            raise SrganError(f"{named}: no training state there. Correct path:resume_state.")
        return checked_state(named, read_checkpoint(named))
    if state is None and auto_resume:
        log.info("Nothing to resume in %s: starting at step 0.", folder.path)
    return state


def reconcile(options: Options, state: State, folder: RunFolder) -> Options:
    """The options to go on with. Edits since the run stopped are announced, or refused."""
    try:
        used, asked = (
            type(options).model_validate(state.get(key, state["options"])).model_dump(mode="json")
            for key in ("options", "asked")
        )
    except ValidationError:
        raise SrganError(f"{folder.path}: is another kind of run. Choose another name.") from None
    values = options.model_dump(mode="json")
    named = values["path"].get("pretrain_network_g")
    for key in (key for key in values if key.startswith("network_")):
        # The run's networks may have come from its pretrained file, or from a packaged recipe as an
        # earlier release had it. Only the user's own options may name code to run.
        is_unedited = values[key] == asked[key] or "asked" not in state
        if is_unedited and (not names_code(kind := used[key]["type"]) or kind == named):
            if values[key] != asked[key]:
                log.warning("The run keeps its own %s, which differs from these options'.", key)
                if values[key]["type"] != used[key]["type"]:
                    tuned = options.tuned_to.get(key, ())
                    values["train"] |= {name: used["train"][name] for name in tuned}
            values[key] = used[key]
    edits = {key: edit for key, edit in _edits(used, values) if not key.startswith("path:")}
    if refused := [edit for key, edit in edits.items() if key.startswith(options.fixed)]:
        raise SrganError(
            f"{folder.path}: a resumed run cannot change {', '.join(refused)}."
            " Undo that, or start a run under another name."
        )
    for edit in edits.values() if ranks.rank() == 0 else ():
        log.info("Applying the change of %s.", edit)
    return type(options).model_validate(values)


def _edits(before: Any, now: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name in sorted(before.keys() | now.keys()):
            yield from _edits(before.get(name), now.get(name), f"{key}:{name}".lstrip(":"))
    elif before != now:
        old, new = ("a section" if isinstance(each, dict) else each for each in (before, now))
        yield key, f"{key} from {old} to {new}"


def data_paths(options: RunOptions) -> list[Path]:
    values = _flatten(options.model_dump().get("datasets", {}))
    listed = (value if isinstance(value, tuple) else (value,) for _, value in values)
    return [each.expanduser() for own in listed for each in own if isinstance(each, Path)]


def with_anchored_data(options: Options, started_in: Path) -> Options:
    """Read relative data folders from where the run began, whichever directory resumes it."""

    def anchored(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: anchored(each) for key, each in value.items()}
        if isinstance(value, tuple):
            return tuple(map(anchored, value))
        if not isinstance(value, Path):
            return value
        path = value.expanduser()
        moved = started_in != Path.cwd() and (started_in / path).exists()
        return started_in / path if moved else path

    values = options.model_dump()
    return type(options).model_validate(values | {"datasets": anchored(values["datasets"])})


def _flatten(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}:")
        else:
            yield prefix + key, value
