import csv
import gc
import weakref

import numpy as np
import pytest
from clips import frames_of, sound_of, write_clip
from helpers import files_in, needs_shared, psnr
from PIL import Image

from srgan import Upscaler
from srgan.media.video import VideoReader
from srgan.upscaling.videos import upscale_video

FAST = ("--model", "face-x2-fast")


def numbered(count):
    return [
        np.full((32, 48, 3), (20 + 10 * number % 220, 100, 180), np.uint8)
        for number in range(count)
    ]


@pytest.mark.parametrize(
    ("suffix", "full_range", "deep"),
    [(".mp4", False, False), (".mkv", True, False), (".mov", False, True)],
)
def test_frames_timestamps_colour_and_sound_are_kept(cli, tmp_path, suffix, full_range, deep):
    times = np.cumsum([0, 33, 70, 16, 200, 33, 34, 100, 5, 33]).tolist()
    source = write_clip(tmp_path / f"in{suffix}", numbered(10), times, True, full_range, deep=deep)
    assert cli("upscale", source, "-o", tmp_path / "out", *FAST)[0] == 0
    result = tmp_path / "out" / source.name
    assert sound_of(result) == sound_of(source)
    for before, after in zip(frames_of(source), frames_of(result), strict=True):
        for name in ("time", "color_range", "colorspace"):
            assert getattr(after, name) == getattr(before, name), name
        assert (after.width, after.format.name) == (96, before.format.name)
        colours = [frame.to_ndarray(format="rgb24").mean((0, 1)) for frame in (before, after)]
        assert np.abs(np.subtract(*colours)).max() < 3


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_turned_video_is_read_upright_and_keeps_its_rotation(
    cli, tmp_path, face, rotation, suffix
):
    upright = np.asarray(face.resize((48, 64)))
    source = write_clip(
        tmp_path / f"in{suffix}", [np.rot90(upright, -rotation // 90)] * 2, rotation=rotation
    )
    result = tmp_path / f"out{suffix}"
    assert cli("upscale", source, "-o", result, *FAST)[0] == 0
    assert frames_of(result)[0].rotation == frames_of(source)[0].rotation != 0
    for path, scale in ((source, 1), (result, 2)):
        with VideoReader(path) as reader:
            assert psnr(Image.fromarray(next(iter(reader)).pixels).reduce(scale), upright) > 27


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_truncated_video_keeps_its_first_frames_and_says_so(cli, tmp_path, suffix):
    noise = list(np.random.default_rng(0).integers(256, size=(30, 32, 48, 3), dtype=np.uint8))
    source = write_clip(tmp_path / f"in{suffix}", noise)
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    status, said = cli("upscale", source, "-o", tmp_path / "out.mkv", *FAST)
    assert status == 1
    assert f"in{suffix}: truncated" in said
    assert 12 <= len(frames_of(tmp_path / "out.mkv")) <= 15


def test_real_videos_are_not_taken_for_damaged():
    for path in (needs_shared() / "videos").iterdir():
        with VideoReader(path) as reader:
            assert sum(1 for _ in reader) == pytest.approx(reader.expected_frames, abs=3), path
            reader.check_whole()


def test_an_interrupted_run_leaves_no_file(tmp_path, monkeypatch):
    source, calls = write_clip(tmp_path / "in.mp4", numbered(10)), []

    def interrupted(self, pixels):
        calls.append(None)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return pixels

    monkeypatch.setattr(Upscaler, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        upscale_video(Upscaler.load("face-x2-fast"), source, tmp_path / "out.mp4")
    assert list(tmp_path.iterdir()) == [source]


def test_a_long_video_holds_no_more_frames_than_a_short_one(tmp_path, monkeypatch):
    source, seen, most = write_clip(tmp_path / "in.mkv", numbered(200)), [], []

    def counting(self, pixels):
        seen.append(weakref.ref(pixels))
        decoded = sum(type(each).__name__ == "VideoFrame" for each in gc.get_objects(0))
        most.append(decoded + sum(each() is not None for each in seen))
        return pixels

    upscaler = Upscaler.load("face-x2-fast")
    monkeypatch.setattr(Upscaler, "__call__", counting)
    gc.collect()
    gc.disable()  # Frames must go at once, not when the collector next looks.
    try:
        upscale_video(upscaler, source, tmp_path / "out.mkv")
    finally:
        gc.enable()
    assert max(most) == max(most[:10])


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("junk.mp4", "out.mp4", "cannot be opened"),
        ("missing.mp4", "out.mp4", "no such file"),
        ("in.mp4", "out.png", "not a video name"),
        ("in.mp4", "in.mp4", "is an input"),
    ],
)
def test_bad_video_input_gets_one_line(cli, tmp_path, name, output, message):
    write_clip(tmp_path / "in.mp4", numbered(5), sound=True)
    (tmp_path / "junk.mp4").write_text("not a video")
    status, said = cli("upscale", tmp_path / name, "-o", tmp_path / output, *FAST)
    assert (status, len(said.splitlines()), files_in(tmp_path)) == (1, 1, ["in.mp4", "junk.mp4"])
    assert message in said


def test_face_crops_are_written_with_their_transforms(cli, tmp_path, face, third_party):
    frame = np.pad(np.asarray(face), ((10, 10), (30, 50), (0, 0)), mode="edge")
    source = write_clip(tmp_path / "in.mkv", [frame] * 3)
    assert (
        cli("upscale", source, "-o", tmp_path / "out.mkv", "--crops", tmp_path / "crops", *FAST)[0]
        == 0
    )
    with (tmp_path / "crops/in.mkv/transforms.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["frame"], row["time_s"], row["track"]) for row in rows][1:] == [
        ("1", "0.04", "1"),
        ("2", "0.08", "1"),
    ]
    crop = Image.open(tmp_path / "crops/in.mkv" / rows[0]["file"]).reduce(2)
    left, top = (int(float(rows[0][f"origin_{axis}_px"]) + 0.25) for axis in "xy")
    assert psnr(crop, frame[top : top + crop.height, left : left + crop.width]) > 32
