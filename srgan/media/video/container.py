"""Opens a file as FFmpeg sees it, and tells whether all of it is there."""

from functools import cache
from pathlib import Path
from typing import Any

import av

from srgan.errors import SrganError, first_line

MAX_FRAME_PIXELS = 8192**2
# FFmpeg would also play text and still images, and lists that lead to other files or to themselves.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "image2", "image2pipe", "ico"}
_NOT_VIDEO |= {"concat", "hls", "dash", "imf", "sdp", "rtsp", "rtp", "avisynth", "vapoursynth"}


@cache
def _demuxers() -> list[Any]:
    formats = (av.ContainerFormat(name) for name in av.formats_available - _NOT_VIDEO)
    return [each for each in formats if each.is_input and not each.name.endswith("_pipe")]


@cache
def video_suffixes() -> frozenset[str]:
    return frozenset(f".{suffix}" for each in _demuxers() for suffix in each.extensions)


def _open(path: Path) -> Any:
    options = {"protocol_whitelist": "file", "max_pixels": str(MAX_FRAME_PIXELS)}
    options["format_whitelist"] = ",".join(each.name for each in _demuxers())
    return av.open(path.absolute(), options=options)


def _picture_stream(container: Any) -> Any:
    """Not the cover of a song."""
    cover = av.stream.Disposition.attached_pic
    streams = [container.streams.best("video"), *container.streams.video]
    return next((each for each in streams if each and not each.disposition & cover), None)


def holds_video(path: Path) -> bool:
    try:
        with _open(path) as container:
            stream = _picture_stream(container)
            if stream and container.format.flags & av.format.Flags.no_timestamps.value:
                # A bare stream has no signature: FFmpeg also finds one in a PDF that holds a JPEG.
                is_named = path.suffix.lower()[1:] in container.format.extensions
                return is_named and bool(stream.codec_context and stream.codec_context.width)
            return bool(stream)
    except (av.FFmpegError, OSError):
        return False


def open_video(path: Path) -> tuple[Any, Any]:
    """The container, and its stream of pictures."""
    try:
        container = _open(path)
    except av.FFmpegError as error:
        raise SrganError(
            f"{path}: cannot be opened as a video ({first_line(error)}). Use a whole copy."
        ) from error
    stream = _picture_stream(container)
    context = stream and stream.codec_context
    if not context or not 0 < context.width * context.height <= MAX_FRAME_PIXELS:
        container.close()
        raise SrganError(
            f"{path}: holds no video that can be read, within the limit of"
            f" {MAX_FRAME_PIXELS // 10**6} megapixels a frame. Check the file."
        )
    context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
    return container, stream


def is_cut_short(container: Any, stream: Any, seconds_read: float, frame_seconds: float) -> bool:
    """Most containers simply end where they were cut, so hold them to what they declare."""
    name, path = container.format.name, Path(container.name)
    if "mp4" in name:  # An edit list may show less than it holds, so go by its index.
        return any(entry.pos + entry.size > container.size for entry in stream.index_entries)
    if name == "avi":
        with path.open("rb") as file:
            if container.size < int.from_bytes(file.read(8)[4:], "little") < 2**32 - 1:
                return True
    declared = (container.duration or 0) / av.time_base
    if "matroska" in name:
        return seconds_read < declared - max(2.5 * frame_seconds, 0.1)
    # These round their length up. The rest declare none, and FFmpeg only estimates it.
    return name in ("avi", "asf", "flv") and seconds_read < 0.95 * declared - 1
