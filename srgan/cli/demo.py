"""Trains, validates and upscales on two portraits, with no data of the user's."""

import sys
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from srgan.cli.main import main
from srgan.data.pairs import find_samples, fixed_pair
from srgan.data.portraits import portrait_faces, portraits
from srgan.degradation.conditions import CONDITIONS
from srgan.errors import SrganError
from srgan.media.images import from_pil, read_rgb, write_image
from srgan.media.sheets import contact_sheet
from srgan.media.tensors import to_array
from srgan.metrics.vgg import vgg_weights
from srgan.upscaling.baselines import bicubic

DATA, RUN = Path("experiments/demo_data"), Path("experiments/demo")


def run_demo(overrides: Sequence[str] = ()) -> int:
    for name, face in portrait_faces().items():
        write_image(DATA / "train" / f"{name}_face.png", from_pil(face))
        write_image(DATA / "val" / f"{name}.png", from_pil(face))
    for name, photo in portraits().items():
        write_image(DATA / "train" / f"{name}.png", from_pil(photo))
    try:
        vgg_weights()
    except SrganError as error:
        print(
            f"{error}\nThe demo goes on without LPIPS, and with a critic of pixels.",
            file=sys.stderr,
        )
        plain = ["network_d:type=PatchCritic", "train:gan_opt={loss_weight: 0.2, grid_weight: 0}"]
        overrides = ["val:lpips=false", "train:perceptual_opt=null", *plain, *overrides]
    if status := main(["train", "-opt", "demo", "--force_yml", "name=demo", *overrides]):
        return status

    samples, before = find_samples(DATA / "val", None, 2, 1), []
    for sample in samples:
        small, _ = fixed_pair(sample, 2, CONDITIONS["noisy"])
        before.append([Image.fromarray(to_array(image)) for image in (small, bicubic(small, 2))])
        write_image(RUN / "small" / sample.name, from_pil(before[-1][0]))
    if status := main(
        ["upscale", str(RUN / "small"), "-o", str(RUN / "upscaled"), "--model", str(RUN)]
    ):
        return status
    rows = [
        [*images, read_rgb(RUN / "upscaled" / sample.name), read_rgb(sample.target)]
        for sample, images in zip(samples, before, strict=True)
    ]
    picture = RUN / "before_after.png"
    write_image(
        picture, from_pil(contact_sheet(rows, ["input", "bicubic", "model", "original"], 384))
    )
    print(f"The before-and-after picture is {picture}")
    return 0
