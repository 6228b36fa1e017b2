"""Frames as a player shows them: progressive, square, upright, in true colours, at true times."""

import heapq
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import Interpolation

from srgan.errors import SrganError, first_line
from srgan.media.colour import CodePoints
from srgan.media.video.container import MAX_FRAME_PIXELS, is_cut_short, open_video

# By default swscale repeats chroma samples and rounds down, which darkens and shifts colour.
# Its full chroma interpolation gives wrong colours at 16 bits, so there it only rounds.
ROUNDED = Interpolation.BILINEAR | Interpolation.ACCURATE_RND
_EXACT = ROUNDED | Interpolation.FULL_CHR_H_INT
RGB, BT709, UNSTATED, _RESERVED, BT601 = 0, 1, 2, 3, 6  # FFmpeg's numbers for colour spaces.


class Frame(NamedTuple):
    number: int  # From 0.
    time_s: float  # From the start of the file.
    pixels: np.ndarray  # Upright RGB; uint16 if the video has more than 8 bits.
    coded: Any = None  # The decoder's frame, whose timing and tags a writer copies.


class VideoReader:
    """Iterates over the frames that can be decoded. `check_whole` then tells if that was all.

    Every frame has the size of the first. One that is to be written again can keep pixels that are
    not `square`, and colours beyond `srgb`.
    """

    def __init__(self, path: Path, square: bool = True, srgb: bool = True) -> None:
        self.path, self.frames_read, self.srgb = path, 0, srgb
        self.container, self.stream = open_video(path)
        stated = Fraction(self.stream.sample_aspect_ratio or 1)
        self._stretch, self.pixel_shape = (stated, Fraction(1)) if square else (Fraction(1), stated)
        self.start_s = Fraction(max(0, self.container.start_time or 0), av.time_base)
        self.on_sound: Callable[[av.Packet], None] = lambda _: None
        self._rate = Fraction(self.stream.guessed_rate or self.stream.average_rate or 25)
        self._damage: str | None = None
        self._size: tuple[int, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def expected_frames(self) -> int | None:
        seconds = (self.container.duration or 0) / av.time_base
        return self.stream.frames or round(seconds * self._rate) or None

    def __iter__(self) -> Iterator[Frame]:
        try:
            for coded in self._progressive(self._timed(self._decode())):
                pixels = self._shown(coded)
                self.frames_read += 1
                yield Frame(self.frames_read - 1, coded.time or 0.0, pixels, coded)
        except av.FFmpegError as error:
            raise SrganError(
                f"{self.path}: its frames cannot be converted ({first_line(error)})."
                " Encode it again as H.264."
            ) from error
        if not self.frames_read:
            raise SrganError(f"{self.path}: no frame can be decoded. Use a whole copy.")

    def check_whole(self) -> None:
        if self._damage:
            raise SrganError(
                f"{self.path}: truncated or damaged ({self._damage}). The {self.frames_read} frames"
                " that can be decoded are kept; for the rest, use a whole copy."
            )

    def _decode(self) -> Iterator[av.VideoFrame]:
        # These containers time their packets in the order of decoding, not that of showing.
        is_unordered = self.container.format.name in ("avi", "asf")
        times: list[int] = []
        for packet in itertools.chain(self._packets(), [None]):
            if is_unordered and packet and packet.dts is not None:
                heapq.heappush(times, packet.dts)
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError as error:
                if self.frames_read:  # A broadcast may begin at a frame that needs earlier ones.
                    self._damage = self._damage or first_line(error)
                continue
            for frame in frames:
                if times:
                    frame.pts = heapq.heappop(times)
                yield frame

    def _packets(self) -> Iterator[av.Packet]:
        start, end, step = 0.0, 0.0, float(1 / self._rate)
        try:
            for packet in self.container.demux():
                if not packet.size:
                    continue
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    # Sound may begin before zero, and a declared duration counts that in.
                    start = min(start, float(stamp * packet.time_base))
                    end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.type == "audio":
                    self.on_sound(packet)
                elif packet.stream is self.stream and packet.is_corrupt:
                    self._damage = "a frame is cut short"
                elif packet.stream is self.stream:
                    yield packet
        except av.FFmpegError as error:
            self._damage = first_line(error)
        if is_cut_short(self.container, self.stream, end - start, step):
            self._damage = self._damage or f"it ends early, at {end:.2f} s"

    def _timed(self, frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        """From zero, and always forwards, also where recordings were joined end to end."""
        unit = Fraction(self.stream.time_base)
        offset, last, step = round(self.start_s / unit), None, round(1 / self._rate / unit)
        for frame in frames:
            following = 0 if last is None else last + max(step, 1)
            if frame.pts is not None and last is not None and frame.pts - offset < last - 1 / unit:
                offset = frame.pts - following
            if frame.pts is None or (last is not None and frame.pts - offset <= last):
                frame.pts = following
            else:
                frame.pts = max(0, frame.pts - offset)
            frame.time_base, last, step = unit, frame.pts, frame.duration or step
            yield frame

    def _progressive(self, frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        def layout(frame: av.VideoFrame) -> object:
            return frame.interlaced_frame and (frame.width, frame.height, frame.format.name)

        for is_interlaced, alike in itertools.groupby(frames, layout):
            yield from (_deinterlaced if is_interlaced else iter)(alike)

    def _shown(self, coded: av.VideoFrame) -> np.ndarray:
        stretch = float(self._stretch)
        own = coded.width * max(stretch, 1), coded.height / min(stretch, 1)
        width, height = self._size = self._size or (round(own[0]), round(own[1]))
        if width * height > MAX_FRAME_PIXELS:
            raise SrganError(
                f"{self.path}: is shown at over the limit of {MAX_FRAME_PIXELS // 10**6}"
                " megapixels a frame. Correct its aspect ratio."
            )
        zoom = min(width / round(own[0]), height / round(own[1]))
        fitted = [max(1, round(round(side) * zoom)) for side in own]
        if coded.colorspace in (RGB, UNSTATED, _RESERVED) and not coded.format.is_rgb:
            is_hd = coded.width >= 1280 or coded.height > 576  # As players guess it.
            coded.colorspace = BT709 if is_hd else BT601
        is_deep = coded.format.components[0].bits > 8
        rgb: np.ndarray = coded.to_ndarray(
            width=fitted[0],
            height=fitted[1],
            format="rgb48le" if is_deep else "rgb24",
            interpolation=ROUNDED if is_deep else _EXACT,
            threads=1,
        )
        if self.srgb and not code_points(coded).is_like_srgb:
            rgb = code_points(coded).to_srgb(rgb)
        if fitted != [width, height]:  # Its shape has changed midway: black bars, not stretching.
            spare = height - fitted[1], width - fitted[0], 0
            rgb = np.pad(rgb, [(each // 2, each - each // 2) for each in spare])
        return turned(rgb, display_matrix(coded))


def _deinterlaced(frames: Iterator[Any]) -> Iterator[av.VideoFrame]:
    first, graph = next(frames), Graph()
    unit = first.time_base
    source = graph.add_buffer(None, first.width, first.height, first.format, time_base=unit)
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink"))
    graph.configure()
    waiting: list[Any] = []  # The filter counts time in fields, and forgets some tags.
    for frame in itertools.chain([first], frames, [None]):
        graph.vpush(frame)
        waiting.append(frame and (frame.pts, frame.duration, frame.colorspace, frame.color_range))
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                whole: Any = graph.vpull()
                whole.time_base, tags = unit, waiting.pop(0)
                whole.pts, whole.duration, whole.colorspace, whole.color_range = tags
                yield whole


def camera_frames(index: int) -> Iterator[Frame]:
    """Frames until the caller stops, timed as they arrive."""
    import cv2  # Unlike FFmpeg, it names cameras the same way on every system.

    camera, began = cv2.VideoCapture(index), time.monotonic()
    try:
        for number in itertools.count():
            arrived, bgr = camera.read()
            if not arrived:
                if number:
                    return
                raise SrganError(
                    f"Camera {index} gives no picture. Check its number and permission."
                )
            yield Frame(number, time.monotonic() - began, np.ascontiguousarray(bgr[..., ::-1]))
    finally:
        camera.release()


def code_points(coded: Any) -> CodePoints:
    return CodePoints(int(coded.color_primaries), int(coded.color_trc))


def display_matrix(coded: Any) -> list[int] | None:
    # Not `coded.side_data`: it keeps each frame alive in a cycle until the collector runs.
    data = coded and SideDataContainer(coded).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    return np.frombuffer(bytes(data), np.int32).tolist() if data else None


def turned(pixels: np.ndarray, matrix: list[int] | None, back: bool = False) -> np.ndarray:
    """From stored to upright by a display matrix's quarter turns and mirrors, or back."""
    if matrix:
        a, b, _, c, d = matrix[:5]
        if back:
            b, c = c, b
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(pixels)
