"""Frames a second on webcam clips, decoding included, and memory against a video's length."""

import itertools
import time
from pathlib import Path

from timing import SRGAN, whole_process

from srgan import EyeStream, FaceStream, Upscaler
from srgan.media.video import Frame, VideoReader, video_writer


def run(scratch: Path, clips: list[Path]) -> None:
    if not clips:
        print("Video: give --clips to time it.")
        return
    faces = FaceStream(Upscaler.load("face-x2-video"))
    faces.upscaler.warm_up(8, 8)  # Start-up is in the whole-process figures below.
    for label, stream in (("Enhanced crops", faces), ("Gaze", EyeStream(faces).samples)):
        rates = []
        for clip in clips:
            faces.reset()
            began = time.perf_counter()
            with VideoReader(clip) as reader:
                found = [bool(stream(frame.pixels)) for frame in reader]
            rates.append(f"{len(found) / (time.perf_counter() - began):.0f}")
            assert all(found), f"{clip}: a frame has no face"
        print(f"{label}, frames a second by clip: {' '.join(rates)}")
    _whole_commands(scratch, clips[0], 1000)


def memory(scratch: Path, clips: list[Path]) -> None:
    """Each command on video, from seconds of it to minutes."""
    for clip, count in itertools.product(clips[:1], (200, 20_000)):
        _whole_commands(scratch, clip, count)


def _whole_commands(scratch: Path, clip: Path, count: int) -> None:
    path = looped(clip, count, scratch)
    for *command, output in (
        ("eyes", "track", "eyes.csv"),
        ("fer", "predict", "expressions.csv"),
        ("upscale", "--faces", "--model", "face-x2-video", "faces.mkv"),
    ):
        usage = whole_process(*SRGAN, *command, path, "-o", scratch / f"{count}{output}")
        rate = count / usage.seconds
        print(f"{' '.join(command)}, {count:,} frames: {usage} ({rate:.0f} a second)", flush=True)


def looped(clip: Path, count: int, scratch: Path) -> Path:
    """The clip forwards and backwards, for this many frames."""
    with VideoReader(clip) as reader:
        frames = [frame.pixels for frame in reader]
    with video_writer(path := scratch / f"{count}.mkv", like=None) as write:
        for number, pixels in zip(range(count), itertools.cycle(frames + frames[::-1])):
            write(Frame(number, number / 30, pixels))
    return path
