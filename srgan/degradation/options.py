"""The `degradation` section: chains of stages, and how often each chain is drawn."""

from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, model_validator

from srgan.degradation.camera import Sensor, Sharpening, Smoothing
from srgan.degradation.codecs import Jpeg, Video, Webp
from srgan.degradation.noise import GaussianNoise, SaltAndPepper, ShotNoise
from srgan.degradation.optics import Blur, Resampler
from srgan.degradation.python_file import PythonStage
from srgan.degradation.stage import Stage, Weights
from srgan.schema import Range, Section, Share


class SecondRound(Section):
    prob: Share = 1
    """Share of the samples that are first made at another size, then resized and saved again."""
    size: Range[Annotated[float, Field(ge=0.1, le=2)]] = (0.5, 1.3)
    """The first size over the final one. Under 1, it is a face that someone has enlarged."""
    resamplers: Weights[Resampler] = {"bicubic": 0.45, "bilinear": 0.35, "lanczos": 0.2}
    """Relative frequency of each."""
    video: Video | None = None
    webp: Webp | None = None
    jpeg: Jpeg | None = None


class Chain(Section):
    """Its stages apply in the order of these keys. Of the codecs, only the first drawn does."""

    blur: Blur | None = None
    downsamplers: Weights[Resampler] = {
        "bicubic": 0.7,
        "bilinear": 0.1,
        "area": 0.1,
        "bicubic_aliased": 0.05,
        "bilinear_aliased": 0.05,
    }
    """Relative frequency of each; also `lanczos` and `nearest`. The aliased ones do not filter
    first, like OpenCV's."""
    sensor: Sensor | None = None
    shot_noise: ShotNoise | None = None
    gaussian_noise: GaussianNoise | None = None
    salt_and_pepper: SaltAndPepper | None = None
    smoothing: Smoothing | None = None
    sharpening: Sharpening | None = None
    custom: tuple[PythonStage, ...] = ()
    """Your own stages: see [extending](extending.md#a-degradation)."""
    video: Video | None = None
    webp: Webp | None = None
    jpeg: Jpeg | None = None
    second_round: SecondRound | None = None

    @property
    def before_saving(self) -> list[Stage]:
        noises = self.sensor, self.shot_noise, self.gaussian_noise, self.salt_and_pepper
        stages = *noises, self.smoothing, self.sharpening, *self.custom
        return [stage for stage in stages if stage]


class EverydayChain(Chain):
    share: Share
    """Share of the degraded samples that take this chain."""


class Degradation(Chain):
    """By default, the paper's kind of damage."""

    clean_prob: Share = 0.2
    """Share of samples that get bicubic reduction and nothing else."""
    grey_prob: Share = 0.1
    """Share of samples turned grey, target and noise included."""
    target_noise: NonNegativeFloat = 0
    """Standard deviation of Gaussian noise on the training targets, in levels of 255."""
    everyday: dict[str, EverydayChain | None] | None = None
    """Further chains by name. Each has a `share` of the degraded samples, and only the stages that
    it names, at a `prob` of 1 unless it says otherwise. The other samples take the stages below."""
    blur: Blur | None = Blur(prob=0.5)
    shot_noise: ShotNoise | None = ShotNoise(prob=0.1)
    gaussian_noise: GaussianNoise | None = GaussianNoise(prob=0.9)
    salt_and_pepper: SaltAndPepper | None = SaltAndPepper(prob=0.45)
    jpeg: Jpeg | None = Jpeg(prob=0.35)

    @model_validator(mode="before")
    @classmethod
    def _edited_stages_keep_their_prob(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return values | {
            key: {"prob": field.default.prob} | values[key]
            for key, field in cls.model_fields.items()
            if isinstance(field.default, Stage) and isinstance(values.get(key), dict)
        }

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if (total := sum(chain.share for chain in self.everyday_chains)) > 1 + 1e-9:
            raise ValueError(f"the shares of everyday add up to {total:g}, which is over 1")
        return self

    @property
    def everyday_chains(self) -> list[EverydayChain]:
        return [chain for chain in (self.everyday or {}).values() if chain]
