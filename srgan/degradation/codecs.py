"""Lossy compression, by the real encoders."""

import io
from fractions import Fraction
from typing import Annotated, Any, Literal

import av
import numpy as np
from numpy.random import Generator
from PIL import Image
from pydantic import Field, NonNegativeFloat

from srgan.degradation.noise import with_noise
from srgan.degradation.stage import Clip, Stage, Weights, pick
from srgan.schema import Range, Share

Quality = Annotated[int, Field(ge=1, le=100)]
Codec = Literal["h264", "vp9"]
MACROBLOCK = 16


class Jpeg(Stage):
    quality: Range[Quality] = (40, 95)
    """On libjpeg's scale."""
    offset_prob: Share = 0.25
    """Share of those whose blocks do not start at the corner, as in a crop of a photo."""
    full_colour_prob: Share = 0
    """Share of those that keep colour at full resolution (4:4:4, not 4:2:0)."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        top, left = rng.integers(MACROBLOCK, size=2) * (rng.random() < self.offset_prob)
        moved = np.pad(clip, ((0, 0), (top, 0), (left, 0), (0, 0)), mode="edge")
        subsampling = "4:4:4" if rng.random() < self.full_colour_prob else "4:2:0"
        saved = _saved(moved, "JPEG", quality=_whole(self.quality, rng), subsampling=subsampling)
        return saved[:, top:, left:]


class Webp(Stage):
    quality: Range[Quality] = (30, 90)
    """On libwebp's scale."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        return _saved(clip, "WEBP", quality=_whole(self.quality, rng))


class Video(Stage):
    codecs: Weights[Codec] = {"h264": 0.75, "vp9": 0.25}
    """Relative frequency of each."""
    crf: Range[Annotated[int, Field(ge=1, le=51)]] = (20, 36)
    """On x264's scale, where higher is worse. VP9 gets 1.6 times that plus 8, up to 63."""
    earlier_frames: Range[Annotated[int, Field(ge=0, le=30)]] = (0, 3)
    """Copies that are encoded before the picture, so that it is predicted from them."""
    flicker: Range[NonNegativeFloat] = (0, 4)
    """Standard deviation of the noise that differs from frame to frame, in levels of 255."""

    def apply(self, clip: Clip, rng: Generator) -> Clip:
        earlier, (height, width) = _whole(self.earlier_frames, rng), clip.shape[1:3]
        # The encoders want whole cells of colour.
        frames = np.pad(clip, ((earlier, 0), (0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        frames = with_noise(frames, rng.uniform(*self.flicker), rng)
        played = _encoded(frames, pick(self.codecs, rng.random()), _whole(self.crf, rng))
        return played[earlier:, :height, :width]


def _whole(bounds: tuple[int, int], rng: Generator) -> int:
    return int(rng.integers(*bounds, endpoint=True))


def _saved(clip: Clip, kind: str, **settings: Any) -> Clip:
    frames = []
    for frame in clip:
        file = io.BytesIO()
        Image.fromarray(frame).save(file, kind, **settings)
        frames.append(np.asarray(Image.open(file, formats=[kind])))
    return np.stack(frames)


def _encoded(clip: Clip, codec: Codec, crf: int) -> Clip:
    if codec == "h264":
        # Some of x264's vector code reads memory that it never set, and so is not repeatable.
        name, settings = "libx264", {"crf": str(crf), "x264-params": "asm=0"}
    else:
        level = str(min(round(1.6 * crf) + 8, 63))
        name, settings = "libvpx-vp9", {"crf": level, "b": "0", "deadline": "realtime"}
        settings |= {"cpu-used": "6", "lag-in-frames": "0"}
    encoder: Any = av.CodecContext.create(name, "w")
    encoder.height, encoder.width = clip.shape[1:3]
    encoder.pix_fmt, encoder.time_base, encoder.options = "yuv420p", Fraction(1, 30), settings
    decoder: Any = av.CodecContext.create(codec, "r")
    encoder.thread_count = decoder.thread_count = 1
    packets = []
    for number, pixels in enumerate(clip):
        frame = av.VideoFrame.from_ndarray(pixels).reformat(format="yuv420p", threads=1)
        frame.pts = number
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    played = [frame for packet in (*packets, None) for frame in decoder.decode(packet)]
    return np.stack([frame.to_ndarray(format="rgb24", threads=1) for frame in played])
