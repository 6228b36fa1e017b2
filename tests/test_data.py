import shutil

import numpy as np
import pytest
import torch
from helpers import judge, psnr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from srgan import SrganError
from srgan.data.pairs import find_samples
from srgan.data.patches import PatchBatches, PatchOptions
from srgan.data.seeding import BatchShare
from srgan.degradation.conditions import CONDITIONS
from srgan.degradation.options import Degradation
from srgan.degradation.pipeline import degrade, degrade_clip
from srgan.media.tensors import to_array, to_tensor
from srgan.training.options import load_options

EVERYDAY = load_options("x2").degradation


def degraded(images, condition="clean", scale=2, seed=0, **changes):
    options = Degradation.model_validate(CONDITIONS[condition].model_dump() | changes)
    return degrade(images, scale, options, np.random.default_rng(seed))


@given(st.sampled_from([1, 2, 3, 4, 8]), st.integers(1, 20), st.integers(1, 20), st.integers(0, 99))
def test_degradation_is_seeded_and_keeps_shape_and_range(scale, height, width, seed):
    images = torch.rand(24, 3, height * scale, width * scale)
    first, second = (
        degrade(images, scale, EVERYDAY, np.random.default_rng(seed))[0] for _ in range(2)
    )
    assert first.shape == (24, 3, height, width)
    assert torch.equal(first, second)
    assert 0 <= first.min() <= first.max() <= 1


@given(st.integers(1, 3), st.integers(2, 4), st.integers(0, 99))
def test_a_sample_is_degraded_alike_however_ranks_share_the_batch(faces, size, ranks, seed):
    def inputs(share):
        options = PatchOptions(dataroot_gt=faces, gt_size=32, stroke_prob=0.2)
        return PatchBatches(options, EVERYDAY, 2, seed, share)[3][0]

    whole = inputs(BatchShare(size * ranks))
    for share in (BatchShare(size, rank, ranks) for rank in range(ranks)):
        assert torch.equal(inputs(share), whole[share.own])


@pytest.mark.parametrize("condition", CONDITIONS)
def test_named_conditions_are_as_severe_as_the_judge_s(face, condition):
    face = face.resize((768, 768))  # Enough impulses for their count to be steady.
    clean = judge().degrade(face, 2, "clean", 0)
    ours = to_array(degraded(to_tensor(face), condition)[0])
    if condition == "clean":
        assert psnr(ours, clean) > 50
    else:
        assert psnr(ours, clean) == pytest.approx(
            psnr(judge().degrade(face, 2, condition, 0), clean), abs=0.4
        )


@pytest.mark.parametrize(
    ("mild", "severe"),
    [
        ({"jpeg": {"prob": 1, "quality": (90, 90)}}, {"jpeg": {"prob": 1, "quality": (20, 20)}}),
        ({"webp": {"quality": (90, 90)}}, {"webp": {"quality": (10, 10)}}),
        *(
            tuple({"video": {"codecs": {codec: 1}, "crf": (crf, crf)}} for crf in (12, 36))
            for codec in ("h264", "vp9")
        ),
        ({"sensor": {"photons": (5000, 5000)}}, {"sensor": {"photons": (30, 30)}}),
        ({"smoothing": {"strength": (0.2, 0.2)}}, {"smoothing": {"strength": (1, 1)}}),
        ({"sharpening": {"amount": (0.2, 0.2)}}, {"sharpening": {"amount": (1, 1)}}),
        ({"second_round": {"size": (0.9, 0.9)}}, {"second_round": {"size": (0.3, 0.3)}}),
    ],
)
def test_each_everyday_stage_harms_by_its_setting_and_keeps_the_colours(face, mild, severe):
    clean, first, second = (degraded(to_tensor(face), **each)[0] for each in ({}, mild, severe))
    assert 60 > psnr(first, clean, peak=1) > psnr(second, clean, peak=1) + 2
    assert (first - clean).mean((2, 3)).abs().max() < 2.5 / 255


def test_a_sensor_s_noise_is_shared_between_neighbours_and_grows_with_light():
    def noise(level):
        flat = degraded(torch.full((1, 3, 256, 256), level), "dim", jpeg=None)[0][0, 0]
        return (flat**2.2 - (flat**2.2).mean()).numpy()

    bright = noise(0.8)
    assert bright.std() / noise(0.4).std() == pytest.approx(2**1.1, rel=0.1)
    assert np.corrcoef(bright[:, 1:].ravel(), bright[:, :-1].ravel())[0, 1] > 0.5


def test_the_frames_of_a_clip_share_their_camera_but_not_their_noise():
    clip, options = np.full((2, 128, 128, 3), 128, np.uint8), {"gaussian_noise": {"prob": 1}}
    options = Degradation.model_validate(CONDITIONS["clean"].model_dump() | options)
    first, second = degrade_clip(clip, 2, options, np.random.default_rng(1))[0]
    assert first.std() == pytest.approx(second.std(), rel=0.05)
    assert not np.array_equal(first, second)


def test_an_options_file_of_the_first_release_keeps_its_damage():
    options = Degradation.model_validate({"blur": {"sigma": (1, 2)}})
    assert (options.blur.prob, options.everyday_chains, options.sensor) == (0.5, [], None)
    assert not load_options("x2_paper").degradation.everyday_chains


