"""Adversarial face super-resolution with SwinIR."""

import importlib
from typing import TYPE_CHECKING, Any

from srgan.errors import SrganError

if TYPE_CHECKING:
    from srgan.eyes.stream import EyeStream
    from srgan.fer.bridge import Bridge, Enhance
    from srgan.fer.stream import ExpressionStream
    from srgan.upscaling.stream import FaceStream
    from srgan.upscaling.upscaler import Upscaler

__version__ = "0.2.0"
__all__ = [
    "Bridge",
    "Enhance",
    "ExpressionStream",
    "EyeStream",
    "FaceStream",
    "SrganError",
    "Upscaler",
]
# Imported on first use, so that `srgan --help` does not wait for PyTorch.
_HOMES = {
    "Bridge": "fer.bridge",
    "Enhance": "fer.bridge",
    "ExpressionStream": "fer.stream",
    "EyeStream": "eyes.stream",
    "FaceStream": "upscaling.stream",
    "Upscaler": "upscaling.upscaler",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'srgan' has no attribute {name!r}")
    return getattr(importlib.import_module(f"srgan.{_HOMES[name]}"), name)
