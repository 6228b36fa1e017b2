"""OpenVINO, without its telemetry, as a function from tensor to tensor."""

import sys
import threading
from functools import cache
from types import ModuleType
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor


def import_openvino() -> ModuleType:
    """OpenVINO reports to its maker, unless its telemetry package cannot be imported.

    That stays so for the whole process, since parts of it that load later try again.
    """
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@cache
def openvino_core() -> Any:
    """One for the life of the process.

    Each core installs a stack for signal handlers and frees it when it goes. With two, a freed one
    can stay installed, and the next Ctrl-C is a segmentation fault.
    """
    return import_openvino().Core()


def compile_settings(mixed: bool = False) -> dict[str, Any]:
    """For fp32 throughout or, if `mixed`, for the precisions that the graph itself has."""
    # Left alone, it would compute in bf16 where it can, and pin its threads to cores.
    return {
        "INFERENCE_PRECISION_HINT": "dynamic" if mixed else "f32",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_CPU_PINNING": False,
    }


class CompiledModel:
    """Gives the first output, on the CPU. It may be called from several threads."""

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self._request, self._lock = compiled.create_infer_request(), threading.Lock()

    @classmethod
    def of(cls, model: Any, mixed: bool = False) -> Self:
        return cls(openvino_core().compile_model(model, "CPU", compile_settings(mixed)))

    def __call__(self, images: Tensor) -> Tensor:
        with self._lock:
            pixels = np.ascontiguousarray(images.cpu().numpy())
            return torch.from_numpy(self._request.infer(pixels, share_inputs=True)[0])

    def in_batches(self, images: Tensor, size: int | None) -> Tensor:
        """For a graph that takes batches of exactly `size`, if that is given."""
        if not size:
            return self(images.detach())
        parts = images.detach().split(size)
        return torch.cat(
            [self(part[torch.arange(size) % len(part)])[: len(part)] for part in parts]
        )
