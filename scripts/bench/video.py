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
    with VideoReader(clips[0]) as reader:
        frames = [frame.pixels for frame in reader]
    for count in (100, 2000):
        with video_writer(path := scratch / f"{count}.mkv", like=None) as write:
            for number, pixels in zip(range(count), itertools.cycle(frames + frames[::-1])):
                write(Frame(number, number / 30, pixels))
        usage = whole_process(*SRGAN, "eyes", "track", path, "-o", scratch / f"eyes{count}.csv")
        print(
            f"eyes track, {count} frames, whole process:"
            f" {usage} ({count / usage.seconds:.0f} a second)"
        )
        usage = whole_process(
            *SRGAN,
            "upscale",
            path,
            "-o",
            scratch / f"out{count}.mkv",
            "--faces",
            "--model",
            "face-x2-video",
        )
        print(
            f"upscale --faces, {count} frames, whole process:"
            f" {usage} ({count / usage.seconds:.0f} a second)"
        )
