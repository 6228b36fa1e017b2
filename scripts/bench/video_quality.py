"""What face-x2-video gains over face-x2-fast on real face video, and whether it lags or drifts."""

import argparse
import itertools
from pathlib import Path

import numpy as np
from PIL import Image

from srgan import ExpressionStream, EyeStream, FaceStream, Upscaler
from srgan.data.seeding import rng_for
from srgan.degradation.conditions import CONDITIONS
from srgan.degradation.pipeline import degrade_clip
from srgan.faces.crops import Region
from srgan.faces.detection import FaceDetector
from srgan.media.images import read_rgb
from srgan.media.tensors import to_tensor
from srgan.media.video import VideoReader
from srgan.metrics.fidelity import psnr

FRAMES, SIDE, LONG_RUN, STILL_FRAMES = 50, 192, 2000, 24


def face_clip(path: Path, detector: FaceDetector) -> np.ndarray:
    """A fixed square about the face in the first frames, at `SIDE` pixels or fewer."""
    with VideoReader(path) as reader:
        frames = [each.pixels for each in itertools.islice(reader, FRAMES)]
    face = detector(Image.fromarray(frames[0]))[0]
    region = Region.square(face.centre, round(face.side * 0.8) * 2, *frames[0].shape[1::-1])
    size = (min(SIDE, region.bottom - region.top),) * 2
    return np.array([Image.fromarray(region.of(each)).resize(size) for each in frames])


def damaged(clip: np.ndarray, condition: str) -> np.ndarray:
    return degrade_clip(clip, 2, CONDITIONS[condition], rng_for(condition))[0]


def played(model: Upscaler, frames: np.ndarray) -> np.ndarray:
    return model.following()(frames)


def scores(model: Upscaler, frames: np.ndarray, truth: np.ndarray) -> np.ndarray:
    pairs = zip(played(model, frames), truth, strict=True)
    return np.array([psnr(to_tensor(ours), to_tensor(real), 2, True) for ours, real in pairs])


def gains(video: Upscaler, fast: Upscaler, clips: list[np.ndarray]) -> None:
    for condition in ("noisy", "dim", "call", "webcam", "clean"):
        pairs = [(damaged(clip, condition), clip) for clip in clips]
        own = [scores(video, *pair) - scores(fast, *pair) for pair in pairs]
        by_clip = " ".join(f"{each.mean():+.2f}" for each in own)
        mean, worst = np.mean([each.mean() for each in own]), min(map(min, own))
        print(f"{condition}: {mean:+.2f} dB, worst frame {worst:+.2f}; by clip {by_clip}")


def drift(video: Upscaler, clip: np.ndarray) -> None:
    """The clip is played forth and back."""
    loop = np.concatenate([clip[:25], clip[:25][::-1]])
    truth = loop[np.arange(LONG_RUN) % len(loop)]
    rounds = scores(video, damaged(truth, "noisy"), truth).reshape(-1, len(loop)).mean(1)
    print(f"Over {LONG_RUN} frames: {rounds[1]:.2f} dB early, and {rounds[-1]:.2f} at the end")


def stills(video: Upscaler, faces: list[np.ndarray], detector: FaceDetector) -> None:
    raw, enhanced = (EyeStream(FaceStream(model, detector)) for model in (None, video))
    for condition in ("noisy", "dim"):
        jitters, arrivals = [], []
        for face in faces:
            if not (eyes := raw.still(face).get(1)):
                continue
            irises = eyes.irises
            frames = damaged(face[None].repeat(STILL_FRAMES, 0), condition)
            percent = 200 / np.linalg.norm(irises[0] - irises[1])
            both = [percent * jitter(stream, frames) for stream in (raw, enhanced)]
            if np.isfinite(both).all():  # Else one of them lost the face.
                jitters.append(both)
            arrivals.append(
                [arrival(video, face, each, condition) for each in changes(face, irises)]
            )
        (before, after), (iris, lid) = np.mean(jitters, 0), np.mean(arrivals, 0)
        print(f"{condition}: jitter {after:.2f}% of the eye distance, against {before:.2f}% raw")
        print(f"{condition}: in the same frame, {iris:.0%} of an iris's jump, {lid:.0%} of a lid's")


def labels(video: Upscaler, faces: list[np.ndarray], detector: FaceDetector) -> None:
    """As `fer predict` gives them for a still face, with `--model none` and by default."""
    streams = [
        ExpressionStream(FaceStream(each, detector, only_noisy=True)) for each in (None, video)
    ]
    for condition in ("noisy", "dim"):
        clips = (damaged(face[None].repeat(STILL_FRAMES, 0), condition) for face in faces)
        before, after = np.sum([[flips(each, clip) for each in streams] for clip in clips], 0)
        print(f"{condition}: the label changes {after} times, against {before} raw")


def flips(stream: ExpressionStream, frames: np.ndarray) -> int:
    stream.faces.reset()
    found = [each.label for frame in frames if (each := stream(frame).get(1))]
    return sum(earlier != later for earlier, later in itertools.pairwise(found))


def jitter(stream: EyeStream, frames: np.ndarray) -> float:
    stream.faces.reset()
    irises = [eyes.irises for frame in frames if (eyes := stream(frame).get(1))]
    if len(irises) < 2:
        return np.nan
    return float(np.sqrt(np.var(irises, axis=0, ddof=1).sum(1).mean()))


def changes(face: np.ndarray, irises: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the irises moved aside by their radius, and with skin drawn over the eyes."""
    aside, closed = face.copy(), face.copy()
    radius = round(float(np.linalg.norm(irises[0] - irises[1])) / 10)
    for x, y in irises.round().astype(int):
        rows, columns = slice(y - radius, y + radius), np.arange(x - 2 * radius, x + 2 * radius + 1)
        aside[rows, columns] = face[rows, columns - radius]
        closed[rows, columns] = face[y + 2 * radius : y + 4 * radius, columns]
    return aside, closed


def arrival(video: Upscaler, before: np.ndarray, after: np.ndarray, condition: str) -> float:
    """The share of the result's settled change that its first frame shows."""
    results = played(video, damaged(np.array([before] * 8 + [after] * 8), condition))
    seen = results[:, (before != after).any(2)].reshape(len(results), -1).astype(float)
    change = (after.astype(float) - before)[(before != after).any(2)].ravel()
    along = (seen - seen[4:8].mean(0)) @ change
    return float(along[8] / along[12:].mean())


def main(clips: list[Path], faces: list[Path], model: str, single: str) -> None:
    video, fast, detector = Upscaler.load(model), Upscaler.load(single), FaceDetector()
    if found := [face_clip(path, detector) for path in clips]:
        gains(video, fast, found)
        drift(video, min(found, key=np.size))
    if faces:
        sharp = [np.asarray(read_rgb(path)) for path in faces]
        labels(video, sharp, detector)
        stills(video, sharp, detector)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, nargs="*", default=[], help="videos of a face")
    parser.add_argument("--faces", type=Path, nargs="*", default=[], help="sharp, about 256 px")
    parser.add_argument("--model", default="face-x2-video")
    parser.add_argument("--single", default="face-x2-fast")
    main(**vars(parser.parse_args()))
