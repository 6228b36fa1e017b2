"""Containers, codecs, clocks and sizes, against what the `ffmpeg` program makes of them."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from helpers import files_in, psnr, reported, rows_of

from srgan.media.inputs import kind_of
from srgan.media.video import VideoReader

RED = np.array([199, 40, 39])
MATRIX = [
    ("a.mp4", "-c:v libx264 -c:a aac", "64x48", ".mp4"),
    ("a.mp4", "-c:v libx264 -c:a aac", "64x48", ".webm"),
    ("a.mov", "-c:v prores -c:a pcm_s16le", "64x48", ".mp4"),
    (
        "a.mov",
        "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -c:a alac",
        "64x48",
        ".mov",
    ),
    ("a.mkv", "-c:v ffv1 -pix_fmt yuv420p10le -c:a ac3 -ac 6", "64x48", ".webm"),
    ("a.mkv", "-c:v ffv1 -pix_fmt yuv444p -c:a flac -output_ts_offset 7", "33x21", ".mkv"),
    ("a.webm", "-c:v libvpx -c:a libvorbis", "64x48", ".mp4"),
    ("a.webm", "-c:v libvpx-vp9 -c:a libopus", "1280x16", ".webm"),
    ("a.avi", "-c:v libx264 -bf 3 -c:a libmp3lame", "64x48", ".mkv"),
    ("a.avi", "-c:v mpeg4 -bf 2 -c:a pcm_s16le", "64x48", ".mp4"),
    ("a.avi", "-c:v mjpeg -c:a adpcm_ms", "64x48", ".mov"),
    ("a.wmv", "-c:v wmv2 -c:a wmav2", "64x48", ".mkv"),
    ("a.m2ts", "-c:v libx264 -c:a ac3 -output_ts_offset 600", "64x48", ".mp4"),
    ("a.ts", "-c:v mpeg2video -bf 2 -c:a aac", "64x48", ".mkv"),
    ("a.mpg", "-c:v mpeg2video -c:a mp2", "64x48", ".mp4"),
    ("a.flv", "-c:v flv -c:a libmp3lame", "64x48", ".mkv"),
    ("a.3gp", "-c:v h263 -c:a aac", "128x96", ".mkv"),
    ("a.ogv", "-c:v libtheora -c:a libvorbis", "64x48", ".webm"),
]


@pytest.fixture(autouse=True)
def needs_ffmpeg():
    if not shutil.which("ffmpeg") and not os.environ.get("CI"):
        pytest.skip("needs ffmpeg on the PATH")


@pytest.fixture
def doubling(tmp_path):
    """A model that changes nothing but the size, so that any other change is the video code's."""
    (tmp_path / "net.py").write_text("import torch\nnet = torch.nn.Upsample(scale_factor=2)")
    return "--model", f"{tmp_path / 'net.py'}:net"


