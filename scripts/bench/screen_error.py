"""The error on real dots, calibrated on three quarters of them, beside a plain linear fit.

Each RUN is a folder of webcam pictures, with its dots beside it as RUN.csv.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from srgan import EyeStream, FaceStream, Upscaler
from srgan.data.seeding import rng_for
from srgan.degradation.conditions import CONDITIONS
from srgan.degradation.pipeline import degrade_clip
from srgan.eyes.calibration import Calibration
from srgan.eyes.dots import Dots
from srgan.eyes.rows import EyeRows
from srgan.media.images import read_rgb
from srgan.media.inputs import find_inputs
from srgan.media.tables import Row

SPLITS = 20


def smaller_and_darker(image: Image.Image, name: str) -> np.ndarray:
    """A quarter of the size, at half the levels, through the sensor of `dim`."""
    half = np.asarray(image.reduce(2)) // 2
    return degrade_clip(half[None], 2, CONDITIONS["dim"], rng_for(name))[0][0]


def errors(dots: Dots, rows: list[Row]) -> np.ndarray:
    """Ours, and that of a least-squares fit to the mean iris offset."""
    places = np.array([dots.of(row).place for row in rows])
    offsets = np.array(
        [
            [
                1,
                *(
                    row[f"left_gaze_{a}_eye_widths"] + row[f"right_gaze_{a}_eye_widths"]
                    for a in "xy"
                ),
            ]
            for row in rows
        ]
    )
    found = []
    for split in range(SPLITS):
        tested, fitted = np.split(rng_for("dots", split).permutation(len(rows)), [len(rows) // 4])
        fit = Calibration(dots, [rows[each] for each in fitted])
        plain = offsets[tested] @ np.linalg.lstsq(offsets[fitted], places[fitted])[0]
        guesses = np.array([[fit.point(rows[each]) for each in tested], plain])
        found.append(np.linalg.norm(guesses - places[tested], axis=2).mean(1))
    return np.mean(found, 0)


def measure(runs: list[Path], faces: FaceStream, copy: Callable[..., np.ndarray]) -> str:
    observer, found, seen, total = EyeRows(EyeStream(faces)), [], [], 0
    for run in runs:
        inputs = find_inputs([run], ["image"])
        dots, rows = Dots(run.with_name(f"{run.name}.csv"), inputs), []
        for each in inputs:
            observer.reset()
            own = observer.rows(copy(read_rgb(each.path), each.name), None)[:1]
            rows += [row | {"file": each.name, "frame": 0} for row in own if row["status"] == "ok"]
        total, seen = total + len(inputs), seen + rows
        found += [errors(dots, rows)] if len(rows) >= 8 else []
    (ours, plain), enhanced = np.mean(found, 0), sum(row["enhanced"] for row in seen)
    return f"{ours:.0f}, linear {plain:.0f}; {len(seen)} of {total} seen, {enhanced} enhanced"


def main(runs: list[Path]) -> None:
    model = Upscaler.load("face-x2-video")
    streams = {"none": FaceStream(None), "always": FaceStream(model)}
    streams["default"] = FaceStream(model, only_noisy=True)
    copies = {"as it is": lambda image, _: np.asarray(image), "small, dark": smaller_and_darker}
    for label, copy in copies.items():
        for name, faces in streams.items():
            print(f"{label}, {name}: {measure(runs, faces, copy)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    main(**vars(parser.parse_args()))
