"""The sections that every kind of options file has. Key names are BasicSR's where it has one."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from srgan.schema import Section, Seed, TypedSection

Beta = Annotated[float, Field(ge=0, lt=1)]
OptimiserName = Literal["SOAP", "Adam", "AdamW", "Adamax", "SGD", "ASGD", "RMSprop", "Rprop"]
_ADAMS = ("Adam", "AdamW", "Adamax")
_STEPPED, _COSINE = ("MultiStepLR", "MultiStepRestartLR"), ("CosineAnnealingRestartLR",)


class RunPaths(Section):
    experiments_root: Path | None = None
    """Folder of the run folders. By default `experiments`."""
    resume_state: Path | None = None
    """A run folder, or a file in its `training_states`, to continue."""


class Optimiser(TypedSection):
    only_for: ClassVar = {
        "betas": ("SOAP", *_ADAMS),
        "weight_decay": ("SOAP", *_ADAMS, "SGD", "ASGD", "RMSprop"),
        "eps": (*_ADAMS, "RMSprop"),
        "momentum": ("SGD", "RMSprop"),
    }

    type: OptimiserName = "SOAP"
    """SOAP, which needs far fewer steps; Adam, AdamW, Adamax, SGD, ASGD, RMSprop or Rprop."""
    lr: PositiveFloat = 3e-3
    """The peak learning rate."""
    betas: tuple[Beta, Beta] = (0.9, 0.95)
    """Decay of the two moments."""
    weight_decay: NonNegativeFloat = 0
    """SOAP applies it to matrices only."""
    eps: PositiveFloat = 1e-8
    """Of the Adams and RMSprop."""
    momentum: NonNegativeFloat = 0
    """Of SGD and RMSprop."""


class Scheduler(TypedSection):
    only_for: ClassVar = {
        "hold": ("LinearDecay",),
        **dict.fromkeys(("milestones", "gamma", "restarts"), _STEPPED),
        "restart_weights": (*_STEPPED, *_COSINE),
        **dict.fromkeys(("periods", "eta_min"), _COSINE),
    }

    type: Literal[
        "LinearDecay", "MultiStepLR", "MultiStepRestartLR", "CosineAnnealingRestartLR"
    ] = "LinearDecay"
    """Or `MultiStepLR`, `MultiStepRestartLR` or `CosineAnnealingRestartLR`, as in BasicSR."""
    hold: Beta = 0.2
    """`LinearDecay`: share of the run at the peak rate. The rate then falls to zero at the end."""
    milestones: tuple[PositiveInt, ...] = ()
    """Multi-step: steps of `total_iter` at which the rate is multiplied by `gamma`."""
    gamma: PositiveFloat = 0.1
    """Multi-step: the factor."""
    restarts: tuple[NonNegativeInt, ...] = (0,)
    """Multi-step: steps at which the rate returns to its peak."""
    restart_weights: tuple[NonNegativeFloat, ...] = (1,)
    """The peak's factor at each restart, or in each period."""
    periods: tuple[PositiveInt, ...] = ()
    """Cosine: the steps of each half wave."""
    eta_min: NonNegativeFloat = 0
    """Cosine: the lowest rate."""

    @model_validator(mode="after")
    def _a_weight_each(self) -> Self:
        key = "periods" if self.type in _COSINE else "restarts"
        if len(getattr(self, key)) != len(self.restart_weights):
            raise ValueError(f"{key} and restart_weights must be of one length")
        return self


class Training(Section):
    total_iter: Annotated[int, Field(gt=0, le=10**12)] = 100_000
    """Steps."""
    max_minutes: PositiveFloat | None = None
    """Fit the schedule and its phases to this much wall-clock time instead of `total_iter`."""
    accumulate: Annotated[int, Field(gt=0, le=1024)] = 1
    """Batches whose gradients make one step: a larger batch in the memory of a small one."""
    warmup_iter: Annotated[int, Field(ge=-1)] = 30
    """Steps over which the rate rises to its peak; 0 or -1 for none."""
    ema_decay: Beta = 0.999
    """Of the average that is validated and saved. It is lower early on; 0 turns it off."""
    clip_gradient: PositiveFloat | None = 5
    """Largest norm of the trained network's gradient."""
    scheduler: Scheduler = Scheduler()
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` is bf16 where the hardware has it."""
    compile: Literal["auto"] | bool = "auto"
    """`torch.compile`. `auto` is on for long runs where it pays."""


class Checks(Section):
    val_freq: PositiveInt = 5000
    """Steps between validations. There is also one at step 0 and one at the end."""


class Logger(Section):
    print_freq: PositiveInt = 100
    """Steps whose mean losses make one line of `metrics.jsonl`."""
    save_checkpoint_freq: PositiveInt = 5000
    """Steps between checkpoints. One is also saved before each validation."""
    use_tb_logger: bool = True
    """Write TensorBoard events to `tb_logger`."""


class Distribution(Section):
    backend: Literal["nccl", "gloo"] = "nccl"
    """How GPUs communicate under `torchrun`. CPUs always use gloo."""


class RunOptions(Section):
    quicker: ClassVar[str] = "--force_yml train:max_minutes=10 sets the time."  # For a long run.
    # Keys that shape the saved tensors, so that a resumed run cannot change them.
    fixed: ClassVar[tuple[str, ...]] = ()
    # For a network, the keys of `train` that are tuned to it. A run that keeps it keeps them.
    tuned_to: ClassVar[dict[str, tuple[str, ...]]] = {}
    debug: ClassVar[dict[str, Any]] = {
        "train": {"total_iter": 16},
        "val": {"val_freq": 8},
        "logger": {"print_freq": 1, "save_checkpoint_freq": 8},
    }

    name: Annotated[str, Field(coerce_numbers_to_str=True)]
    """Name of the run folder. By default that of the options file."""
    manual_seed: Seed = 0
    """All randomness follows from it and the step."""
    device: str = "auto"
    """`auto` (CUDA, then MPS, then the CPU), or a PyTorch device name."""
    path: RunPaths = RunPaths()
    train: Training = Training()
    val: Checks = Checks()
    logger: Logger = Logger()
    dist_params: Distribution = Distribution()

    @field_validator("name")
    @classmethod
    def _one_folder_name(cls, name: str) -> str:
        if not name.strip(". ") or "/" in name or "\\" in name:
            raise ValueError("must be the name of a folder, without slashes")
        return name
