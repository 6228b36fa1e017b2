"""Large, soft faces are worked on at the size of their detail, and sharp ones never reduced."""

import io

import numpy as np
import pytest
from helpers import needs_shared, psnr
from PIL import Image, ImageFilter

from srgan import Upscaler
from srgan.media.tensors import to_tensor
from srgan.upscaling.detail import reduction_for


def enlarged(face):
    face.resize((64, 64)).save(file := io.BytesIO(), "JPEG", quality=90)
    return Image.open(file).resize((256, 256))


def test_a_sharp_face_is_never_reduced():
    rng = np.random.default_rng(0)
    for path in sorted((needs_shared() / "wild/val").iterdir()):
        face = np.asarray(Image.open(path).convert("RGB"))
        for pixels in (face, face // 5, (face + rng.normal(0, 8, (256, 256, 1))).clip(0, 255)):
            assert reduction_for(to_tensor(pixels.astype(np.uint8))[0]) == 1, path


def test_one_sharp_face_keeps_a_blurred_scene_at_its_size(face):
    scene = face.resize((900, 900)).filter(ImageFilter.GaussianBlur(4))
    assert reduction_for(to_tensor(scene)[0]) >= 4
    scene.paste(face.reduce(4), (400, 400))
    assert reduction_for(to_tensor(scene)[0]) == 1


def test_scale_1_sharpens_an_enlarged_face_and_leaves_a_sharp_one(cli, tmp_path):
    (tmp_path / "in").mkdir()
    faces = [Image.open(path) for path in sorted((needs_shared() / "wild/val").iterdir())[::8]]
    for number, face in enumerate(faces):
        enlarged(face).save(tmp_path / f"in/soft{number}.png")
    faces[0].save(tmp_path / "in/sharp.png")
    assert cli("upscale", tmp_path / "in", "-o", tmp_path / "out", "--scale", 1)[0] == 0
    assert psnr(Image.open(tmp_path / "out/sharp.png"), faces[0]) > 38
    gains = [
        psnr(Image.open(tmp_path / f"out/soft{number}.png"), face) - psnr(enlarged(face), face)
        for number, face in enumerate(faces)
    ]
    assert np.mean(gains) > 0.5


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_a_soft_face_comes_back_at_the_size_and_in_the_mode_asked_for(face, mode):
    soft = enlarged(face).resize((451, 415)).convert(mode)
    fitted, plain = (Upscaler.load("face-x2-fast", fit_detail=each)(soft) for each in (None, False))
    assert (fitted.size, fitted.mode) == ((902, 830), mode)
    assert fitted != plain == Upscaler.load("face-x2-fast").for_video()(soft)


def test_a_thin_sharp_border_does_not_hide_that_a_face_is_soft(face):
    soft = face.resize((48, 48)).resize((512, 512))
    assert reduction_for(to_tensor(soft.rotate(2, Image.Resampling.BICUBIC))[0]) >= 6


def test_a_soft_face_keeps_the_sharpness_that_was_asked_for(face):
    soft = face.resize((48, 48)).resize((384, 384))
    faithful, sharp = (Upscaler.load("face-x2", sharpness=level)(soft) for level in (0, 1))
    assert sharp == Upscaler.load("face-x2-gan")(soft) != faithful
