"""The other commands as whole processes, each on a small input and a large one."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import SRGAN, whole_process, write_faces
from warped_clips import warped_clip

from srgan.data.labels import EXPRESSIONS
from srgan.data.portraits import portrait_faces
from srgan.fer.sets import read_set
from srgan.media.video import Frame, video_writer

FER2013_ROWS, FER2013_TESTED = 35_887, 3589


def report(
    label: str, scratch: Path, *command: object, output: str = "out", count: int = 0
) -> None:
    shutil.rmtree(scratch / "out", ignore_errors=True)
    usage = whole_process(*SRGAN, *command, "-o", scratch / output, "--overwrite")
    print(f"{label}: {usage}" + f" ({count / usage.seconds:.0f} a second)" * bool(count))


def expressions(scratch: Path) -> None:
    rng = np.random.default_rng(0)
    rows = [" ".join(map(str, rng.integers(256, size=48 * 48))) for _ in range(100)]
    with (table := scratch / "fer2013.csv").open("w") as file:
        file.write("emotion,pixels,Usage\n")
        file.writelines(f"{n % 7},{rows[n % 100]},Training\n" for n in range(FER2013_ROWS))
    began = time.perf_counter()
    read_set(table)
    print(f"Reading a CSV file of FER2013's size: {time.perf_counter() - began:.1f} s")
    faces = write_faces(scratch / "faces", [(48, 48)] * FER2013_TESTED)
    report("fer predict, one face", scratch, "fer", "predict", faces / "0.png", output="a.csv")
    for model in ("none", "face-x2-fer", "face-x2"):
        command, label = ("fer", "predict", faces, "--model", model), f"fer predict, 3,589, {model}"
        report(label, scratch, *command, output="a.csv", count=FER2013_TESTED)
    for number in range(FER2013_TESTED):
        os.renames(
            faces / f"{number}.png", scratch / "set" / EXPRESSIONS[number % 7] / f"{number}.png"
        )
    report(
        "fer compare, 3,589 faces, noisy",
        scratch,
        "fer",
        "compare",
        scratch / "set",
        "--condition",
        "noisy",
    )


def photos(scratch: Path) -> None:
    small = write_faces(scratch / "small", [(256, 256)] * 16)
    large = write_faces(scratch / "large", [(3000, 3000)] * 2, ".jpg")
    for label, folder in (("16 faces of 256 px", small), ("2 of 9 megapixels", large)):
        report(f"prepare, {label}", scratch, "prepare", folder)
        report(f"eyes track, {label}", scratch, "eyes", "track", folder, output="a.csv")
        report(
            f"fer predict --faces, {label}",
            scratch,
            "fer",
            "predict",
            folder,
            "--faces",
            output="a.csv",
        )
    noisy = ("--condition", "noisy")
    report("evaluate, 16 faces, noisy", scratch, "evaluate", small, *noisy)
    report("evaluate --no-lpips, the same", scratch, "evaluate", small, *noisy, "--no-lpips")
    report("eyes compare, the same", scratch, "eyes", "compare", small, *noisy)
    report("export to ONNX, face-x2", scratch, "export", "face-x2", output="a.onnx")
    face = next(iter(portrait_faces().values()))
    for side, length in ((256, 60), (720, 300)):
        pixels = np.asarray(face.resize((side, side), Image.Resampling.BICUBIC))
        frames = warped_clip(pixels, "smile", np.random.default_rng(0), length).frames
        with video_writer(clip := scratch / "clip.mkv", like=None) as write:
            for number, frame in enumerate(frames):
                write(Frame(number, number / 30, frame))
        report(
            f"micro spot, {length} frames of {side} px",
            scratch,
            "micro",
            "spot",
            clip,
            output="a.csv",
        )
