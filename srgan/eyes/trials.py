"""Degrades sharp faces, and runs one tracker on each way of treating them."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from srgan.degradation.pipeline import degrade
from srgan.degradation.conditions import CONDITIONS
from srgan.data.seeding import rng_for
from srgan.errors import SrganError, some_of
from srgan.evaluation.comparison import BASELINES, Row
from srgan.eyes.geometry import Eyes, EyeTracker
from srgan.eyes.stream import EyeStream
from srgan.faces.crops import Region
from srgan.media.folders import images_at, is_video
from srgan.media.images import Picture, read_rgb
from srgan.media.tables import FileIndex
from srgan.media.tensors import to_array, to_tensor
from srgan.media.video import VideoReader
from srgan.progress import progress_bar
from srgan.upscaling.stream import FaceStream
from srgan.upscaling.upscaler import Upscaler

METHODS = ("raw", *BASELINES, "enhanced")
MOST_FRAMES, BLOCK_SECONDS = 150, 0.5
STILL_FACES, STILL_FRAMES = 12, 10
STILL_MEGAPIXELS = 2  # Jitter costs ten times the rest, so fewer large faces are tried for it.

log = logging.getLogger(__name__)


@dataclass
class Subject:
    """The largest face of a sharp photo or frame, with its surroundings."""

    file: str
    frame: int
    unit: str  # What the bootstrap resamples: a photo, or a stretch of similar frames.
    pixels: np.ndarray
    eyes: Eyes  # The tracker's answer on `pixels`.
    pupils: np.ndarray | None


class Trials:
    def __init__(self, upscaler: Upscaler, tracker: EyeTracker | None = None) -> None:
        self.scale, self.eyes = upscaler.scale, EyeStream(FaceStream(None), tracker)
        self.methods: dict[str, Callable[[Tensor], Tensor]] = {
            "raw": lambda small: small,
            **{name: partial(method, scale=self.scale) for name, method in BASELINES.items()},
            "enhanced": upscaler,
        }

    def run(
        self, source: Path, conditions: Sequence[str], pupils: FileIndex[np.ndarray] | None
    ) -> list[Row]:
        """A row for each face, condition and method. Errors are in percent of the eye distance."""
        rows: list[Row] = []
        units: set[str] = set()
        faceless, pixels_left = [], STILL_MEGAPIXELS * 10**6
        with progress_bar("Comparing", None) as show:
            for number, (file, frame, unit, image) in enumerate(_images(source)):
                if (subject := self._subject(file, frame, unit, image, pupils)) is None:
                    faceless.append(f"frame {frame}" if is_video(source) else file)
                    continue
                with_jitter = unit not in units and len(units) < STILL_FACES and pixels_left > 0
                pixels_left -= with_jitter * subject.pixels[..., 0].size
                units.add(unit)
                for condition in conditions:
                    rows += self._measure(
                        subject, condition, rng_for(condition, number), with_jitter
                    )
                show(description=f"{number + 1} compared")
        if not rows:
            raise SrganError(
                f"{source}: the tracker finds no face. Give sharp photos or video of faces."
            )
        if faceless:
            log.warning("Left out, with no face in the original: %s.", some_of(faceless))
        return rows

    def _subject(
        self,
        file: str,
        frame: int,
        unit: str,
        image: np.ndarray,
        pupils: FileIndex[np.ndarray] | None,
    ) -> Subject | None:
        if not (faces := self.eyes.faces.detector(Image.fromarray(image))):
            return None
        region = Region.around(faces[0].box, image.shape[1], image.shape[0])
        pixels = region.of(image)
        pixels = pixels[
            : len(pixels) // self.scale * self.scale, : pixels.shape[1] // self.scale * self.scale
        ]
        if not (eyes := next(iter(self.eyes.still(pixels).values()), None)):
            return None
        if (labelled := pupils.get(file) if pupils else None) is not None:
            # Labels come in either order, and in a face on its side x does not tell the eyes apart.
            left, right = eyes.irises
            labelled = labelled[np.argsort(labelled @ (right - left))] - region[:2]
        return Subject(file, frame, unit, pixels, eyes, labelled)

    def _measure(
        self, subject: Subject, condition: str, rng: np.random.Generator, with_jitter: bool
    ) -> Iterator[Row]:
        copies = to_tensor(subject.pixels).expand(STILL_FRAMES if with_jitter else 1, -1, -1, -1)
        frames = degrade(copies, self.scale, CONDITIONS[condition], rng)[0].split(1)
        truth = subject.eyes.irises
        percent = 100 / np.linalg.norm(truth[0] - truth[1])
        for name, method in self.methods.items():
            self.eyes.faces.reset()
            first, *rest = (self._track(method(frame), subject) for frame in frames)
            row: Row = {"file": subject.file, "frame": subject.frame, "unit": subject.unit}
            row |= {"condition": condition, "method": name, "lost": int(first is None)}
            if first:
                offsets = (first.irises - truth) * percent
                row["error"] = np.linalg.norm(offsets, axis=1).mean()
                row["bias_x"], row["bias_y"] = offsets.mean(0)
                row["blink_agrees"], row["blink"] = (
                    int(first.blink == subject.eyes.blink),
                    int(subject.eyes.blink),
                )
                if subject.pupils is not None:
                    for key, irises in (
                        ("pupil_error", first.irises),
                        ("original_pupil_error", truth),
                    ):
                        row[key] = np.linalg.norm(irises - subject.pupils, axis=1).mean() * percent
            if len(seen := [eyes.irises for eyes in (first, *rest) if eyes]) > STILL_FRAMES / 2:
                row["jitter"] = np.sqrt(np.var(seen, axis=0, ddof=1).sum(1).mean()) * percent
            yield row

    def _track(self, image: Tensor, subject: Subject) -> Eyes | None:
        """The eyes of the subject's own face, in the subject's pixels. Another's do not count."""
        zoom = len(subject.pixels) // image.shape[2]
        matrix = np.column_stack([zoom * np.eye(2), np.full(2, (zoom - 1) / 2)])
        truth = subject.eyes.irises
        for eyes in filter(None, self.eyes(to_array(image)).values()):
            if np.linalg.norm((eyes.mapped(matrix).irises - truth).mean(0)) < np.linalg.norm(
                truth[0] - truth[1]
            ):
                return eyes.mapped(matrix)
        return None


def _images(source: Path) -> Iterator[tuple[str, int, str, np.ndarray]]:
    if is_video(source):
        with VideoReader(source) as reader:
            stride = -(-(reader.expected_frames or 1) // MOST_FRAMES)
            for frame in itertools.islice(reader, 0, None, stride):
                unit = f"{frame.time_s // BLOCK_SECONDS * BLOCK_SECONDS:g} s"
                yield source.name, frame.number, unit, np.asarray(Picture(frame.pixels).to_srgb())
            reader.check_whole()
    else:
        for name, path in images_at(source).items():
            yield name, 0, name, np.asarray(read_rgb(path))
