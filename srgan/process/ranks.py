"""This process's place among those that `torchrun` starts. Alone, it is rank 0 of 1."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

Value = TypeVar("Value")


def launched_as() -> tuple[int, int]:
    """The rank and the number of ranks that the launcher gave this process."""
    if not {"RANK", "WORLD_SIZE"} <= os.environ.keys():
        return 0, 1
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


@contextmanager
def joined(device: torch.device, backend: str | None = None) -> Iterator[None]:
    """Within it, the functions below act over all ranks."""
    if launched_as()[1] == 1 or _is_joined():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    has_nccl = device.type == "cuda" and dist.is_nccl_available()  # Windows has none.
    dist.init_process_group((backend or "nccl") if has_nccl else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def _is_joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def rank() -> int:
    return dist.get_rank() if _is_joined() else 0


def count() -> int:
    return dist.get_world_size() if _is_joined() else 1


def from_first(value: Value) -> Value:
    """Rank 0's value, on every rank."""
    box = [value]
    if _is_joined():
        dist.broadcast_object_list(box)
    return box[0]


def gathered(value: Value) -> list[Value]:
    """Every rank's value, on every rank."""
    if not _is_joined():
        return [value]
    values: list[Any] = [None] * count()
    dist.all_gather_object(values, value)
    return values


def largest(value: float) -> float:
    if not _is_joined():
        return value
    device = "cuda" if dist.get_backend() == "nccl" else "cpu"
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    dist.all_reduce(shared, dist.ReduceOp.MAX)
    return shared.item()


def mean(values: Tensor) -> Tensor:
    if _is_joined():
        dist.all_reduce(values := values / count())
    return values
