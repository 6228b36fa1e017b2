"""Says early how long a run will take, in the log, since a pipe shows no progress bar."""

import logging
import time
from collections.abc import Callable

from srgan.runs.schedule import Schedule

AFTER_SECONDS = 8
_LONG_SECONDS, _STEPS_WORTH_REHEARSING = 3 * 3600, 1000

log = logging.getLogger(__name__)


class Forecast:
    def __init__(self, schedule: Schedule, quicker: str) -> None:
        """`quicker` is the advice for a run that will take hours."""
        self.schedule, self.quicker, self.is_said = schedule, quicker, False
        self._first: tuple[float, float] | None = None

    def after_step(self) -> None:
        now, progress = time.monotonic(), self.schedule.progress
        if self._first is None:  # The first step also pays for warming up and compiling.
            self._first = now, progress
        elif not self.is_said and now - self._first[0] >= AFTER_SECONDS and progress < 1:
            left = (now - self._first[0]) * (1 - progress) / (progress - self._first[1])
            self._say(left)

    def before_steps(self, rehearse: Callable[[], float]) -> None:
        """A first validation can take minutes, and nobody should wait for that to hear of days.

        `rehearse` gives about the seconds of a step, and changes nothing.
        """
        steps = self.schedule.training.total_iter - self.schedule.step
        is_open = self.schedule.training.max_minutes is None and steps >= _STEPS_WORTH_REHEARSING
        if is_open and (left := steps * rehearse()) > _LONG_SECONDS:
            self._say(left)

    def _say(self, seconds: float) -> None:
        self.is_said, advice = True, f" {self.quicker}" if seconds > _LONG_SECONDS else ""
        log.info("At this rate the run will take about %s more.%s", in_words(seconds), advice)


def in_words(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
