"""Which device to compute on, and what it can do."""

import logging
import os
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from srgan.errors import SrganError, first_line
from srgan.process.ranks import launched_as

log = logging.getLogger(__name__)


def pick_device(name: str = "auto") -> torch.device:
    """CUDA, then MPS, then the CPU, unless `name` asks for one. Each rank has its own GPU."""
    if name != "auto":
        return _probed(name)
    # Ranks talk through gloo where there is no CUDA, and gloo cannot read MPS's memory.
    has_mps = torch.backends.mps.is_available() and launched_as()[1] == 1
    best = "cuda" if torch.cuda.is_available() else "mps" if has_mps else "cpu"
    try:
        return _probed(best)
    except SrganError as error:
        _warn_once(f"{error} The CPU is used.")
        return torch.device("cpu")


def _probed(name: str) -> torch.device:
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        # A card too old for this build of PyTorch has memory, but fails at its first kernel.
        probe = torch.ones(1, device=name).add_(1)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SrganError(
            f"Device {name} cannot be used ({first_line(error)}). Choose auto, cpu, cuda or mps."
        ) from error
    return probe.device


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def is_out_of_memory(error: BaseException) -> bool:
    return "out of memory" in str(error).lower()  # MPS has no exception type for it.


def send(values: Tensor, device: torch.device) -> Tensor:
    """From the CPU, without waiting for the device where that is safe: MPS could read them late."""
    if device.type != "cuda":
        return values.to(device)
    return values.pin_memory().to(device, non_blocking=True)


def compiled_if_possible(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """`torch.compile` works at the first call, and fails there on a machine with no compiler."""
    current = torch.compile(function, dynamic=False, **settings)

    def call(*arguments: Any) -> Any:
        nonlocal current
        if current is not function:
            try:
                return current(*arguments)
            except Exception as error:  # Each stage of the compiler has its own types.
                if is_out_of_memory(error):
                    raise
                log.warning("torch.compile failed (%s). Going on without it.", first_line(error))
                current = function
        return function(*arguments)

    return call
