"""Upscales a video, whole or only where its faces are."""

import logging
from contextlib import ExitStack
from pathlib import Path

from srgan.media.video import VideoReader, video_writer
from srgan.outputs import Outputs
from srgan.process.files import Writer, atomic
from srgan.process.progress import progress_bar
from srgan.upscaling.crop_files import video_crop_writer
from srgan.upscaling.photos import Surroundings
from srgan.upscaling.stream import FaceStream
from srgan.upscaling.upscaler import Upscaler

log = logging.getLogger(__name__)


def upscale_video(
    upscaler: Upscaler,
    source: Path,
    output: Path,
    faces: bool = False,
    writer: Writer = atomic,
    crops: tuple[Path, Outputs] | None = None,
) -> VideoReader:
    """A damaged video is written as far as it goes: ask the reader that is returned."""
    upscaler, faceless = upscaler.following(), 0
    stream, surroundings = FaceStream(upscaler) if faces else None, Surroundings(upscaler)
    with ExitStack() as stack:
        # The model sees the camera's own pixels, unless faces have to be found in them.
        reader = stack.enter_context(VideoReader(source, square=faces, srgb=False))
        write = stack.enter_context(video_writer(output, reader, writer))
        write_crop = stack.enter_context(video_crop_writer(*crops)) if crops else None
        show = stack.enter_context(progress_bar(source.name, reader.expected_frames))
        if not stream:
            size = reader.stream.codec_context
            upscaler.expect((reader.expected_frames or 0) * size.width * size.height)
        for frame in reader:
            if stream:
                found = stream(frame.pixels)
                faceless += not found
                large = surroundings.around(frame.pixels, [(f.region, f.pixels) for f in found])
                for face in found:
                    if write_crop:
                        write_crop(frame, face)
            else:
                large = upscaler(frame.pixels)
            write(frame._replace(pixels=large))
            show(advance=1)
    if faceless:
        log.info("%s: no face found in %d of %d frames.", source, faceless, reader.frames_read)
    return reader