def ffmpeg(*arguments, program="ffmpeg"):
    command = [program, "-v", "error", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def make(path, settings, size="64x48", seconds=1):
    """Red, with a flickering corner so that no codec can skip a frame, and a tone of 440 Hz."""
    matrix = "bt709" if int(size.partition("x")[0]) >= 1280 else "bt601"
    picture = f"color=0xc72827:s={size}:r=25:d={seconds},format=rgb24,"
    picture += "geq=r='if(lt(X,8),mod(N*40,256),199)':g=40:b=39,"
    picture += f"scale=out_color_matrix={matrix},format=yuv444p,setparams=colorspace=unknown"
    sources = "-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", f"sine=440:d={seconds}"
    ffmpeg(*sources, "-pix_fmt", "yuv420p", "-q:v", 2, *settings.split(), path)
    return path


def probe(path):
    entries = "frame=best_effort_timestamp_time,color_space:format=start_time,duration"
    arguments = "-select_streams", "v", "-show_entries", entries, "-of", "json", path
    return json.loads(ffmpeg(*arguments, program="ffprobe"))


def times(found):
    stamps = [frame.get("best_effort_timestamp_time") for frame in found["frames"]]
    return np.array([float(each) for each in stamps if each]) - max(
        0, float(found["format"]["start_time"])
    )


def tone(path):
    """Its length in seconds, and its pitch."""
    samples = np.frombuffer(ffmpeg("-i", path, "-ac", 1, "-ar", 8000, "-f", "s16le", "-"), np.int16)
    return len(samples) / 8000, abs(np.fft.rfft(samples)).argmax() * 8000 / len(samples)


@pytest.mark.parametrize(("name", "settings", "size", "suffix"), MATRIX)
def test_frames_times_colour_and_sound_are_ffmpeg_s(
    cli, tmp_path, doubling, name, settings, size, suffix
):
    source, result = make(tmp_path / name, settings, size), tmp_path / f"out{suffix}"
    status, said = cli("upscale", source, "-o", result, *doubling)
    assert status == 0, said
    before, after = probe(source), probe(result)
    with VideoReader(source) as reader:
        frames = list(reader)
    assert len(frames) == len(before["frames"]) == len(after["frames"]) == 25
    ours = np.array([frame.time_s for frame in frames])
    # FFmpeg has no times for an AVI's reordered frames but those at which it decodes them.
    assert ours[: len(times(before))] == pytest.approx(
        times(before), abs=0.09 if "avi" in name else 2e-3
    )
    assert np.diff(ours[1:]) == pytest.approx(0.04, abs=2e-3)
    assert np.diff(times(after)) == pytest.approx(np.diff(ours), abs=2e-3)
    assert times(after)[0] == pytest.approx(ours[0], abs=0.05)  # One packet of sound.
    assert float(after["format"]["duration"]) == pytest.approx(1, abs=0.15)
    seen = frames[9].pixels[8, -8] * 255.0 / np.iinfo(frames[9].pixels.dtype).max
    assert abs(seen - RED).max() <= 4
    assert after["frames"][0]["color_space"] in ("bt709", "smpte170m", "bt470bg")
    shown = np.frombuffer(
        ffmpeg("-i", result, "-frames", 1, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"), np.uint8
    )
    assert abs(shown[-3:] - RED).max() <= 6
    assert tone(result) == pytest.approx(tone(source), abs=0.06, rel=0.01)


def test_a_clip_that_an_edit_list_trims_is_whole(cli, tmp_path, doubling):
    whole, trimmed = make(tmp_path / "a.mp4", "-g 25", seconds=4), tmp_path / "b.mp4"
    ffmpeg("-ss", 0.5, "-i", whole, "-c", "copy", trimmed)
    data = bytearray(trimmed.read_bytes())
    length = data.index(b"elst") + 12  # The picture's first edit now shows one second.
    data[length : length + 4] = (1000).to_bytes(4)
    trimmed.write_bytes(data)
    assert cli("upscale", trimmed, "-o", tmp_path / "c.mp4", *doubling)[0] == 0
    assert len(probe(tmp_path / "c.mp4")["frames"]) == len(probe(trimmed)["frames"]) < 30


@pytest.mark.parametrize("name", ["a.avi", "a.webm", "a.flv"])
def test_half_a_file_is_reported(cli, tmp_path, doubling, name):
    source = make(tmp_path / name, "", seconds=4)
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    status, said = cli("upscale", source, "-o", tmp_path / "out.mkv", *doubling)
    assert (status, "truncated" in said) == (1, True)


def test_recordings_joined_end_to_end_keep_going_forwards(cli, tmp_path, doubling):
    (joined := tmp_path / "b.ts").write_bytes(
        2 * make(tmp_path / "a.ts", "", seconds=2).read_bytes()
    )
    cli("upscale", joined, "-o", tmp_path / "c.mp4", *doubling)
    assert times(probe(tmp_path / "c.mp4"))[-1] == pytest.approx(4, abs=0.15)
    assert tone(tmp_path / "c.mp4")[0] == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(
    ("name", "suffix", "remark"),
    [
        ("unknown_sound_track.mov", ".mov", "sound track 2 cannot be decoded"),
        ("wma_sound.wmv", ".mkv", "1 written"),
        ("aac_sound.mp4", ".webm", "1 written"),
        ("late_clock.mts", ".mkv", "1 written"),
    ],
)
def test_reported_files_keep_their_sound_and_length(cli, tmp_path, doubling, name, suffix, remark):
    status, said = cli(
        "upscale", reported(name), "-o", result := tmp_path / f"a{suffix}", *doubling
    )
    assert (status, remark in said) == (0, True)
    assert tone(result) == pytest.approx(tone(reported(name)), abs=0.06, rel=0.02)
    assert float(probe(result)["format"]["duration"]) < 1.2


def test_reordered_frames_have_even_times():
    with VideoReader(reported("b_frames.avi")) as reader:
        assert np.diff([frame.time_s for frame in reader]) == pytest.approx(1 / 30)
        reader.check_whole()


def test_fields_are_not_smeared_together(tmp_path):
    moving = (
        "color=black:s=96x64:r=50:d=0.4,geq=lum='if(between(X,4*N,4*N+20),235,16)':cb=128:cr=128"
    )
    flags = "-vf", "tinterlace=interleave_top", "-flags", "+ilme+ildct", "-crf", 5
    ffmpeg("-f", "lavfi", "-i", moving, *flags, tmp_path / "a.mp4")
    with VideoReader(tmp_path / "a.mp4") as reader:
        frames = list(reader)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(10) / 25)
    assert psnr(frames[4].pixels[::2], frames[4].pixels[1::2]) > 30


def test_hdr_reaches_a_tracker_in_ordinary_colours_and_stays_hdr_when_written(
    cli, tmp_path, doubling
):
    skin = "color=0xb4826e:s=64x48:d=0.1,format=rgb24,zscale=tin=iec61966-2-1:pin=bt709"
    to_hlg = ":t=arib-std-b67:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le"
    tags = "-color_primaries", "bt2020", "-color_trc", "arib-std-b67", "-colorspace", "bt2020nc"
    ffmpeg("-f", "lavfi", "-i", skin + to_hlg, *tags, tmp_path / "a.mov")
    assert cli("upscale", tmp_path / "a.mov", "-o", tmp_path / "b.mov", *doubling)[0] == 0
    for name in ("a.mov", "b.mov"):
        with VideoReader(tmp_path / name) as reader:
            frame = next(iter(reader))
        assert frame.coded.color_trc == 18
        assert frame.pixels[8, 8] / 257 == pytest.approx([180, 130, 110], abs=5)


def test_a_change_of_shape_gets_bars_and_no_stretching(tmp_path):
    parts = [
        make(tmp_path / f"{size}.ts", "-c:v libx264", size, 0.2) for size in ("96x48", "32x32")
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with VideoReader(tmp_path / "both.ts") as reader:
        *_, last = reader
    assert last.pixels.shape == (48, 96, 3)
    assert np.flatnonzero(last.pixels[24].any(1))[[0, -1]].tolist() == [24, 71]


def test_content_decides_what_a_file_is(cli, tmp_path, doubling, face):
    (folder := tmp_path / "in").mkdir()
    make(folder / "a.mp4", "", seconds=0.2).rename(folder / "no suffix")
    make(folder / "b.flv", "", seconds=0.2)
    face.save(folder / "photo.mp4", "PNG")
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "sine=d=0.2",
        "-i",
        folder / "photo.mp4",
        "-c:v",
        "mjpeg",
        folder / "song.mp3",
    )
    face.save(folder / "scan.pdf")
    (folder / "notes.txt").write_text("Some words.\n" * 200)
    (folder / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nlist.m3u8\n")
    assert kind_of(folder / "photo.mp4") == "image"
    status, said = cli("upscale", folder, "-o", tmp_path / "out", *doubling)
    assert (status, files_in(tmp_path / "out")) == (0, ["b.mkv", "no suffix.mkv", "photo.png"])
    assert "4 left out" in said
    assert "3 already done" in cli("upscale", folder, "-o", tmp_path / "out", *doubling)[1]


def test_trackers_see_square_pixels_one_size_and_cuts(cli, tmp_path, third_party):
    names = "wide_pixels.mp4", "square_pixels.mp4", "shrinks.webm", "cut.mp4"
    track = ["eyes", "track", *map(reported, names), "-o", tmp_path / "a.csv", "--model", "none"]
    assert cli(*track, "--overlay", tmp_path / "marked")[0] == 0
    assert files_in(tmp_path / "marked") == sorted(names)
    rows = rows_of(tmp_path / "a.csv")

    def column(name, key):
        return np.array([float(row[key]) for row in rows if row["file"] == name])

    for key, tolerance in (("left_opening_eye_widths", 0.03), ("left_iris_x_px", 1)):
        assert column(names[0], key) == pytest.approx(column(names[1], key), abs=tolerance)
    assert np.ptp(column("shrinks.webm", "left_iris_x_px")) < 1.5
    assert set(column("shrinks.webm", "track")) == {1}
    assert column("cut.mp4", "track").tolist() == [1] * 10 + [2] * 10