def test_several_folders_make_one_set(faces, tmp_path):
    both = (faces, shutil.copytree(faces, tmp_path / "more"))
    samples = PatchOptions(dataroot_gt=both).samples(2, 32)
    assert [each.target.parent for each in samples] == [faces] * 3 + [tmp_path / "more"] * 3
    assert len({each.name for each in samples}) == 6


@pytest.mark.parametrize("kernel", ["gaussian", "anisotropic", "motion", "disc"])
@pytest.mark.parametrize("method", Degradation().downsamplers)
def test_blur_and_reduction_spread_a_dot_but_never_move_it(kernel, method):
    dot = torch.zeros(1, 3, 32, 32)
    dot[..., 14:18, 14:18] = 1
    blur = {"prob": 1, "sigma": (1, 1), "kernels": {kernel: 1}}
    small = degraded(dot, blur=blur, downsamplers={method: 1})[0][0, 0]
    centre = [(small.sum(axis) @ torch.arange(16.0) / small.sum()).item() for axis in (0, 1)]
    assert centre == pytest.approx([7.5, 7.5], abs=0.02)
    assert small.max() < 0.9


def test_each_noise_has_its_stated_level():
    grey = torch.full((1, 3, 256, 256), 0.4)
    gaussian = degraded(grey, gaussian_noise={"prob": 1, "sigma": (8, 8)})[0]
    shot = degraded(grey, shot_noise={"prob": 1, "photons": (250, 250)})[0]
    impulses = degraded(grey, salt_and_pepper={"prob": 1, "amount": (0.1, 0.1)})[0]
    inputs, targets = degraded(grey, target_noise=4)
    assert gaussian.std() * 255 == pytest.approx(8, rel=0.03)
    assert shot.std() == pytest.approx((0.4 / 250) ** 0.5, rel=0.03)
    assert [(impulses == value).float().mean() for value in (0, 1)] == pytest.approx(
        [0.05] * 2, rel=0.1
    )
    assert (inputs.std(), targets.std() * 255) == pytest.approx((0, 4), rel=0.03, abs=1e-6)


def test_a_batch_has_its_share_of_clean_and_grey_samples(face):
    images = to_tensor(face).expand(8, -1, -1, -1)
    inputs, _ = degraded(images, "noisy", clean_prob=0.25)
    assert sum(torch.equal(each, degraded(images[:1])[0][0]) for each in inputs) == 2
    for side in degraded(images, "webcam", grey_prob=1):
        assert (side[:, 0] - side[:, 2]).abs().max() < 1.1 / 255


def test_batches_depend_on_seed_and_step_but_not_on_the_cache(faces):
    def batch(seed, step, cache_mb):
        batches = PatchBatches(
            PatchOptions(dataroot_gt=faces, gt_size=32, cache_mb=cache_mb),
            EVERYDAY,
            2,
            seed,
            BatchShare(16),
        )
        targets = batches[step][1]
        assert bool(batches._cache) == bool(cache_mb)
        return targets

    assert batch(0, 5, 100).shape == (16, 3, 32, 32)  # From three images.
    assert torch.equal(batch(0, 5, 100), batch(0, 5, 0))
    assert not torch.equal(batch(0, 5, 0), batch(0, 6, 0))
    assert not torch.equal(batch(0, 5, 0), batch(1, 5, 0))


def test_ready_made_pairs_stay_aligned_and_odd_targets_are_cropped(tmp_path):
    small = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    large = np.pad(small.repeat(2, 0).repeat(2, 1), ((0, 1), (0, 1), (0, 0)))
    for name, pixels in {"gt/a.png": large, "lq/a.bmp": small}.items():
        (tmp_path / name).parent.mkdir()
        Image.fromarray(pixels).save(tmp_path / name)
    options = PatchOptions(
        dataroot_gt=tmp_path / "gt", dataroot_lq=tmp_path / "lq", gt_size=24, use_rot=True
    )
    inputs, targets = PatchBatches(options, EVERYDAY, 2, 0, BatchShare(16))[0]
    assert torch.equal(targets, inputs.repeat_interleave(2, 2).repeat_interleave(2, 3))


def test_faulty_files_are_all_listed_before_any_work(tmp_path, faces):
    with pytest.raises(SrganError, match="holds no images"):
        find_samples(tmp_path, None, 2, 32)
    with pytest.raises(SrganError, match=r"smaller than the 96 px needed: a.png, b.png, c.png"):
        find_samples(faces, None, 2, 96)
    for name, side in {"a": 32, "b": 30}.items():
        Image.new("RGB", (side, side)).save(tmp_path / f"{name}.png")
    with pytest.raises(SrganError, match=r"no single input for c.png"):
        find_samples(faces, tmp_path, 2, 32)
    shutil.copy(faces / "c.png", tmp_path)
    with pytest.raises(SrganError, match=r"inputs: b.png \(64x64 and 30x30\), c.png"):
        find_samples(faces, tmp_path, 2, 32)


def test_training_turns_photos_upright(tmp_path, face):
    exif, upright = Image.Exif(), face.crop((0, 0, 64, 96))
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    options = PatchOptions(
        dataroot_gt=tmp_path, gt_size=64, zoom=(1, 1), use_hflip=False, colour_prob=0
    )
    batches = PatchBatches(options, CONDITIONS["clean"], 2, 0, BatchShare(16))
    patch = batches[0][1][0].permute(1, 2, 0).numpy()
    assert batches.samples[0].size == (64, 96)
    assert any(np.array_equal(patch, np.asarray(upright)[top : top + 64]) for top in range(33))
