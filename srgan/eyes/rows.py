"""The columns of the table of `eyes track`, and its marks on a video."""

import numpy as np
from PIL import ImageDraw

from srgan.eyes.geometry import Eyes
from srgan.eyes.stream import EyeStream, Sample
from srgan.media.tables import Row

_OF_IRIS = ("iris_x_px", "iris_y_px", "gaze_x_eye_widths", "gaze_y_eye_widths")
_HEAD = (*(f"head_{a}_deg" for a in ("yaw", "pitch", "roll")), *(f"head_{a}_cm" for a in "xyz"))
GAZE, SCREEN = ("gaze_x_deg", "gaze_y_deg"), ("screen_x", "screen_y")
COLUMNS = [
    *("file", "frame", "time_s", "track", "status"),
    *(f"{side}_{each}" for side in Eyes._fields for each in (*_OF_IRIS, "opening_eye_widths")),
    *("blink", "confidence", "enhanced", *_HEAD, *GAZE),
]


class EyeRows:
    """An `Observer` of footage."""

    def __init__(self, stream: EyeStream) -> None:
        self.stream = stream

    def reset(self) -> None:
        self.stream.faces.reset()

    def rows(self, frame: np.ndarray, time_s: float | None) -> list[Row]:
        return [
            {"track": track} | (_cells(sample) if sample else {"status": "no_landmarks"})
            for track, sample in self.stream.samples(frame, time_s).items()
        ]

    def mark(self, pen: ImageDraw.ImageDraw, row: Row) -> None:
        """A ring round each iris that is seen, and a line where it looks."""
        irises = [
            np.array([row[f"{side}_iris_x_px"], row[f"{side}_iris_y_px"]])
            for side in Eyes._fields
            if f"{side}_iris_x_px" in row
        ]
        radius = max(2, float(np.linalg.norm(irises[0] - irises[-1])) / 10) if irises else 0
        gaze = np.sin(np.radians([row.get(each, 0) for each in GAZE]))
        for iris in irises:
            pen.circle(tuple(iris), radius, outline="lime", width=max(1, round(radius / 3)))
            if gaze.any():
                pen.line([tuple(iris), tuple(iris + 12 * radius * gaze)], "yellow")
        if irises:
            pen.text(tuple(irises[-1] - 7 * radius), str(row["track"]), "lime")


def _cells(sample: Sample) -> Row:
    numbers = {"confidence": min(sample.confidences)}
    for side, eye, is_seen in zip(Eyes._fields, sample.eyes, sample.seen, strict=True):
        if is_seen:
            values = zip(_OF_IRIS, (*eye.iris, *eye.iris_offset), strict=True)
            numbers |= {f"{side}_{name}": value for name, value in values}
        numbers[f"{side}_opening_eye_widths"] = eye.opening
    for names, measured in ((_HEAD, sample.head), (GAZE, sample.gaze)):
        numbers |= dict(zip(names, measured, strict=True)) if measured else {}
    row = {"status": sample.status, "blink": int(sample.blink), "enhanced": int(sample.is_enhanced)}
    return row | {name: round(float(value), 4) for name, value in numbers.items()}
