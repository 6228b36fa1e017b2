"""The training loop. What is learnt in it is up to a `Task`."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from PIL import Image

from srgan.errors import SrganError
from srgan.process import ranks
from srgan.process.devices import pick_device
from srgan.process.files import atomic
from srgan.process.interrupts import deferred_signals
from srgan.process.progress import progress_bar
from srgan.runs import resuming
from srgan.runs.forecast import Forecast
from srgan.runs.logbook import Logbook
from srgan.runs.optimisation import Metrics, NotFinite
from srgan.runs.options import RunOptions, Training
from srgan.runs.run_folder import RunFolder, State
from srgan.runs.schedule import Schedule
from srgan.weights.checkpoints import read_notes

MAX_SKIPPED_IN_A_ROW = 10

log = logging.getLogger(__name__)
Options = TypeVar("Options", bound=RunOptions)


class Task(Protocol):
    training: Training
    model_name: str  # Its files are `models/<model_name>_latest.safetensors` and the like.
    summary: str
    best: dict[str, int]  # Scores whose best model is kept: 1 if higher is better, else -1.
    curves: dict[str, tuple[str, ...]]  # Picture files, and the values that each plots.
    milestones: dict[str, float]  # Models that are kept by name, and at what share of the run.

    def step(self, schedule: Schedule) -> Metrics:
        """Raises `NotFinite` if it had to be skipped."""

    def rehearse(self) -> float:
        """About the seconds of a step, without taking one. Zero if it cannot tell."""

    def validate(self, step: int, folder: Path) -> tuple[dict[str, float], Image.Image | None]:
        """Scores, and a picture. Every rank takes part."""

    def encode_model(self, notes: Mapping[str, str]) -> bytes: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


def run_task(
    options: Options,
    build: Callable[[Options, torch.device, State | None], Task],
    auto_resume: bool,
    default_root: Path,
    overwrite: bool = False,
    settle: Callable[[Options], Options] = lambda options: options,
) -> Path:
    """Train to the end, and return the model's file. A signal saves, then raises SystemExit.

    `build` also gets the task's own state, if the run resumes. `settle` fills in a new run's
    options from its pretrained files. Under `torchrun`, rank 0 alone touches the folder.
    """
    folder, device = resuming.run_folder(options, default_root), pick_device(options.device)
    with ranks.joined(device, options.dist_params.backend), ExitStack() as stack:
        stack.enter_context(_own_torch_settings(device))
        state = None
        if ranks.rank() == 0:
            stack.enter_context(folder.locked())
            state = resuming.find_state(options, folder, auto_resume)
            folder.check_free(resuming.data_paths(options), overwrite, resumes=bool(state))
        asked, state = options, ranks.from_first(state)
        options = resuming.reconcile(options, state, folder) if state else settle(options)
        started_in = Path(state["started_in"]) if state else Path.cwd()
        # Everything that can refuse the run comes before the folder is touched.
        anchored = resuming.with_anchored_data(options, started_in)
        task = build(anchored, device, state and state["learner"])
        loop = _Loop(options, asked, task, folder, started_in, state)
        with closing(loop.logbook):
            loop.run()
    return loop.model_file("latest")


@contextmanager
def _own_torch_settings(device: torch.device) -> Iterator[None]:
    """A program that calls the trainer gets its randomness and its settings back."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            yield
    finally:
        torch.backends.cudnn.benchmark = before


