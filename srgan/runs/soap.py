"""SOAP (Vyas and others 2024): Adam in the eigenbasis of each layer's gradient covariance.

A generator's layers are small, so the rotations are cheap beside the backward pass, and parameters
of one shape are stacked and updated together.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

REFRESH_STEPS = 20
MAX_ROTATED_AXIS = 1024


class Soap(torch.optim.Optimizer):
    def __init__(
        self, params: Iterable[Tensor], lr: float, betas: tuple[float, float], weight_decay: float
    ) -> None:
        by_shape = defaultdict(list)
        for parameter in params:
            by_shape[parameter.shape].append(parameter)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            parameters = group["params"]
            gradient = torch.stack(
                [torch.zeros_like(each) if each.grad is None else each.grad for each in parameters]
            )
            stacked_shape = gradient.shape
            if gradient.ndim == 5:  # A convolution's axes are outputs, inputs and taps.
                gradient = gradient.flatten(3)
            update = _direction(gradient, self.state[parameters[0]], *group["betas"])
            if gradient.ndim > 2 and group["weight_decay"]:
                torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(
                parameters, update.reshape(stacked_shape).unbind(), alpha=-group["lr"]
            )


def _direction(gradient: Tensor, state: dict[str, Any], beta1: float, beta2: float) -> Tensor:
    if not state:
        sizes = gradient.shape[1:] if gradient.ndim > 2 else ()  # Vectors get plain Adam.
        rotated = sizes if max(sizes, default=0) <= MAX_ROTATED_AXIS else ()
        state["covariances"] = [gradient.new_zeros(len(gradient), size, size) for size in rotated]
        state.update(count=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["count"] = count = state["count"] + 1
    for axis, covariance in enumerate(state["covariances"], 1):
        rows = gradient.movedim(axis, 1).flatten(2)
        covariance.baddbmm_(rows, rows.mT, beta=beta2, alpha=1 - beta2)
    if count % REFRESH_STEPS == 0 or count in (1, 2, 4, 8):
        _refresh_bases(state)
    rotated_gradient = _rotate(gradient, state["bases"])
    state["mean"].lerp_(rotated_gradient, 1 - beta1)
    state["square"].lerp_(rotated_gradient.square(), 1 - beta2)
    step = state["mean"] / (state["square"].sqrt() + 1e-12)
    return _rotate(step, [basis.mT for basis in state["bases"]]) * (
        (1 - beta2**count) ** 0.5 / (1 - beta1**count)
    )


def _refresh_bases(state: dict[str, Any]) -> None:
    """Move to the current eigenvectors, and carry Adam's two moments over to them."""
    bases = []
    for covariance in state["covariances"]:
        # MPS has no eigh. A unit trace and a ridge keep it converging when gradients are zero.
        matrix = covariance.cpu() if covariance.is_mps else covariance
        trace = matrix.diagonal(dim1=1, dim2=2).sum(1).clamp(min=1e-30).view(-1, 1, 1)
        ridge = 1e-7 * torch.eye(matrix.shape[1], device=matrix.device)
        bases.append(torch.linalg.eigh(matrix / trace + ridge).eigenvectors.to(covariance.device))
    if "bases" in state:
        changes = [old.mT @ new for old, new in zip(state["bases"], bases, strict=True)]
        state["mean"] = _rotate(state["mean"], changes)
        state["square"] = _rotate(state["square"], [change.square() for change in changes])
    state["bases"] = [basis.contiguous() for basis in bases]


def _rotate(stack: Tensor, bases: list[Tensor]) -> Tensor:
    """Each product sends the first axis to the back, so after the last they are in order again."""
    shape = stack.shape
    for basis in bases:
        stack = stack.reshape(len(stack), basis.shape[1], -1).mT @ basis
    return stack.reshape(shape)
