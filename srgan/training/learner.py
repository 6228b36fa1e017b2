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
from srgan.training.adversarial import CriticObjective, critic_view
from srgan.training.balance import Balance
from srgan.training.feed import Pair
from srgan.training.options import ADVERSARIAL, GanOptions, Options
from srgan.training.pretrained import starting_critic, starting_generator
from srgan.training.vgg_passes import LARGEST_SHIFT, VggPasses

Batch = Sequence[Pair]  # In the parts whose gradients are accumulated.
Views = list[tuple[Tensor, Tensor]]  # Each part's targets and outputs, as the critic takes them.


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
        self.vgg, self.balance = VggPasses(device, self.bf16), Balance()
        self.view = critic_view(options.network_d, self.vgg) if self.gan.loss_weight else None
        self.shifts = options.train.gan_opt and options.network_d.type == "FeatureCritic"
        self.losses = [(loss, loss.build(self.vgg)) for loss in options.train.all_losses]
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
        self.restarted_steps = 0  # Those of an adversarial phase with its own schedule.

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
            self.critic_step(self._views(extra, schedule), schedule, repeat)
        if number % self.options.net_d_iters or number <= self.options.net_d_init_iters:
            return self.critic_step(self._views(batch, schedule), schedule)
        metrics, views = self.generator_step(batch, schedule)
        return metrics | self.critic_step(views, schedule)

    def generator_step(self, batch: Batch, schedule: Schedule) -> tuple[Metrics, Views]:
        """Minimise the weighted losses, less the critic's score. Also gives what the critic saw."""
        optimiser, views, measured = self.generator_optimiser, [], []
        factors = self._factors(schedule)
        self.critic.requires_grad_(False)
        for inputs, targets, *labels in optimiser.accumulating(batch):
            self._begin_part(schedule)
            with self._autocast():
                outputs = optimiser.forward(inputs).float()
                frames = inputs.flatten(0, -4)[:, :3]  # Clips come with their flow.
                terms = {
                    loss.label: term(frames, outputs, targets, *labels[: loss.takes_labels]).float()
                    for loss, term in self.losses
                    if loss.label in factors
                }
                if self.view and ADVERSARIAL in factors:
                    real, fake = self.view(targets), self.view(outputs)
                    terms[ADVERSARIAL] = self.objective.generator_loss(fake)
                    views.append((real, fake.detach()))
            if self.balance.is_due(factors, schedule.step):
                measured.append(self.balance.measure(terms, outputs))
            total = torch.stack([factors[name] * term for name, term in terms.items()]).sum()
            optimiser.backward(terms | {"loss": total})
        self.vgg.begin()
        rate, decay = self._rate_and_decay(schedule)
        metrics = optimiser.step(rate) | {"lr": torch.tensor(rate, dtype=torch.float64)}
        update_average(self.average, self.generator, decay)
        if measured:
            self.balance.update(measured)
        return metrics | self.balance.shares(factors), views

    def critic_step(self, views: Views, schedule: Schedule, repeat: int = 0) -> Metrics:
        """Minimise D(fake) - D(real) + penalty (Gulrajani and others 2017, equation 3)."""
        optimiser = self.critic_optimiser
        self.critic.requires_grad_(True)
        # Where between fake and real the penalty is taken. It is drawn for the batch of all ranks,
        # so that their number does not change the result.
        shape = ranks.count(), len(views), len(views[0][0])
        draws = rng_for("penalty", self.seed, schedule.step, repeat).random(shape, dtype="float32")
        mixes = send(torch.from_numpy(draws[ranks.rank()]), self.device)
        for (real, fake), mix in optimiser.accumulating(list(zip(views, mixes, strict=True))):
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

    def _factors(self, schedule: Schedule) -> dict[str, float]:
        """By which each term that has joined is multiplied."""
        terms = {loss.label: (loss.weight, loss.start, loss.ramp) for loss, _ in self.losses}
        if self.gan.loss_weight:
            terms[ADVERSARIAL] = self.gan.loss_weight, self.gan.start, self.gan.ramp
        weights = {name: own[0] for name, own in terms.items() if schedule.has_reached(own[1])}
        factors = self.balance.factors(weights)
        return {name: factor * schedule.ramp(*terms[name][1:]) for name, factor in factors.items()}

    def _rate_and_decay(self, schedule: Schedule) -> tuple[float, float]:
        """The generator's learning rate for this step, and the decay of its average."""
        gan, peak = self.gan, self.options.optim_g.lr
        if gan.lr is None:
            return schedule.learning_rate(peak), schedule.ema_decay()
        if not schedule.has_reached(gan.start):
            self.restarted_steps = 0  # A run that is made longer can return to the first phase.
            return schedule.learning_rate(peak, end=gan.start), schedule.ema_decay()
        steps, self.restarted_steps = self.restarted_steps, self.restarted_steps + 1
        rate = schedule.restarted_rate(gan.lr, gan.start, gan.hold, steps)
        return rate, schedule.ema_decay(steps)

    def _begin_part(self, schedule: Schedule) -> None:
        down = right = 0
        if self.shifts:
            rng = rng_for("shift", self.seed, schedule.step)
            down, right = rng.integers(LARGEST_SHIFT + 1, size=2).tolist()
        self.vgg.begin((down, right))

    @torch.no_grad()
    def _views(self, batch: Batch, schedule: Schedule) -> Views:
        assert self.view
        self._begin_part(schedule)
        with self._autocast():
            return [
                (self.view(targets), self.view(self.generator(inputs).float()))
                for inputs, targets, *_ in batch
            ]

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
            "restarted_steps": self.restarted_steps,
            "gradient_norms": self.balance.norms,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.generator.load_state_dict(state["generator"])
        self.average.load_state_dict(state["average"])
        self.critic.load_state_dict(state["critic"])
        self.generator_optimiser.load_state_dict(state["optimizers"]["generator"])
        self.critic_optimiser.load_state_dict(state["optimizers"]["critic"])
        self.critic_batches = state["critic_batches"]
        # A state of version 1 has neither.
        self.restarted_steps = state.get("restarted_steps", 0)
        self.balance.norms = dict(state.get("gradient_norms", {}))
