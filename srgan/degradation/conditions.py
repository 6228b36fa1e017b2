"""The fixed conditions that validation and every comparison know by name."""

from typing import Any, Literal

from srgan.degradation.options import Chain, Degradation

Condition = Literal["clean", "noisy", "webcam", "harsh", "soft", "reposted", "dim", "call"]


def _fixed(**stages: Any) -> Degradation:
    bare = dict(Chain(downsamplers={"bicubic": 1})) | {"clean_prob": 0, "grey_prob": 0}
    return Degradation.model_validate(bare | stages)


def _always(**settings: Any) -> dict[str, Any]:
    """A stage whose ranges are each one value."""
    return {"prob": 1} | {key: (value, value) for key, value in settings.items()}


def _blur(sigma: float) -> dict[str, Any]:
    return _always(sigma=sigma) | {"kernels": {"gaussian": 1}}


def _noise(sigma: float) -> dict[str, Any]:
    return _always(sigma=sigma) | {"luma_prob": 0}


def _jpeg(quality: int) -> dict[str, Any]:
    return _always(quality=quality) | {"offset_prob": 0}


CONDITIONS: dict[str, Degradation] = {
    "clean": _fixed(),
    "noisy": _fixed(gaussian_noise=_noise(10), salt_and_pepper=_always(amount=0.01)),
    "webcam": _fixed(blur=_blur(0.5), gaussian_noise=_noise(5), jpeg=_jpeg(70)),
    "harsh": _fixed(
        blur=_blur(0.5), gaussian_noise=_noise(25), salt_and_pepper=_always(amount=0.05)
    ),
    "soft": _fixed(blur=_blur(1.5), gaussian_noise=_noise(2), jpeg=_jpeg(85)),
    "reposted": _fixed(
        downsamplers={"lanczos": 1},
        jpeg=_jpeg(50),
        second_round=_always(size=0.7) | {"resamplers": {"bilinear": 1}, "jpeg": _jpeg(60)},
    ),
    "dim": _fixed(
        sensor=_always(photons=150, read_noise=0.6, colour_gain=1)
        | {"demosaicing": {"bilinear": 1}},
        jpeg=_jpeg(90),
    ),
    "call": _fixed(video=_always(crf=30, earlier_frames=2, flicker=3) | {"codecs": {"h264": 1}}),
}
DESCRIPTIONS = {
    "clean": "bicubic reduction",
    "noisy": "bicubic reduction, Gaussian noise of 10 levels, 1% salt and pepper",
    "webcam": "blur of 0.5 input pixels, bicubic reduction, noise of 5 levels, JPEG quality 70",
    "harsh": "blur of 0.5 input pixels, bicubic reduction, noise of 25 levels, 5% salt and pepper",
    "soft": "out of focus, by 1.5 input pixels, with noise of 2 levels and JPEG quality 85",
    "reposted": "shrunk to 70% and saved at JPEG quality 50, then enlarged and saved at 60",
    "dim": "a Bayer sensor with 150 photons in a white pixel, and JPEG quality 90",
    "call": "the third frame of H.264 at CRF 30, with noise of 3 levels",
}
