"""Carries an input's sound into the output: copied, else encoded again, else named and dropped."""

import io
import logging
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

from srgan.media.video.reading import VideoReader

_RATE, _BITS_A_CHANNEL = 48_000, 96_000

log = logging.getLogger(__name__)


class Sound:
    def __init__(self, reader: VideoReader, container: Any, codec: str) -> None:
        """`codec` is for the tracks that `container` cannot hold as they are."""
        self._tracks: dict[int, _Track] = {}
        for number, track in enumerate(reader.container.streams.audio, 1):
            context = track.codec_context
            if context is None or not context.sample_rate:
                log.warning("%s: sound track %d cannot be decoded: left out.", reader.path, number)
            elif _can_copy(track, container.format.name):
                copy = container.add_stream_from_template(track)
                self._tracks[track.index] = _Track(copy, reader.start_s, is_copied=True)
            else:
                layout = "mono" if context.channels == 1 else "stereo"
                stream = container.add_stream(codec, _RATE, layout=layout)
                stream.bit_rate = _BITS_A_CHANNEL * stream.codec_context.channels
                self._tracks[track.index] = _Track(stream, reader.start_s, is_copied=False)

    def packets(self, packet: av.Packet) -> list[av.Packet]:
        """What an input's packet becomes."""
        track = self._tracks.get(packet.stream_index)
        return track.packets(packet) if track else []

    def last_packets(self) -> list[av.Packet]:
        encoded = [track.stream for track in self._tracks.values() if not track.is_copied]
        return [packet for stream in encoded for packet in stream.encode(None)]


def _can_copy(track: Any, container_format: str) -> bool:
    """Some refusals come only when the header is written."""
    try:
        with av.open(io.BytesIO(), "w", format=container_format) as trial:
            trial.add_stream_from_template(track)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True


class _Track:
    def __init__(self, stream: Any, start_s: Fraction, is_copied: bool) -> None:
        self.stream, self.start_s, self.is_copied = stream, start_s, is_copied
        self._last: int | None = None
        self._following = 0
        self._samples: int | None = None
        self._resampler = av.AudioResampler(stream.format, stream.layout, _RATE)

    def packets(self, packet: Any) -> list[av.Packet]:
        offset = round(self.start_s / packet.time_base)
        time = self._following if packet.pts is None else packet.pts - offset
        if self._last is not None and time <= self._last:  # Recordings joined end to end.
            self.start_s += (time - self._following) * packet.time_base
            time = self._following
        self._last, self._following = time, time + max(packet.duration or 0, 1)
        packet.pts = packet.dts = time
        if self.is_copied:
            packet.stream = self.stream
            return [packet]
        encoded = []
        with suppress(av.FFmpegError, ValueError):  # A damaged packet is a moment of silence.
            for frame in packet.decode():
                encoded += self._encoded(frame, max(0, round(time * packet.time_base * _RATE)))
        return encoded

    def _encoded(self, frame: Any, stated_sample: int) -> list[av.Packet]:
        """Timed by counting samples, since containers round their times. A real gap is kept."""
        if self._samples is None or stated_sample > self._samples + _RATE // 10:
            self._samples = stated_sample
        frame.pts, packets = None, []
        for part in self._resampler.resample(frame):
            part.pts, part.time_base = self._samples, Fraction(1, _RATE)
            self._samples += part.samples
            packets += self.stream.encode(part)
        return packets
