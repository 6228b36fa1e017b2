"""Spots the apex from regions' histograms of oriented optical flow (Ma and others 2017)."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from srgan.faces.detection import import_opencv
from srgan.micro.steadying import EYE_DISTANCE, MID_EYES

# Left, top, right and bottom, in eye distances from between the eyes. Left is the person's left.
REGIONS = {
    "right_brow": (-1, -0.75, 0, 0.3),
    "left_brow": (0, -0.75, 1, 0.3),
    "right_mouth": (-0.85, 0.55, -0.12, 1.55),
    "left_mouth": (0.12, 0.55, 0.85, 1.55),
    "lips_and_chin": (-0.3, 0.55, 0.3, 1.7),
}
_FARNEBACK = {"pyr_scale": 0.5, "levels": 1, "winsize": 19, "iterations": 2}
_FARNEBACK |= {"poly_n": 7, "poly_sigma": 1.5, "flags": 0}
_BINS = 8
_LASTING = 2.5  # Frames. Motion that is over sooner counts as noise in choosing where to look.
_LEAST_CLARITY, _LEAST_MOTION = 6, 0.3
_STRIDE = 2  # The flow is smooth, so every other pixel says it all.


class Motion(NamedTuple):
    peak: int  # The frame that is furthest from rest, even if only by noise.
    clarity: float  # How far the course moves, in standard deviations of its noise.
    by_region: dict[str, np.ndarray]  # Each frame's distance from rest, in percent of eye distance.

    @property
    def apex(self) -> int | None:
        """None for a face that is still."""
        moved = max(distances[self.peak] for distances in self.by_region.values())
        return self.peak if self.clarity > _LEAST_CLARITY and moved > _LEAST_MOTION else None


def optical_flow(frames: np.ndarray) -> np.ndarray:
    """From the mean of some steadied frames, which has no noise, to each: complex, in pixels."""
    flow = partial(import_opencv().calcOpticalFlowFarneback, frames.mean(0), **_FARNEBACK)
    flows = [flow(frame, None)[::_STRIDE, ::_STRIDE].copy() for frame in frames]
    return np.stack(flows).view(np.complex64)[..., 0]


def spot_apex(frames: np.ndarray) -> Motion:
    flow = optical_flow(frames)
    flow -= np.median(flow.real, 0) + 1j * np.median(flow.imag, 0)
    # An expression moves a small patch for several frames, which noise does not: weigh by that.
    weights = (abs(gaussian_filter1d(flow, _LASTING, axis=0)) ** 2).mean(0) ** 2 + 1e-20
    windows = [_window(*bounds) for bounds in REGIONS.values()]
    histograms = np.stack([_histograms(flow[:, *each] * weights[each]) for each in windows], 1)
    # Opposite bins cancel: what is left is motion one way, and then back.
    net = histograms[..., : _BINS // 2] - histograms[..., _BINS // 2 :]
    series = net.reshape(len(frames), -1)
    lasting = gaussian_filter1d(series - series.mean(0), _LASTING, axis=0)
    course = series @ np.linalg.svd(lasting, full_matrices=False).Vh[0]
    apex, sign = _turning_point(gaussian_filter1d(course, 1, mode="nearest"))
    at_rest = net[np.argsort(sign * course)[: max(1, len(frames) // 5)]].mean(0)
    distances = np.linalg.norm(net - at_rest, axis=2) / [weights[each].sum() for each in windows]
    # Second differences hold the noise, and little of a smooth rise and fall.
    noise = np.median(abs(np.diff(course, 2))) / (0.6745 * 6**0.5)
    clarity = float(np.ptp(gaussian_filter1d(course, 1, mode="nearest")) / (noise + 1e-30))
    return Motion(apex, clarity, dict(zip(REGIONS, 100 / EYE_DISTANCE * distances.T, strict=True)))


def stray_motion(frames: np.ndarray) -> float:
    """The RMS flow about its mean, over the regions of a still face, in percent of eye distance."""
    flow = optical_flow(frames)
    variances = [flow[:, *_window(*bounds)].var(0, ddof=1).mean() for bounds in REGIONS.values()]
    return float(100 / EYE_DISTANCE * np.sqrt(np.mean(variances)))


def _window(left: float, top: float, right: float, bottom: float) -> tuple[slice, slice]:
    def span(low: float, high: float, centre: float) -> slice:
        return slice(*(round((centre + EYE_DISTANCE * each) / _STRIDE) for each in (low, high)))

    return span(top, bottom, MID_EYES[1]), span(left, right, MID_EYES[0])


def _histograms(flow: np.ndarray) -> np.ndarray:
    """For each frame, the summed length of the vectors in each direction."""
    bins = np.round(np.angle(flow) * _BINS / (2 * np.pi)).astype(int) % _BINS
    places = bins + _BINS * np.arange(len(flow))[:, None, None]
    return np.bincount(places.ravel(), abs(flow).ravel(), _BINS * len(flow)).reshape(-1, _BINS)


def _turning_point(course: np.ndarray) -> tuple[int, int]:
    """The frame of the course's peak, and whether that is its highest (1) or lowest (-1) value.

    A peak is what the course rises to and falls from. If it only does one, it is the rarer end.
    """

    def prominence(sign: int) -> float:
        values = sign * course
        peak = values.argmax()
        rise, fall = values[peak] - values[: peak + 1].min(), values[peak] - values[peak:].min()
        return rise + 0.9 * fall + values[peak] - np.median(values)

    sign = max((1, -1), key=prominence)
    return int((sign * course).argmax()), sign
