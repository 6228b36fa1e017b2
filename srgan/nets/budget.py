"""Stops a network that is too large while it is being built, before it takes the memory."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import nn

from srgan.errors import SrganError

MAX_PARAMETERS = 500_000_000
_SPARE = 1_000_000  # A builder may try a small network first, and its count stays in the sum.
_LEAST_COST = 500  # So that a great many tiny layers run out of budget too.


@contextmanager
def at_most(parameters: int, complaint: str) -> Iterator[None]:
    thread, left = threading.get_ident(), parameters

    def count(_module: nn.Module, _name: str, parameter: nn.Parameter | None) -> None:
        nonlocal left
        if parameter is not None and threading.get_ident() == thread:
            # A layer registers its weights before it fills them, while they are only addresses.
            left -= max(parameter.numel(), _LEAST_COST)
            if left < 0:
                raise SrganError(complaint)

    hook = nn.modules.module.register_module_parameter_registration_hook(count)
    try:
        yield
    except RuntimeError as error:
        if not re.search("allocate|overflow", str(error)):
            raise
        raise SrganError(complaint) from error
    finally:
        hook.remove()


@contextmanager
def fitting_file(path: Path) -> Iterator[None]:
    """Allow a network about as large as this file could hold, and leave the caller's randomness."""
    complaint = f"{path}: describes a far larger network than it holds. Use a whole one."
    with at_most(2 * path.stat().st_size + _SPARE, complaint), torch.random.fork_rng(devices=[]):
        yield
