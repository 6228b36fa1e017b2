"""How real a face looks, to a WGAN-GP critic that learns to tell real from synthetic ones."""

from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor

from srgan.data.seeding import rng_for
from srgan.media.tensors import to_unit
from srgan.nets.critics import PatchCritic
from srgan.runs.optimisation import NotFinite, Optimisation
from srgan.training.adversarial import CriticObjective
from srgan.training.options import CriticOptimiser, GanOptions

STEPS, _BATCH = 200, 32


def train_critic(real: Tensor, synthetic: Tensor, seed: int) -> Callable[[Tensor], Tensor]:
    """All faces are 8-bit grey NCHW. The result scores such faces, higher for more real."""
    rng, optimiser = rng_for("realism", seed), CriticOptimiser(lr=1e-3)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        objective = CriticObjective(PatchCritic(16), GanOptions())
    optimisation = Optimisation(objective, optimiser)

    def as_rgb(faces: Tensor) -> Tensor:
        return to_unit(faces).expand(-1, 3, -1, -1)

    for _ in range(STEPS):
        batch = [as_rgb(side[rng.integers(len(side), size=_BATCH)]) for side in (real, synthetic)]
        batch.append(torch.from_numpy(rng.random(_BATCH, dtype="float32")))
        for part in optimisation.accumulating([batch]):
            optimisation.backward(optimisation.forward(*part))
        with suppress(NotFinite):
            optimisation.step(optimiser.lr)
    objective.requires_grad_(False)
    return lambda faces: torch.cat([objective.scores(as_rgb(part)) for part in faces.split(256)])
