"""`srgan eyes track`: a table with a row for every frame and face."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import ImageDraw

from srgan.errors import SrganError
from srgan.eyes.drawing import mark_irises
from srgan.eyes.geometry import Eyes
from srgan.eyes.stream import EyeStream
from srgan.media.images import Picture, read_rgb
from srgan.media.inputs import Input, find_inputs
from srgan.media.tables import Row, check_table_name, table_writer
from srgan.media.video import Frame, VideoReader, camera_frames, check_video_name, video_writer
from srgan.outputs import Outputs
from srgan.process.interrupts import deferred_signals
from srgan.process.progress import progress_bar
from srgan.upscaling.naming import output_names

_MEASURES = (
    "iris_x_px",
    "iris_y_px",
    "gaze_x_eye_widths",
    "gaze_y_eye_widths",
    "opening_eye_widths",
)
COLUMNS = [
    *("file", "frame", "time_s", "track", "status"),
    *(f"{side}_{measure}" for side in Eyes._fields for measure in _MEASURES),
    "blink",
]

log = logging.getLogger(__name__)


def track(
    eyes: EyeStream,
    sources: Sequence[Path] | int,
    output: Path,
    outputs: Outputs,
    overlay: Path | None = None,
) -> Counter[object]:
    """Track images, videos and folders, or the camera of that number. Count the statuses.

    Ctrl-C keeps the rows so far. It ends a camera's recording; for files, it is then raised.
    """
    check_table_name(output)
    inputs = (
        [] if isinstance(sources, int) else find_inputs(sources, skip=lambda path: path == overlay)
    )
    overlays = _overlay_names(inputs, overlay) if overlay else {}
    outputs.protect(each.path for each in inputs)
    outputs.claim(output, *overlays.values())
    with deferred_signals() as signals, table_writer(output, COLUMNS, outputs.writing) as write:
        tracker = _Tracker(eyes, outputs, signals)
        if isinstance(sources, int):
            log.info("Recording camera %d. Ctrl-C ends it and keeps the table.", sources)
            rows = tracker.frames(f"camera {sources}", camera_frames(sources), None, overlay)
        else:
            rows = tracker.files(inputs, overlays)
        for row in rows:
            tracker.counts[row["status"]] += 1
            write(row)
    if signals and inputs:
        log.warning("Stopped. %s holds the %d rows so far.", output, tracker.counts.total())
        raise KeyboardInterrupt
    return tracker.counts


def _overlay_names(inputs: list[Input], overlay: Path) -> dict[str, Path]:
    """One video has a file, and several have a folder."""
    videos = [each for each in inputs if each.kind == "video"]
    if inputs and not videos:
        raise SrganError("An overlay needs a video or a camera. Leave out --overlay.")
    if len(videos) > 1 and overlay.suffix and not overlay.is_dir():
        raise SrganError(f"{overlay}: there are {len(videos)} videos. Name a folder for --overlay.")
    if videos and (overlay.is_dir() or not overlay.suffix):
        names = output_names(videos, None)
        return {each.name: overlay / name for each, name in zip(videos, names, strict=True)}
    check_video_name(overlay)
    return {videos[0].name if videos else "": overlay}


class _Tracker:
    def __init__(self, eyes: EyeStream, outputs: Outputs, signals: list[int]) -> None:
        self.eyes, self.outputs, self.signals = eyes, outputs, signals
        self.counts: Counter[object] = Counter()

    def files(self, inputs: list[Input], overlays: dict[str, Path]) -> Iterator[Row]:
        with progress_bar("Tracking", len(inputs)) as show:
            for source in itertools.takewhile(lambda _: not self.signals, inputs):
                place, reader = {"file": source.name, "frame": 0}, None
                try:
                    if source.kind == "image":
                        yield from _rows(place, self.eyes.still(np.asarray(read_rgb(source.path))))
                    else:
                        with VideoReader(source.path) as reader:
                            yield from self.frames(
                                source.name, reader, reader, overlays.get(source.name)
                            )
                        reader.check_whole()
                except SrganError as error:
                    log.error("%s", error)
                    if reader and reader.frames_read:  # Its rows so far stand.
                        self.counts["damaged"] += 1
                    else:
                        yield place | {"status": "unreadable"}
                show(advance=1)

    def frames(
        self, name: str, frames: Iterable[Frame], reader: VideoReader | None, overlay: Path | None
    ) -> Iterator[Row]:
        self.eyes.faces.reset()
        with ExitStack() as stack:
            writer = overlay and video_writer(overlay, reader, self.outputs.writing)
            draw = stack.enter_context(writer) if writer else None
            show = stack.enter_context(
                progress_bar(name, reader.expected_frames if reader else None)
            )
            for frame in itertools.takewhile(lambda _: not self.signals, frames):
                found = self.eyes(frame.pixels)
                yield from _rows(
                    {"file": name, "frame": frame.number, "time_s": frame.time_s}, found
                )
                if draw:
                    draw(frame._replace(pixels=_marked(frame.pixels, found)))
                show(advance=1)


def _rows(place: Row, found: dict[int, Eyes | None]) -> Iterable[Row]:
    if not found:
        yield place | {"status": "no_face"}
    for number, eyes in found.items():
        row = place | {"track": number, "status": "ok" if eyes else "no_landmarks"}
        if eyes:
            row["blink"] = int(eyes.blink)
            for side, eye in eyes._asdict().items():
                values = zip(_MEASURES, (*eye.iris, *eye.iris_offset, eye.opening), strict=True)
                row |= {f"{side}_{measure}": round(float(value), 4) for measure, value in values}
        yield row


def _marked(pixels: np.ndarray, found: dict[int, Eyes | None]) -> np.ndarray:
    image = Picture(pixels).to_srgb()
    pen = ImageDraw.Draw(image)
    for number, eyes in found.items():
        if eyes:
            mark_irises(pen, eyes, str(number))
    return np.asarray(image)
