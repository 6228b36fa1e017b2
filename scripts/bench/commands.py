"""Whole commands, from a cold start: time and peak memory."""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timing import SRGAN, whole_process, write_faces

from srgan.media.images import read_rgb
from srgan.nets.swinir import SwinIRSpec
from srgan.weights.checkpoints import with_derived

SPANDREL_LOOP = """
import pathlib, sys, numpy, spandrel, torch
from PIL import Image
device = "cuda" if torch.cuda.is_available() else "cpu"
model = spandrel.ModelLoader(device).load_from_file(sys.argv[1]).eval()
for path in pathlib.Path(sys.argv[2]).iterdir():
    image = torch.tensor(numpy.array(Image.open(path))).to(device).permute(2, 0, 1)[None] / 255
    result = (model(image)[0].permute(1, 2, 0) * 255).round().byte().cpu().numpy()
    Image.fromarray(result).save(pathlib.Path(sys.argv[3]) / path.name)
"""


def upscale(source: Path, *options: object):
    """With nothing compiled yet, and nothing done yet."""
    output, cache = source.with_name("upscaled"), source.with_name("cache")
    for folder in (output, cache):
        shutil.rmtree(folder, ignore_errors=True)
    return whole_process(*SRGAN, "upscale", source, "-o", output, *options, cache=cache)


def start(scratch: Path) -> None:
    one = write_faces(scratch / "one", [(128, 128)]) / "0.png"
    rounds = [
        (
            whole_process(sys.executable, "-c", "import torch"),
            upscale(one),
            whole_process(*SRGAN, "--help"),
        )
        for _ in range(7)
    ]
    plain, ours, help_text = (sorted(column)[3] for column in zip(*rounds, strict=True))
    print(
        f"import torch: {plain}; one 128 px face: {ours} ({ours.seconds / plain.seconds:.2f}x);"
        f" --help: {help_text}"
    )


def folder(scratch: Path) -> None:
    torch.save({"params": with_derived(SwinIRSpec().build())}, light := scratch / "light.pth")
    faces = write_faces(scratch / "thousand", [(48, 48)] * 1000)
    (scratch / "theirs").mkdir()
    ours = upscale(faces, "--model", light)
    theirs = whole_process(sys.executable, "-c", SPANDREL_LOOP, light, faces, scratch / "theirs")
    print(
        f"1,000 faces of 48 px, SwinIR-light: {ours};"
        f" spandrel loop {theirs} ({theirs.seconds / ours.seconds:.2f}x)"
    )
    mixed = write_faces(
        scratch / "mixed", [(40 + n % 20 * 3, 40 + n // 20 * 6) for n in range(200)]
    )
    alike = write_faces(scratch / "alike", [(68, 67)] * 200)
    print(f"200 sizes, face-x2: {upscale(mixed)}; one size of the same area: {upscale(alike)}")


def scaling(scratch: Path) -> None:
    for count in (3600, 36_000):
        faces = write_faces(scratch / str(count), [(48, 48)] * count)
        print(
            f"{count:,} faces of 48 px, face-x2-fast: {upscale(faces, '--model', 'face-x2-fast')}"
        )


def large_photo(scratch: Path) -> None:
    photo = write_faces(scratch / "photo", [(4000, 3000)], ".jpg") / "0.jpg"
    print(f"12 megapixels, soft, face-x2: {upscale(photo)}")
    # An enlarged face is worked on at the size of its detail. A crowd has detail throughout.
    face = read_rgb(write_faces(scratch / "tile", [(200, 200)]) / "0.png")
    Image.fromarray(np.tile(face, (15, 20, 1))).save(photo, quality=95)
    for model in ("face-x2", "face-x2-fast"):
        print(f"12 megapixels, sharp, {model}: {upscale(photo, '--model', model)}")
