"""Tracks recordings as they are, without and with enhancement."""

import time
from pathlib import Path

from srgan.eyes.calibration import Calibration
from srgan.eyes.dots import Dots
from srgan.eyes.geometry import EyeTracker
from srgan.eyes.recordings import Recordings
from srgan.eyes.rows import EyeRows
from srgan.eyes.stream import EyeStream
from srgan.media.tables import Row
from srgan.studies import methods
from srgan.upscaling.footage import Footage
from srgan.upscaling.stream import FaceStream
from srgan.upscaling.upscaler import Upscaler

AS_RECORDED, ON_DOTS = "as recorded", "on the dots"
MOST_FRAMES = 900  # Of each video, unless there are dots.


def measure_as_recorded(
    upscaler: Upscaler, footage: Footage, calibration: Path | None, tracker: EyeTracker | None
) -> list[Row]:
    """For each method, a row for each video, and one for each place that a dot had."""
    dots, results = Dots(calibration, footage.inputs) if calibration else None, []
    for method, model in ((methods.RAW.key, None), (methods.ENHANCED, upscaler)):
        observer, recordings, on_dots = (
            EyeRows(EyeStream(FaceStream(model), tracker)),
            Recordings(),
            [],
        )
        began, frames = time.perf_counter(), 0
        # A photo has no steadiness, so it counts only on a dot.
        for row in footage.rows(observer, None if dots else MOST_FRAMES, with_images=bool(dots)):
            frames += 1
            recordings.add(row)
            if dots and dots.of(row):
                on_dots.append(row)
        common = {"method": method, "ms": 1000 * (time.perf_counter() - began) / max(frames, 1)}
        for name, recording in recordings.items():
            place = {"file": name, "unit": name, "condition": AS_RECORDED}
            results.append(place | common | recording.summary())
        for (x, y), error in Calibration(dots, on_dots).errors.items() if dots else ():
            place = {"unit": f"dot at {x:g} {y:g}", "condition": ON_DOTS}
            results.append(place | common | {"screen_error": error})
    return results
