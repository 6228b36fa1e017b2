"""The generator's losses. Each is a module with a `Loss`, and a line in this table."""

from typing import Any, get_args

from srgan.process.user_code import names_code
from srgan.training.losses import (
    distillation,
    flicker,
    grid,
    lpips,
    perceptual,
    pixel,
    python_file,
    task,
)
from srgan.training.losses.base import Loss, Term

__all__ = ["LOSSES", "Loss", "Term", "loss_class"]

LOSSES: list[type[Loss]] = [
    pixel.PixelLoss,
    perceptual.PerceptualLoss,
    lpips.LpipsLoss,
    grid.GridLoss,
    flicker.FlickerLoss,
    distillation.DistillationLoss,
    task.ClassifierLoss,
]


def loss_class(name: Any) -> type[Loss]:
    """The one whose `type` this is."""
    if names_code(name):
        return python_file.PythonLoss
    known = {
        each: loss for loss in LOSSES for each in get_args(loss.model_fields["type"].annotation)
    }
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"type must be FILE.py:NAME or one of {', '.join(known)}")
    return known[name]
