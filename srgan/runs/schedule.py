"""How far along a run is, by steps or by the clock, and the learning rate that follows."""

import itertools
import math
import time

from srgan.process import ranks
from srgan.runs.options import Training


class Schedule:
    def __init__(self, training: Training) -> None:
        self.training = training
        self.step = 0  # Steps finished.
        self.progress = 0.0  # From 0 before the first step to 1 after the last.
        self.reserved_seconds = 0.0  # Kept back from a time budget for the last validation.
        self._origin = time.monotonic()
        self._first_seconds = 0.0  # On the clock when the first step began.

    @property
    def seconds(self) -> float:
        """Wall-clock time of the run, over all of its resumes."""
        return time.monotonic() - self._origin

    @property
    def is_last_step(self) -> bool:
        return self.training.max_minutes is None and self.step + 1 == self.training.total_iter

    @property
    def seconds_left(self) -> float:
        return (self.seconds - self._first_seconds) * (1 / max(self.progress, 1e-9) - 1)

    def has_reached(self, start: float) -> bool:
        """Whether a phase has begun that starts at this share. The shortest run has every phase."""
        return self.progress >= start or self.is_last_step

    def ramp(self, start: float, length: float) -> float:
        """From 0 at `start` to 1, over the share `length` of the rest of the run."""
        within = max(0, self.progress - start) / (1 - start)
        return min(1, within / length) if length else 1

    def start_stepping(self, reserved_seconds: float) -> None:
        self._first_seconds, self.reserved_seconds = self.seconds, reserved_seconds

    def advance(self, steps: int = 1) -> None:
        self.step += steps
        if self.training.max_minutes is None:
            self.progress = min(1, self.step / self.training.total_iter)
        elif self.step:  # However short the budget, zero steps is not a run.
            budget = 60 * self.training.max_minutes
            stepping = max(budget - self._first_seconds - self.reserved_seconds, budget / 4)
            # Each rank has its own clock, and all must agree on the phase.
            self.progress = ranks.largest(min(1, (self.seconds - self._first_seconds) / stepping))

    def learning_rate(self, peak: float, end: float = 1) -> float:
        """A linear decay reaches zero at the share `end` of the run."""
        return self._decayed(peak, end) * self._warmth(self.step)

    def restarted_rate(self, peak: float, start: float, hold: float, steps: int) -> float:
        """That of a last phase, which began at the share `start` and has taken `steps`."""
        return peak * _falling(self.ramp(start, 1), hold) * self._warmth(steps)

    def _warmth(self, steps: int) -> float:
        return min(1, (steps + 1) / max(self.training.warmup_iter, 1))

    def _decayed(self, peak: float, end: float) -> float:
        options = self.training.scheduler
        if options.type == "LinearDecay":
            return peak * _falling(self.progress / end, options.hold)
        now = self.progress * self.training.total_iter if self.training.max_minutes else self.step
        if options.type == "CosineAnnealingRestartLR":
            ends = itertools.accumulate(options.periods)
            for end, period, weight in zip(
                ends, options.periods, options.restart_weights, strict=True
            ):
                if now <= end:
                    wave = (1 + math.cos(math.pi * (now - end + period) / period)) / 2
                    return options.eta_min + weight * (peak - options.eta_min) * wave
            return options.eta_min
        restarts = zip(options.restarts, options.restart_weights, strict=True)
        restart, weight = max((each for each in restarts if each[0] <= now), default=(0, 1))
        passed = sum(restart < milestone <= now for milestone in options.milestones)
        return peak * weight * options.gamma**passed

    def ema_decay(self, steps: int | None = None) -> float:
        """Low at first, so that the average soon forgets the network as it was `steps` ago."""
        steps = self.step if steps is None else steps
        return min(self.training.ema_decay, steps / (steps + 20))

    def state_dict(self) -> dict[str, float]:
        return {
            "step": self.step,
            "seconds": self.seconds,
            "first_seconds": self._first_seconds,
            "reserved_seconds": self.reserved_seconds,
        }

    def load_state_dict(self, state: dict[str, float]) -> None:
        self.reserved_seconds = state["reserved_seconds"]
        self._first_seconds = state["first_seconds"]
        self._origin = time.monotonic() - state["seconds"]
        self.advance(int(state["step"]) - self.step)


def _falling(progress: float, hold: float) -> float:
    return min(1, (1 - progress) / (1 - hold))
