import csv
import json

import numpy as np
import pytest
import torch
from helpers import files_in, interpolator, needs_shared, psnr, run_python
from PIL import Image, ImageFilter

from srgan import Upscaler
from srgan.data.portraits import portrait_faces, portraits
from srgan.data.splitting import held_out, persons
from srgan.faces.alignment import TEMPLATE, aligned_crop
from srgan.faces.detection import Face, FaceDetector
from srgan.media.images import Picture, read_rgb
from srgan.upscaling.photos import enhance_faces
from srgan.weights.checkpoints import read_checkpoint, unwrap
from srgan.weights.downloads import RETINAFACE, fetch


@pytest.fixture(scope="module")
def detector(third_party):
    return FaceDetector()


def centroid(pixels):
    weights = np.pad(pixels[4:-4, 4:-4, 0], 4).astype(float)  # An untrained model marks its edge.
    return (
        np.array([weights.sum(axis) @ np.arange(weights.shape[1 - axis]) for axis in (0, 1)])
        / weights.sum()
    )


def test_a_dot_keeps_its_place_through_crop_and_paste():
    photo = np.zeros((90, 120, 3), np.uint8)
    photo[41, 63] = 255
    face = Face(np.array([45.3, 25.7, 80.1, 62.2]), np.zeros((5, 2)), 1.0)
    result, (enhanced,) = enhance_faces(Upscaler(interpolator()), lambda _: [face], Picture(photo))
    assert enhanced.to_source @ [*centroid(enhanced.crop.pixels), 1] == pytest.approx(
        [63, 41], abs=0.01
    )
    assert (centroid(result.pixels) + 0.5) / 2 - 0.5 == pytest.approx([63, 41], abs=0.01)


def test_a_face_is_blended_in_without_a_seam():
    net = interpolator()
    net.upsample[0].bias.data += 0.2  # A model that brightens by 51 levels.
    face = Face(np.array([60.0, 60, 140, 140]), np.zeros((5, 2)), 1.0)
    result, _ = enhance_faces(
        Upscaler(net), lambda _: [face], Picture(np.full((200, 200, 3), 110, np.uint8))
    )
    levels = result.pixels.astype(int)
    assert (levels[0, 0, 0], levels[200, 200, 0]) == (110, 161)
    assert max(np.abs(np.diff(levels, axis=axis)).max() for axis in (0, 1)) <= 3


def test_landmarks_lie_on_labelled_pupils(detector):
    folder = needs_shared() / "eyes"
    with (folder / "pupils.csv").open() as file:
        rows = list(csv.DictReader(file))[:4]
    for row in rows:
        pupils = np.array([[row["x1"], row["y1"]], [row["x2"], row["y2"]]], float)
        (face,) = detector(read_rgb(folder / row["file"]))
        assert np.abs(face.landmarks[:2] - pupils).max() < 0.1 * np.ptp(pupils[:, 0])


@pytest.mark.parametrize("side", [700, 1500, 3000])
def test_a_face_that_fills_a_large_photo_is_one_face(detector, side):
    for portrait in portrait_faces().values():
        (usual,) = detector(portrait.resize((400, 400)))
        (face,) = detector(portrait.resize((side, side)))
        assert face.box / side == pytest.approx(usual.box / 400, abs=0.05)


def test_a_small_face_is_found_beside_a_large_one(detector):
    large, small = portrait_faces().values()
    photo = Image.new("RGB", (4000, 3000), "grey")
    photo.paste(large.resize((3000, 3000)))
    photo.paste(small.resize((120, 120)), (3440, 1440))
    _, face = detector(photo)
    assert face.centre == pytest.approx([3500, 1500], abs=25)


def test_a_tilted_face_is_aligned(detector):
    photo = portraits()["hopper"].rotate(15, Image.Resampling.BICUBIC)
    crop = aligned_crop(photo, detector(photo)[0].landmarks, 256)
    assert np.abs(detector(crop)[0].landmarks[:2] / 256 - TEMPLATE[:2]).max() < 0.03


