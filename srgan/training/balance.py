"""Each term's share of the gradient at the generator's output, and the weights that give one."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

import torch
from pydantic import NonNegativeFloat, PlainSerializer, PlainValidator, TypeAdapter
from torch import Tensor

from srgan.process import ranks
from srgan.runs.optimisation import Metrics

STEPS_BETWEEN_MEASURES = 20
_NEWEST = 0.3  # The part of a norm that its last measure decides. One small batch is noisy.


def _weight(value: Any) -> float | str:
    if not (isinstance(value, str) and "%" in value):
        return TypeAdapter(NonNegativeFloat, config={"allow_inf_nan": False}).validate_python(value)
    if not re.fullmatch(r"\d{1,2}(\.\d+)?%", value := value.replace(" ", "")):
        raise ValueError("a share of the gradient is under 100%, and is written as in 40%")
    return value if share_of(value) else 0.0


# A plain factor, or a share of the gradient such as "40%".
Weight = Annotated[float | str, PlainValidator(_weight), PlainSerializer(lambda weight: weight)]


def share_of(weight: float | str) -> float:
    return float(weight[:-1]) / 100 if isinstance(weight, str) else 0


class Balance:
    """Terms are known by name. The plainly weighted ones supply what the shares leave over."""

    def __init__(self) -> None:
        self.norms: dict[str, float] = {}  # Of each term's gradient, before its weight.

    def factors(self, weights: Mapping[str, float | str]) -> dict[str, float]:
        """What to multiply each term by. A share waits at zero for its first measure."""
        plain = {name: weight for name, weight in weights.items() if not isinstance(weight, str)}
        left_over = 1 - sum(map(share_of, weights.values()))
        whole = sum(weight * self.norms.get(name, 0) for name, weight in plain.items()) / left_over
        return {
            name: share_of(weight) * whole / norm if (norm := self.norms.get(name)) else 0
            for name, weight in weights.items()
        } | plain

    def is_due(self, weights: Mapping[str, object], step: int) -> bool:
        is_new = bool(weights.keys() - self.norms.keys())
        return len(weights) > 1 and (is_new or step % STEPS_BETWEEN_MEASURES == 0)

    @staticmethod
    def measure(terms: Metrics, outputs: Tensor) -> Metrics:
        """Squared norms, whose mean is the same however a batch is split among parts and ranks."""
        return {
            name: torch.autograd.grad(term, outputs, retain_graph=True)[0].square().sum()
            * len(outputs)
            for name, term in terms.items()
        }

    def update(self, parts: list[Metrics]) -> None:
        squares = torch.stack([torch.stack(list(part.values())) for part in parts]).mean(0)
        for name, norm in zip(parts[0], ranks.mean(squares).sqrt().tolist(), strict=True):
            before = self.norms.get(name, norm)
            self.norms[name] = before + _NEWEST * (norm - before)

    def shares(self, factors: Mapping[str, float]) -> Metrics:
        sizes = {name: factor * self.norms.get(name, 0) for name, factor in factors.items()}
        if len(sizes) < 2 or not (whole := sum(sizes.values())):
            return {}
        return {f"{name}_share": torch.full((), size / whole) for name, size in sizes.items()}
