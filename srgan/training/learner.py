"""The generator and its critic, and the step that each takes."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from srgan.data.seeding import rng_for
from srgan.nets import Network
from srgan.nets.foreign.wrapping import Wrapped
from srgan.process import ranks
from srgan.process.devices import send
from srgan.runs.optimisation import Metrics, Optimisation, should_compile, update_average, uses_bf16
from srgan.runs.schedule import Schedule
from srgan.training.adversarial import CriticObjective
from srgan.training.feed import Pair
from srgan.training.options import GanOptions, Options
from srgan.training.pretrained import starting_critic, starting_generator

Batch = Sequence[Pair]  # In the parts whose gradients are accumulated.


class Learner:
    def __init__(
        self, options: Options, device: torch.device, state: dict[str, Any] | None = None
    ) -> None:
        """A resumed run gives its `state`: it has no need of the pretrained files."""
        self.options, self.device, self.seed = options.train, device, options.manual_seed
        torch.manual_seed(self.seed)
        resumed = state["generator"] if state else None
        self.generator: Network = starting_generator(options, resumed).to(device)
        spec = self.generator.spec
        self.average: Network = copy.deepcopy(self.generator).eval().requires_grad_(False)
        self.bf16 = spec.takes_bf16 and uses_bf16(options.train, device)
        self.gan = options.train.gan_opt or GanOptions(loss_weight=0)
        self.critic = starting_critic(options, pretrained=state is None)
        self.critic.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective = CriticObjective(self.critic, self.gan, self.bf16)
        self.losses = [(loss, loss.build(options.scale)) for loss in options.train.all_losses]
        for _, term in self.losses:
            if isinstance(term, nn.Module):
                term.to(device)
        compiled = should_compile(options.train, device, spec.compiling_pays_on_cpu)
        self.generator_optimiser = Optimisation(
            self.generator,
            options.train.optim_g,
            options.train.clip_gradient,
            compiled,
            all_used=not isinstance(self.generator, Wrapped),
        )
        # Never compiled: such a graph has no second derivative for the penalty.
        self.critic_optimiser = Optimisation(self.objective, options.train.optim_d)
        self.critic_batches = 0  # Those beyond each step's own, counted for resuming.

    def step(self, batches: Iterator[Batch], schedule: Schedule) -> Metrics:
        """Raises `NotFinite`, and leaves that network as it was, if a loss is not finite."""
        rng = rng_for("dropout", self.seed, schedule.step, ranks.rank())
        torch.manual_seed(int(rng.integers(2**62)))  # Other people's networks may have some.
        batch, number = next(batches), schedule.step + 1
        if not self._has_critic(schedule):
            return self.generator_step(batch, schedule)[0]
        for repeat in range(1, self.gan.critic_steps):
            self.critic_batches += 1
            extra = next(batches)
            self.critic_step(extra, self._fakes(extra), schedule, repeat)
        if number % self.options.net_d_iters or number <= self.options.net_d_init_iters:
            return self.critic_step(batch, self._fakes(batch), schedule)
        metrics, fakes = self.generator_step(batch, schedule)
        return metrics | self.critic_step(batch, fakes, schedule)

    def generator_step(self, batch: Batch, schedule: Schedule) -> tuple[Metrics, list[Tensor]]:
        """Minimise the weighted losses, less the critic's score. Also gives what it generated."""
        optimiser, fakes = self.generator_optimiser, []
        self.critic.requires_grad_(False)
        for inputs, targets in optimiser.accumulating(batch):
            metrics, total = {}, targets.new_zeros(())
            with self._autocast():
                outputs = optimiser.forward(inputs).float()
                for loss, term in self.losses:
                    if schedule.has_reached(loss.start):
                        metrics[loss.label] = term(inputs, outputs, targets).float()
                        total = total + loss.strength(schedule) * metrics[loss.label]
            if self._has_critic(schedule):
                weight = schedule.ramp(self.gan.start, self.gan.ramp) * self.gan.loss_weight
                total = total + weight * self.objective.generator_loss(outputs)
            optimiser.backward(metrics | {"loss": total})
            fakes.append(outputs.detach())
        rate = schedule.learning_rate(self.options.optim_g.lr)
        metrics = optimiser.step(rate)
        update_average(self.average, self.generator, schedule.ema_decay())
        return metrics | {"lr": torch.tensor(rate, dtype=torch.float64)}, fakes

    def critic_step(
        self, batch: Batch, fakes: Sequence[Tensor], schedule: Schedule, repeat: int = 0
    ) -> Metrics:
        """Minimise D(fake) - D(real) + penalty (Gulrajani and others 2017, equation 3)."""
        optimiser, reals = self.critic_optimiser, [targets for _, targets in batch]
        self.critic.requires_grad_(True)
        # Where between fake and real the penalty is taken. It is drawn for the batch of all ranks,
        # so that their number does not change the result.
        shape = ranks.count(), len(reals), len(reals[0])
        draws = rng_for("penalty", self.seed, schedule.step, repeat).random(shape, dtype="float32")
        mixes = send(torch.from_numpy(draws[ranks.rank()]), self.device)
        for real, fake, mix in optimiser.accumulating(list(zip(reals, fakes, mixes, strict=True))):
            optimiser.backward(optimiser.forward(real, fake, mix))
        rate = self.options.optim_d.lr
        if self.options.scheduler.type != "LinearDecay":  # Under that it would begin late and low.
            rate = schedule.learning_rate(rate)
        metrics = optimiser.step(rate)
        del metrics["gradient_norm"]
        metrics["critic_loss"] = metrics.pop("loss")
        return metrics

    def _has_critic(self, schedule: Schedule) -> bool:
        return bool(self.gan.loss_weight) and schedule.has_reached(self.gan.start)

    @torch.no_grad()
    def _fakes(self, batch: Batch) -> list[Tensor]:
        with self._autocast():
            return [self.generator(inputs).float() for inputs, _ in batch]

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def state_dict(self) -> dict[str, Any]:
        return {
            "generator": self.generator.state_dict(),
            "average": self.average.state_dict(),
            "critic": self.critic.state_dict(),
            "optimizers": {
                "generator": self.generator_optimiser.state_dict(),
                "critic": self.critic_optimiser.state_dict(),
            },
            "critic_batches": self.critic_batches,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.generator.load_state_dict(state["generator"])
        self.average.load_state_dict(state["average"])
        self.critic.load_state_dict(state["critic"])
        self.generator_optimiser.load_state_dict(state["optimizers"]["generator"])
        self.critic_optimiser.load_state_dict(state["optimizers"]["critic"])
        self.critic_batches = state["critic_batches"]