def test_upscale_faces_writes_crops_and_reports_photos_without_any(cli, tmp_path, third_party):
    (tmp_path / "in").mkdir()
    both = Image.new("RGB", (512, 256))
    for position, photo in enumerate(portraits().values()):
        both.paste(photo.reduce(2), (256 * position, 0))
    both.save(tmp_path / "in/both.png")
    Image.new("LA", (40, 30), (90, 255)).save(tmp_path / "in/wall.png")
    status, said = cli(
        "upscale", tmp_path / "in", "-o", tmp_path / "out", "--faces", "--crops", tmp_path / "crops"
    )
    assert status == 0
    assert "wall.png: no face found" in said
    assert Image.open(tmp_path / "out/wall.png").getcolors() == [(80 * 60, (90, 255))]
    faces = json.loads((tmp_path / "crops/both.png.json").read_text())["faces"]
    assert len(faces) == 2
    for face in faces:
        crop = Image.open(tmp_path / "crops" / face["file"]).reduce(2)
        left, top = np.round(np.array(face["to_source"]) @ [0.5, 0.5, 1]).astype(int).tolist()
        assert psnr(crop, both.crop((left, top, left + crop.width, top + crop.height))) > 30
    assert "2 written" in cli("upscale", tmp_path / "in", "-o", tmp_path / "out")[1]


def test_prepare_sorts_photos_into_a_set_that_x2_reads(cli, tmp_path, third_party, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (photos := tmp_path / "photos").mkdir()
    astronaut, hopper = portraits().values()
    for name, image in {
        "eileen_1.png": astronaut,
        "eileen_2.png": astronaut.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        "grace_1.png": hopper,
        "grace_2.jpg": hopper.resize((460, 539)),
        "grace_3.png": hopper.rotate(8).filter(ImageFilter.GaussianBlur(2)),
        "grace_4.png": hopper.rotate(-8).reduce(4),
        "=wall.png": Image.new("RGB", (300, 300)),
    }.items():
        image.save(photos / name)
    (photos / "cut.png").write_bytes((photos / "grace_1.png").read_bytes()[:5000])
    assert cli("prepare", photos, "-o", "datasets/faces")[0] == 0
    with open("datasets/faces/manifest.csv") as file:
        assert {row["photo"]: row["status"] for row in [*csv.DictReader(file)][::-1]} == {
            "eileen_1.png": "train",
            "eileen_2.png": "train",
            "grace_1.png": "val",
            "grace_2.jpg": "duplicate",
            "grace_3.png": "blurry",
            "grace_4.png": "tiny",
            "'=wall.png": "no_face",
            "cut.png": "corrupt",
        }
    made = files_in(tmp_path / "datasets/faces")
    assert {"contact_sheet.png", "dataset.json", "val/grace_1.png"} <= set(made)
    assert cli("prepare", photos, "-o", "datasets/faces")[0] == 0
    assert cli("prepare", photos / "eileen_1.png", "-o", "datasets/faces")[0] == 1
    assert files_in(tmp_path / "datasets/faces") == made
    quick = [
        "train:total_iter=1",
        "datasets:train:batch_size_per_gpu=1",
        "val:lpips=false",
        "train:perceptual_opt=~",
    ]
    assert cli("train", "-opt", "x2", "--force_yml", *quick)[0] == 0


def test_persons_come_from_folders_or_names():
    found = persons(
        ["all/Ann/1.jpg", "all/Ann/x/2.jpg", "all/bob_1.jpg", "all/Bob_2.jpg", "all/IMG_1.jpg"]
    )
    assert list(found.values()) == ["ann", "ann", "bob", "bob", "all/img_1.jpg"]
    groups = [str(number // 5) for number in range(200)]
    assert len(held_out(groups, 0.1, seed=0)) == 4
    assert held_out(["one"] * 9, 0.5, seed=0) == set()


def test_the_detector_finds_what_facexlib_does_in_either_engine(third_party):
    from facexlib.detection.retinaface import RetinaFace

    theirs, ours = RetinaFace("mobile0.25", device="cpu"), FaceDetector("cpu")
    theirs.load_state_dict(unwrap(read_checkpoint(fetch(RETINAFACE))))
    image = portrait_faces()["astronaut"].resize((203, 181))
    with torch.no_grad():
        (expected,) = theirs.detect_faces(image, 0.9)
    for engine in ("torch", "openvino"):
        (face,) = ours(image)
        assert ours.engine.name == engine
        points = np.concatenate([face.box, face.landmarks.ravel()]) + 0.5
        np.testing.assert_allclose(points, np.delete(expected, 4), atol=0.01)
        assert face.score == pytest.approx(expected[4], abs=1e-4)
        ours.engine.expect(10**8)


def test_finding_faces_imports_neither_facexlib_s_tools_nor_torchvision(third_party):
    code = """
import sys
from PIL import Image
from srgan.faces.detection import FaceDetector
FaceDetector()(Image.new("RGB", (64, 64)))
print({"facexlib", "torchvision", "numba"} & sys.modules.keys())
"""
    assert run_python(code) == "set()"