class _Loop:
    def __init__(
        self,
        options: RunOptions,
        asked: RunOptions,
        task: Task,
        folder: RunFolder,
        started_in: Path,
        state: State | None,
    ) -> None:
        self.options, self.task, self.folder, self.started_in = options, task, folder, started_in
        self.asked = asked  # Before anything was filled in: what a resume is compared with.
        self.schedule, self.skipped, self.writes = Schedule(task.training), 0, ranks.rank() == 0
        if state:
            task.load_state_dict(state["learner"])
            self.schedule.load_state_dict(state["schedule"])
            self.skipped = state["skipped"]
            self._say("Resuming %s at step %d.", folder.path, self.schedule.step)
        if self.writes:
            if not state:
                folder.start_anew()
            folder.write_options(options.model_dump(mode="json"))
        self.logbook = Logbook(
            folder.path,
            use_tensorboard=self.writes and options.logger.use_tb_logger,
            resumed_at=self.schedule.step if state and self.writes else None,
        )

    def model_file(self, kind: object) -> Path:
        return self.folder.models / f"{self.task.model_name}_{kind}.safetensors"

    def run(self) -> None:
        options, schedule = self.options, self.schedule
        among = f" {ranks.count()} ranks." if ranks.count() > 1 else ""
        self._say("Training %s %s.%s", options.name, self.task.summary, among)
        with deferred_signals() as signals, progress_bar(options.name, 1) as show:
            forecast = Forecast(schedule, options.quicker)
            if self.writes:
                forecast.before_steps(self.task.rehearse)
            finished, skipped_in_a_row = self._begin(), 0
            while not finished:
                if signal := int(ranks.largest(signals[0] if signals else 0)):
                    self._save()
                    self._say(
                        "Stopped and saved at step %d. Continue with --auto_resume.", schedule.step
                    )
                    raise SystemExit(128 + signal)
                try:
                    metrics, skipped_in_a_row = self.task.step(schedule), 0
                except NotFinite:
                    metrics, skipped_in_a_row = {}, skipped_in_a_row + 1
                    self.skipped += 1
                before = schedule.progress
                schedule.advance()
                finished = schedule.progress >= 1
                if skipped_in_a_row >= (2 if finished else MAX_SKIPPED_IN_A_ROW):
                    raise SrganError(
                        f"{self.folder.path}: the loss was not finite for {skipped_in_a_row} steps"
                        f" up to step {schedule.step}. The last good checkpoint is intact: lower"
                        " the learning rate, and use --auto_resume."
                    )
                if self.writes:
                    self.logbook.note(metrics)
                    forecast.after_step()
                    show(completed=schedule.progress, description=f"step {schedule.step}")
                    if finished or self._due(options.logger.print_freq):
                        self._log_losses()
                if skipped_in_a_row and not finished:
                    continue  # These weights may be the cause: keep the last good checkpoint.
                kept = self._keep_milestones(before)
                validates = finished or kept or self._due(options.val.val_freq)
                if validates or self._due(options.logger.save_checkpoint_freq):
                    self._save()
                if validates:
                    self._validate()
                if kept:  # The next phase has a pace of its own.
                    forecast = Forecast(schedule, options.quicker)
        if self.writes:
            self.logbook.draw_curves(self.task.curves)
        self._say("Finished at step %d. The model is %s", schedule.step, self.model_file("latest"))

    def _begin(self) -> bool:
        """Try saving and validating before the first step. True if no step is left to take."""
        schedule = self.schedule
        finished = schedule.progress >= 1
        if schedule.step == 0:
            self._keep_milestones(before=-1)
        self._save()
        began = time.monotonic()
        done = ranks.from_first(self.logbook.has(self.task.best, schedule.step))
        if (finished or self._due(self.options.val.val_freq)) and not done:
            self._validate()
        if schedule.step == 0:  # The first validation also pays for baselines and warming up.
            schedule.start_stepping(reserved_seconds=0.7 * (time.monotonic() - began) + 2)
        return finished

    def _keep_milestones(self, before: float) -> bool:
        """Save those that the run has passed since it stood at `before`. True if there are any."""
        shares = self.task.milestones.items()
        passed = [name for name, share in shares if before < share <= self.schedule.progress]
        for name in passed if self.writes else ():
            self._save_model(name, {})
        return bool(passed)

    def _due(self, every: int) -> bool:
        return self.schedule.step % every == 0

    def _say(self, message: str, *values: object) -> None:
        if self.writes:
            log.info(message, *values)

    def _log_losses(self) -> None:
        schedule = self.schedule
        extra = {"seconds": round(schedule.seconds, 1), "skipped": self.skipped}
        means = self.logbook.write_means(schedule.step, extra)
        left = timedelta(seconds=round(min(schedule.seconds_left, 1e12)))
        metrics = "  ".join(f"{name} {value:.4g}" for name, value in means.items())
        skipped = f"  skipped {self.skipped}" if self.skipped else ""
        log.info("step %d  %s left  %s%s", schedule.step, left, metrics, skipped)

    def _save(self) -> None:
        if not self.writes:
            return
        step = self.schedule.step
        self._save_model("latest", {})
        if step and self._due(self.options.logger.save_checkpoint_freq):
            self._save_model(step, {})
        state = {
            "options": self.options.model_dump(mode="json"),
            "asked": self.asked.model_dump(mode="json"),
            "started_in": str(self.started_in),
            "learner": self.task.state_dict(),
            "schedule": self.schedule.state_dict(),
            "skipped": self.skipped,
        }
        self.folder.save_state(step, state)

    def _save_model(self, kind: object, scores: dict[str, float]) -> None:
        notes = {"recipe": self.options.model_dump_json(), "step": str(self.schedule.step)}
        notes |= {name: str(value) for name, value in scores.items()}
        with atomic(self.model_file(kind), durable=True) as partial:
            partial.write_bytes(self.task.encode_model(notes))

    def _best_so_far(self, name: str) -> float | None:
        if not (path := self.model_file(f"best_{name}")).exists():
            return None
        try:
            return float(read_notes(path)[name])
        except (SrganError, KeyError, ValueError):
            log.warning("%s is damaged, and is replaced.", path)
            return None

    def _validate(self) -> None:
        step = self.schedule.step
        scores, picture = self.task.validate(step, self.folder.path)
        if not (scores and self.writes):
            return
        judged = [name for name in self.task.best if name in scores]
        for name in judged:
            best, sign = self._best_so_far(name), self.task.best[name]
            if best is None or sign * scores[name] > sign * best:
                self._save_model(f"best_{name}", {name: scores[name]})
        if picture:
            self.logbook.picture(step, picture)
        self.logbook.write(step, scores)
        if step:
            self.logbook.draw_curves(self.task.curves)
        summary = (
            f"{name} {scores[name]:.3f}"
            + (f" (bicubic {scores[plain]:.3f})" if (plain := f"bicubic_{name}") in scores else "")
            for name in judged
        )
        log.info("step %d  validation  %s", step, "  ".join(summary))
