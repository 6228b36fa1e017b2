"""Writes frames with the timing, colour, rotation and sound of the video that they came from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import av
import numpy as np

from srgan.errors import SrganError, first_line
from srgan.media.video.reading import (
    BT709,
    RGB,
    ROUNDED,
    UNSTATED,
    Frame,
    VideoReader,
    code_points,
    display_matrix,
    turned,
)
from srgan.media.video.sound import Sound
from srgan.process.files import Writer, atomic


class _Codecs(NamedTuple):
    video: str
    options: dict[str, str]
    sound: str


_H264 = _Codecs("libx264", {"crf": "16", "preset": "veryfast"}, "aac")
_VP9 = _Codecs("libvpx-vp9", {"crf": "20", "b": "0", "cpu-used": "5"}, "libopus")
_CODECS = {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".webm": _VP9}
VIDEO_SUFFIXES = tuple(_CODECS)
_LIMITED, _FULL = 1, 2  # FFmpeg's numbers for ranges.


def video_name(name: str, suffix: str | None) -> str:
    """As Matroska, if neither `suffix` nor its own container is one that we write."""
    path = PurePosixPath(name)
    chosen = next(each for each in (suffix or "", path.suffix, ".mkv") if each.lower() in _CODECS)
    return str(path.with_suffix(chosen))


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in _CODECS:
        raise SrganError(f"{path}: not a video name. End it in one of {' '.join(_CODECS)}.")


@contextmanager
def video_writer(
    path: Path, like: VideoReader | None, writer: Writer = atomic
) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that adds a frame. The file gets its name only once it is whole."""
    check_video_name(path)
    try:
        with writer(path) as partial, av.open(partial.absolute(), "w") as container:
            encoder = _Encoder(container, _CODECS[path.suffix.lower()], like)
            yield encoder.add
            encoder.finish()
    except av.FFmpegError as error:
        raise SrganError(
            f"{path}: cannot be written ({first_line(error)}). Check the disk and the format."
        ) from error


class _Encoder:
    def __init__(self, container: Any, codecs: _Codecs, like: VideoReader | None) -> None:
        self.container, self.like, self.started = container, like, False
        rate = like and (like.stream.average_rate or like.stream.guessed_rate)
        self.stream = container.add_stream(codecs.video, rate or 30, codecs.options)
        self.time_base = (like.stream.time_base if like else None) or Fraction(1, 1000)
        self.stream.time_base = self.stream.codec_context.time_base = self.time_base
        self.waiting: list[av.Packet] = []  # Sound that came before the size of a frame was known.
        self.durations: dict[int, int] = {}
        self.sound = None
        if like:
            self.stream.codec_context.sample_aspect_ratio = like.pixel_shape
            self.sound = sound = Sound(like, container, codecs.sound)
            like.on_sound = lambda packet: self.waiting.extend(sound.packets(packet))

    def add(self, frame: Frame) -> None:
        pixels = turned(frame.pixels, display_matrix(frame.coded), back=True)
        if not self.started:
            self._start(pixels, frame.coded)
        context = self.stream.codec_context
        layout = "rgb48le" if pixels.dtype == np.uint16 else "rgb24"
        coded = av.VideoFrame.from_ndarray(pixels, layout).reformat(
            context.width,
            context.height,
            context.pix_fmt,
            dst_colorspace=context.colorspace,
            src_color_range=_FULL,
            dst_color_range=context.color_range,
            interpolation=ROUNDED,
        )
        coded.time_base = self.time_base
        coded.pts = frame.coded.pts if frame.coded else round(frame.time_s / self.time_base)
        self.durations[coded.pts] = frame.coded.duration if frame.coded else 0
        self._mux(self.stream.encode(coded))

    def finish(self) -> None:
        if self.sound:
            self.waiting += self.sound.last_packets()
        self._mux(self.stream.encode(None))

    def _start(self, pixels: np.ndarray, source: Any) -> None:
        context, (height, width) = self.stream.codec_context, pixels.shape[:2]
        context.width, context.height, self.started = width, height, True
        chroma = "444" if width % 2 or height % 2 else "420"
        deep = f"yuv{chroma}p10le"  # Not every build of VP9 has it.
        has_deep = deep in [each.name for each in context.codec.video_formats]
        context.pix_fmt = deep if pixels.dtype == np.uint16 and has_deep else f"yuv{chroma}p"
        # Nothing stays unstated: players guess by size, and the size has changed.
        context.colorspace = context.color_primaries = context.color_trc = BT709
        context.color_range = _LIMITED
        points = source and code_points(source)
        was_converted = points and self.like and self.like.srgb and not points.is_like_srgb
        if points and not was_converted:
            context.color_primaries, context.color_trc = (
                BT709 if each in (RGB, UNSTATED) else each for each in points
            )
            if not source.format.is_rgb and source.colorspace != RGB:
                context.colorspace = source.colorspace
                context.color_range = source.color_range or _LIMITED
        if matrix := display_matrix(source):
            self.stream.set_display_matrix(matrix)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self.durations.pop(packet.pts or 0, 0)  # The encoder drops it.
        self.container.mux([*packets, *self.waiting])
        self.waiting.clear()
