"""Takes images, videos or a camera through a bridge, to a row for every frame and face."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import ImageDraw

from srgan.errors import SrganError
from srgan.media.images import Picture, read_rgb
from srgan.media.inputs import Input, find_inputs
from srgan.media.tables import Row, check_table_name
from srgan.media.video import Frame, VideoReader, camera_frames, check_video_name, video_writer
from srgan.outputs import Outputs
from srgan.process.interrupts import deferred_signals
from srgan.process.progress import progress_bar
from srgan.upscaling.naming import output_names

log = logging.getLogger(__name__)


class Observer(Protocol):
    def reset(self) -> None:
        """The next frame does not follow the last."""

    def rows(self, frame: np.ndarray, time_s: float | None) -> list[Row]:
        """One for each face, with its `track` and `status`."""

    def mark(self, pen: ImageDraw.ImageDraw, row: Row) -> None:
        """Draw it on the frame."""


class Footage:
    def __init__(
        self,
        sources: Sequence[Path] | int,
        outputs: Outputs,
        overlay: Path | None = None,
        table: Path | None = None,
    ) -> None:
        """`sources` may be a camera's number. Make it before the work: it claims the overlays."""
        self.outputs, self.camera = outputs, sources if isinstance(sources, int) else None
        self.inputs: list[Input] = []
        if sources and not isinstance(sources, int):
            self.inputs = find_inputs(sources, skip=lambda path: path in (overlay, table))
        self.overlays = _overlay_names(self.inputs, overlay) if overlay else {}
        self.counts: Counter[object] = Counter()  # Of the statuses.
        self._signals: list[int] = []
        outputs.protect(each.path for each in self.inputs)
        outputs.claim(*self.overlays.values())

    @property
    def is_stopped(self) -> bool:
        return bool(self._signals)

    @property
    def has_video(self) -> bool:
        return self.camera is not None or bool(self.of_kind("video"))

    def claim_tables(self, *paths: Path | None) -> None:
        tables = [path for path in paths if path]
        for table in tables:
            check_table_name(table)
        if len({table.resolve() for table in tables}) < len(tables):
            raise SrganError(f"{tables[-1]}: is named for two tables. Give each its own name.")
        self.outputs.claim(*tables)

    @contextmanager
    def until_stopped(self, table: Path) -> Iterator[None]:
        """Within it, Ctrl-C ends the rows and keeps them. Unless of a camera, it is then raised."""
        with deferred_signals() as self._signals:
            yield
        if self._signals and self.camera is None:
            log.warning("Stopped. %s holds the %d rows so far.", table, self.counts.total())
            raise KeyboardInterrupt

    def of_kind(self, kind: str) -> list[Input]:
        return [each for each in self.inputs if each.kind == kind]

    def rows(
        self, observer: Observer, most_frames: int | None = None, with_images: bool = True
    ) -> Iterator[Row]:
        """`most_frames` is of each video."""
        if self.camera is None:
            inputs = self.inputs if with_images else self.of_kind("video")
            rows = self._files(inputs, observer, most_frames)
        else:
            log.info("Recording camera %d. Ctrl-C ends it and keeps the table.", self.camera)
            rows = self._frames(observer, f"camera {self.camera}", camera_frames(self.camera), None)
        for row in rows:
            self.counts[row["status"]] += 1
            yield row

    def _files(
        self, inputs: list[Input], observer: Observer, most_frames: int | None
    ) -> Iterator[Row]:
        with progress_bar("Files", len(inputs)) as show:
            for source in itertools.takewhile(lambda _: not self.is_stopped, inputs):
                place, reader = {"file": source.name, "frame": 0}, None
                try:
                    if source.kind == "image":
                        observer.reset()
                        image = np.asarray(read_rgb(source.path))
                        yield from _placed(place, observer.rows(image, None))
                    else:
                        with VideoReader(source.path) as reader:
                            frames = itertools.islice(reader, most_frames)
                            yield from self._frames(observer, source.name, frames, reader)
                        if reader.frames_read != most_frames:
                            reader.check_whole()
                except SrganError as error:
                    log.error("%s", error)
                    if reader and reader.frames_read:  # Its rows so far stand.
                        self.counts["damaged"] += 1
                    else:
                        yield place | {"status": "unreadable"}
                show(advance=1)

    def _frames(
        self, observer: Observer, name: str, frames: Iterable[Frame], reader: VideoReader | None
    ) -> Iterator[Row]:
        observer.reset()
        with ExitStack() as stack:
            overlay = self.overlays.get(name if reader else "")
            draw = overlay and stack.enter_context(
                video_writer(overlay, reader, self.outputs.writing)
            )
            expected = reader.expected_frames if reader else None
            show = stack.enter_context(progress_bar(name, expected))
            for frame in itertools.takewhile(lambda _: not self.is_stopped, frames):
                rows = observer.rows(frame.pixels, frame.time_s)
                yield from _placed(
                    {"file": name, "frame": frame.number, "time_s": frame.time_s}, rows
                )
                if draw:
                    image = Picture(frame.pixels).to_srgb()
                    for row in rows:
                        observer.mark(ImageDraw.Draw(image), row)
                    draw(frame._replace(pixels=np.asarray(image)))
                show(advance=1)


def _placed(place: Row, rows: list[Row]) -> list[Row]:
    return [place | row for row in rows or [{"status": "no_face"}]]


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
