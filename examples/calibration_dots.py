"""Show 16 dots on the whole screen, and record the camera meanwhile. Escape stops it.

python examples/calibration_dots.py
srgan eyes track dots.mkv -o gaze.csv --calibration dots.csv

Sit as you will later, and look at each dot. x and y are in percent of the screen.
"""

import itertools
import random
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from srgan.media.tables import write_table
from srgan.media.video import Frame, camera_frames, video_writer
from srgan.outputs import Outputs

PLACES, SECONDS = list(itertools.product((5, 35, 65, 95), repeat=2)), 2
VIDEO, TABLE = Path("dots.mkv"), Path("dots.csv")


def record(frames: Iterable[Frame], show: Callable[[float, float], bool]) -> None:
    """`show` draws a dot, and says whether to go on. The times are the video's own."""
    places, dots = random.sample(PLACES, len(PLACES)), {}
    outputs = Outputs("calibration dots", [0])
    outputs.claim(VIDEO, TABLE)  # An earlier recording is never replaced.
    with video_writer(VIDEO, None, outputs.writing) as write:
        start = None
        for frame in frames:
            start = frame.time_s if start is None else start
            number = int((time_s := frame.time_s - start) / SECONDS)
            if number >= len(places) or not show(*places[number]):
                break
            write(frame._replace(time_s=time_s))
            x, y = places[number]
            span = {"start_s": number * SECONDS, "end_s": time_s + 0.001}
            dots[number] = {"file": VIDEO.name, "x": x, "y": y} | span
    write_table(TABLE, list(dots.values()), outputs.writing)


def on_screen(x: float, y: float) -> bool:
    import cv2

    cv2.namedWindow("dots", cv2.WINDOW_NORMAL | cv2.WINDOW_FREERATIO)
    cv2.setWindowProperty("dots", cv2.WND_PROP_FULLSCREEN, cv2.WINDOW_FULLSCREEN)
    screen = np.full((900, 1600), 170, np.uint8)
    cv2.imshow("dots", cv2.circle(screen, (round(16 * x), round(9 * y)), 10, (0,), cv2.FILLED))
    return cv2.waitKey(1) != 27


if __name__ == "__main__":
    record(camera_frames(0), on_screen)
