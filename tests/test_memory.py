"""The recurrent generator: it gains from earlier frames, and never lags behind them."""

import numpy as np
import pytest
import torch
from clips import frames_of, write_clip
from helpers import looking_aside, metrics, noisy, psnr
from PIL import Image

from srgan import FaceStream, SrganError, Upscaler
from srgan.faces.motion import flow_to
from srgan.media.tensors import from_frames
from srgan.training.options import load_options
from srgan.training.trainer import train
from srgan.weights.generators import fingerprint, load_generator

RECURRENT = [
    "network_g={type: RecurrentCompact, num_feat: 8, num_conv: 1}",
    "datasets:train:frames=3",
]


@pytest.fixture(scope="module")
def video():
    return Upscaler.load("face-x2-video")


def small(pixels, seed, sigma=10):
    return noisy(np.asarray(Image.fromarray(pixels).resize((128, 128))), sigma, seed)


def played(upscaler, frames):
    following = upscaler.following()
    return [following(frame) for frame in frames]


def test_earlier_frames_of_a_moving_face_add_a_decibel(video, sharp):
    truth = [np.roll(sharp, (number, 3 * number), (0, 1)) for number in range(10)]
    frames = [small(each, number) for number, each in enumerate(truth)]
    alone = psnr(Upscaler.load("face-x2-fast")(frames[-1]), truth[-1])
    assert psnr(played(video, frames)[-1], truth[-1]) > alone + 1


@pytest.mark.parametrize("change", ["iris", "lid"])
def test_what_changes_is_there_in_the_same_frame(video, raw, sharp, change):
    irises = raw.still(sharp)[1].irises
    after = looking_aside(sharp, irises, 5) if change == "iris" else sharp.copy()
    for x, y in irises.round().astype(int) if change == "lid" else ():
        after[y - 6 : y + 6, x - 15 : x + 15] = sharp[y + 14 : y + 26, x - 15 : x + 15]
    results = np.array(
        played(video, [small(sharp if n < 10 else after, n, 5) for n in range(20)]), float
    )
    changed = np.abs(after - sharp.astype(float)) > 10
    before, settled = results[5:10].mean(0)[changed], results[15:].mean(0)[changed]
    step = settled - before
    assert (results[10][changed] - before) @ step / (step @ step) > 0.9


def test_it_starts_afresh_at_a_cut(video, sharp):
    other = small(sharp[::-1].copy(), 9)
    after_cut = played(video, [*(small(sharp, n) for n in range(3)), other])[-1]
    assert np.abs(after_cut - video(other).astype(int)).max() <= 1


def test_it_does_not_drift(video, sharp):
    truth = sharp[90:154, 80:144]
    frames = [noisy(np.asarray(Image.fromarray(truth).reduce(2)), 10, n) for n in range(400)]
    scores = [psnr(each, truth) for each in played(video, frames)]
    assert np.mean(scores[-50:]) > np.mean(scores[10:60]) - 0.15


def test_inference_is_what_training_unrolls_also_in_tiles(video, sharp):
    frames = np.stack([small(np.roll(sharp, 2 * n, 1), n) for n in range(3)])
    flows = np.stack([np.zeros((128, 128, 2), np.float32), *map(flow_to, frames, frames[1:])])
    clip = torch.cat([from_frames(frames), torch.from_numpy(flows).movedim(3, 1)], 1)
    expected = video.net(clip[None]).clamp(0, 1)
    for settings in ({}, {"memory_mb": 9}, {"engine": "openvino"}):
        following = Upscaler.load("face-x2-video", **settings).following()
        torch.testing.assert_close(following(from_frames(frames)), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("shape", "kind"), [((9, 70, 1), np.uint8), ((40, 33, 4), np.uint16), ((1, 1, 3), np.uint8)]
)
def test_any_kind_of_frame_comes_back_as_that_kind(video, shape, kind):
    result = played(video, [np.full(shape, 200, kind)] * 2)[-1]
    assert (result.shape, result.dtype) == ((2 * shape[0], 2 * shape[1], shape[2]), kind)


def test_each_face_has_a_memory_that_moves_with_its_crop(video, raw, sharp):
    pair = np.hstack([sharp, sharp[:, ::-1], np.full((256, 64, 3), 128, np.uint8)])
    stream, regions = FaceStream(video, raw.faces.detector), []
    for number in range(12):
        truth = np.roll(pair, 4 * number, 1)
        frame = noisy(np.asarray(Image.fromarray(truth).resize((288, 128))), 10, number)
        faces = stream(frame)
        regions.append(faces[0].region)
        for face in faces if number > 4 else ():
            wanted, alone = face.region.of(truth, 2), video(face.region.of(frame))
            assert psnr(face.pixels, wanted) > psnr(alone, wanted) + 0.7
    assert (len(faces), len(set(regions[4:])) > 1) == (2, True)


def test_upscale_uses_the_memory_for_a_video(cli, tmp_path, sharp):
    clip, scores = write_clip(tmp_path / "a.mkv", [small(sharp, n) for n in range(8)]), []
    for model in ("face-x2-fast", "face-x2-video"):
        assert cli("upscale", clip, "-o", tmp_path / f"{model}.mkv", "--model", model)[0] == 0
        scores.append(psnr(frames_of(tmp_path / f"{model}.mkv")[-1].to_image(), sharp))
    assert scores[1] > scores[0] + 0.3


def test_training_on_clips_resumes_to_the_same_bits(recipe):
    options = load_options(recipe, RECURRENT)
    folder = train(options).parents[1]
    unbroken = fingerprint(load_generator(folder))
    (folder / "training_states/8.state").unlink()
    train(options, auto_resume=True)
    assert {"step": 4, "resumed": True} in metrics(folder)
    assert fingerprint(load_generator(folder)) == unbroken


@pytest.mark.parametrize(
    ("half", "complaint"), list(zip(RECURRENT, ["lose its memory", "no memory"], strict=True))
)
def test_clips_and_memory_need_each_other(recipe, half, complaint):
    with pytest.raises(SrganError, match=complaint):
        train(load_options(recipe, [half]))


def test_it_is_not_exported_without_its_memory(cli, tmp_path):
    status, said = cli("export", "face-x2-video", "-o", tmp_path / "a.onnx")
    assert (status, "memory" in said) == (1, True)
