"""Degrades sharp faces, and runs one tracker on each way of treating them."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from torch import Tensor

from srgan.data.seeding import rng_for
from srgan.degradation.pipeline import degrade_clip
from srgan.errors import SrganError, some_of
from srgan.eyes.geometry import Eyes, EyeTracker
from srgan.eyes.stream import EyeStream
from srgan.faces.crops import Region
from srgan.media.images import Picture, read_rgb
from srgan.media.inputs import Input
from srgan.media.tables import FileIndex, Row
from srgan.media.tensors import from_frames, to_array
from srgan.media.video import VideoReader
from srgan.process.progress import progress_bar
from srgan.studies import methods
from srgan.studies.conditions import Condition
from srgan.studies.units import People
from srgan.upscaling.stream import FaceStream
from srgan.upscaling.upscaler import Upscaler

MOST_FRAMES, FEWEST_FRAMES = 150, 10  # Of all the videos together, and of each.
LOST_ERROR = 10  # Percent of the eye distance: an iris's radius, beyond which an answer is no use.
STILL_FACES, STILL_FRAMES = 12, 10
STILL_MEGAPIXELS = 2  # Jitter costs ten times the rest, so fewer large faces are tried for it.

log = logging.getLogger(__name__)


@dataclass
class Subject:
    """The largest face of a sharp photo or frame, with its surroundings."""

    pixels: np.ndarray
    eyes: Eyes  # The tracker's answer on `pixels`.
    pupils: np.ndarray | None


class EyeTrials:
    def __init__(self, upscaler: Upscaler, tracker: EyeTracker | None = None) -> None:
        self.scale, self.eyes = upscaler.scale, EyeStream(FaceStream(None), tracker)
        self.methods = [methods.RAW, methods.bicubic(self.scale), methods.classical(self.scale)]
        self.upscaler = upscaler
        self.methods.append(methods.enhanced(upscaler))

    def run(
        self,
        inputs: Sequence[Input],
        conditions: Sequence[Condition],
        pupils: FileIndex[np.ndarray] | None,
        people: People,
    ) -> list[Row]:
        """A row for each face, condition and method. Errors are in percent of the eye distance."""
        rows: list[Row] = []
        seen: set[str] = set()
        faceless, pixels_left = [], STILL_MEGAPIXELS * 10**6
        with progress_bar("Comparing", None) as show:
            for number, (source, frame, image) in enumerate(_images(inputs)):
                labelled = (
                    pupils.get(source.own_name) if pupils and source.kind == "image" else None
                )
                if (subject := self._subject(image, labelled)) is None:
                    faceless.append(
                        f"{source.name} at {frame}" if source.kind == "video" else source.name
                    )
                    continue
                with_jitter = (
                    source.name not in seen and len(seen) < STILL_FACES and pixels_left > 0
                )
                pixels_left -= with_jitter * subject.pixels[..., 0].size
                if source.name not in seen:
                    people.see(source.own_name, Image.fromarray(subject.pixels))
                seen.add(source.name)
                place = {"file": source.name, "frame": frame, "unit": source.own_name}
                for condition in conditions:
                    rng = rng_for(condition.name, number)
                    rows += [
                        place | row for row in self._measure(subject, condition, rng, with_jitter)
                    ]
                show(description=f"{number + 1} compared")
        if not rows:
            raise SrganError("The tracker finds no face. Give sharp photos or video of faces.")
        if faceless:
            log.warning("Left out, with no face in the original: %s.", some_of(faceless))
        return [row | {"unit": people[row["unit"]]} for row in rows]

    def _subject(self, image: np.ndarray, labelled: np.ndarray | None) -> Subject | None:
        if not (faces := self.eyes.faces.detector(Image.fromarray(image))):
            return None
        region = Region.around(faces[0].box, image.shape[1], image.shape[0])
        pixels = region.of(image)
        pixels = pixels[
            : len(pixels) // self.scale * self.scale, : pixels.shape[1] // self.scale * self.scale
        ]
        if not (eyes := next(iter(self.eyes.still(pixels).values()), None)):
            return None
        if labelled is not None:
            # Labels come in either order, and in a face on its side x does not tell the eyes apart.
            left, right = eyes.irises
            labelled = labelled[np.argsort(labelled @ (right - left))] - region[:2]
        return Subject(pixels, eyes, labelled)

    def _measure(
        self, subject: Subject, condition: Condition, rng: np.random.Generator, with_jitter: bool
    ) -> Iterator[Row]:
        assert condition.damage
        copies = subject.pixels[None].repeat(STILL_FRAMES if with_jitter else 1, axis=0)
        frames = from_frames(degrade_clip(copies, self.scale, condition.damage, rng)[0]).split(1)
        truth = subject.eyes.irises
        percent = 100 / np.linalg.norm(truth[0] - truth[1])
        for method in self.methods:
            self.eyes.faces.reset()
            own = method._replace(run=self.upscaler.following()) if method.is_candidate else method
            pictures, times = zip(*map(own.timed, frames), strict=True)
            first, *rest = (self._track(picture, subject) for picture in pictures)
            row: Row = {"condition": condition.name, "method": method.key, "ms": times[-1]}
            row |= {"lost": int(first is None), "capped_error": LOST_ERROR}
            if first:
                offsets = (first.irises - truth) * percent
                row["error"] = np.linalg.norm(offsets, axis=1).mean()
                row["capped_error"] = min(row["error"], LOST_ERROR)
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


def _images(inputs: Sequence[Input]) -> Iterator[tuple[Input, int, np.ndarray]]:
    most = max(FEWEST_FRAMES, MOST_FRAMES // max(1, sum(each.kind == "video" for each in inputs)))
    for source in inputs:
        if source.kind == "image":
            yield source, 0, np.asarray(read_rgb(source.path))
            continue
        with VideoReader(source.path) as reader:
            stride = -(-(reader.expected_frames or 1) // most)
            for frame in itertools.islice(reader, 0, most * stride, stride):
                yield source, frame.number, np.asarray(Picture(frame.pixels).to_srgb())
            reader.check_whole()
