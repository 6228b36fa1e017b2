"""Reads and writes any checkpoint as tensors and plain values. Opening one never runs code."""

import json
import pickle
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from srgan.errors import SrganError
from srgan.nets.spec import Network, Tensors

MAX_UNPACKED_BYTES = 8 * 2**30
_WRAPPERS = ("params_ema", "params-ema", "params", "state_dict", "model_state_dict", "model", "net")
_DERIVED = ("relative_position_index", "attn_mask")
_OUTSIDE_PROJECT = re.compile(r"[/\\~]|[A-Za-z]:[/\\]|\.\.[/\\]")


def read_checkpoint(path: Path) -> Any:
    if not path.is_file():
        raise SrganError(f"{path}: no such file. Check the path.")
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load(path.read_bytes())
        _check_unpacked_size(path)
        with warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except SrganError:
        raise
    except Exception as error:  # A damaged archive or pickle can raise nearly anything.
        holds_objects = isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error)
        if holds_objects or "TorchScript" in str(error):
            raise SrganError(
                f"{path}: a pickle of Python objects, which could run code, so it is not opened."
                " Ask its author for the plain state dict."
            ) from None
        raise SrganError(
            f"{path}: incomplete, damaged, or not a .pth or .safetensors weights file."
            " Download or copy it again."
        ) from error


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        # PyTorch stores tensors as they are, and weights hardly compress.
        if unpacked > min(MAX_UNPACKED_BYTES, 20 * path.stat().st_size + 2**20):
            raise SrganError(f"{path}: unpacks to far more than weights do. Use another file.")


def read_notes(path: Path) -> dict[str, str]:
    """The header of a safetensors file."""
    if path.suffix.lower() != ".safetensors":
        return {}
    try:
        with safetensors.safe_open(path, "pt") as file:
            return file.metadata() or {}
    except safetensors.SafetensorError as error:
        raise SrganError(f"{path}: incomplete or damaged. Download or copy it again.") from error


def encode_weights(tensors: Tensors, notes: Mapping[str, str]) -> bytes:
    """A safetensors file. Weights get shared, so their recipe names no folder of their maker's."""
    notes = dict(notes)
    if "recipe" in notes:
        notes["recipe"] = json.dumps(_without_folders(json.loads(notes["recipe"])))
    own = {
        name: value.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, value in tensors.items()
    }
    return safetensors.torch.save(own, notes)


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_folders(each) for each in value]
    if isinstance(value, str) and _OUTSIDE_PROJECT.match(value):
        name = PureWindowsPath(value).name  # It splits at either kind of slash.
        return "~" if name == Path.home().name else name
    return value


def check_version(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise SrganError(f"{path}: format {found} is newer than this release reads. Upgrade srgan.")


def unwrap(checkpoint: Any, preferred: str | None = None) -> Tensors:
    """The tensors of a checkpoint: those under `preferred`, or else the averaged ones."""
    only = next(iter(checkpoint)) if isinstance(checkpoint, dict) and len(checkpoint) == 1 else None
    for key in (preferred, *_WRAPPERS, only):
        if isinstance(checkpoint, dict) and isinstance(checkpoint.get(key), dict):
            checkpoint = checkpoint[key]
    return {
        re.sub(r"^(module\.|_orig_mod\.|netG\.)+", "", str(name)): value
        for name, value in (checkpoint.items() if isinstance(checkpoint, dict) else ())
        if isinstance(value, Tensor)
    }


def without_derived(tensors: Tensors) -> Tensors:
    return {name: value for name, value in tensors.items() if not name.endswith(_DERIVED)}


def with_derived(net: Network) -> Tensors:
    """The state, plus the buffers that we compute and other loaders expect to read."""
    tensors = {name: value.cpu().contiguous() for name, value in net.state_dict().items()}
    return tensors | net.spec.derived_buffers()


def misfits(net: torch.nn.Module, tensors: Tensors) -> list[str]:
    """The names that only one of the two has, or that they give different shapes."""
    wanted = net.state_dict()
    return sorted(
        name
        for name in tensors.keys() | wanted.keys()
        if name not in tensors or name not in wanted or tensors[name].shape != wanted[name].shape
    )
