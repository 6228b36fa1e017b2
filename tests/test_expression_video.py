"""Expressions in video, and the playlist that follows them."""

import itertools
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from clips import frames_of, write_clip
from helpers import ROOT, needs_shared, noisy, rows_of
from PIL import Image

from srgan import ExpressionStream, FaceStream
from srgan.classifiers.files import load_classifier
from srgan.media.video import Frame

pytestmark = pytest.mark.usefixtures("third_party")


def test_a_folder_of_videos_and_a_photo_share_the_tracks_of_the_eyes(cli, tmp_path, face):
    (folder := tmp_path / "in").mkdir()
    smile = np.asarray(face)
    write_clip(
        folder / "a.mkv", [smile, smile, np.full_like(smile, 90), np.asarray(face.rotate(30))]
    )
    Image.new("RGB", (48, 48), "grey").save(folder / "blank.png")
    extras = "--overlay", tmp_path / "a.mp4", "--report", tmp_path / "r"
    assert cli("fer", "predict", folder, "-o", tmp_path / "a.csv", *extras)[0] == 0
    assert cli("eyes", "track", folder / "a.mkv", "-o", tmp_path / "b.csv")[0] == 0
    blank, *rows = rows_of(tmp_path / "a.csv")
    assert (blank["status"], blank["label"]) == ("no_face", "")
    assert [row["label"] for row in rows] == ["happy", "happy", "", "happy"]
    ours, theirs = (
        [(row["frame"], row["time_s"], row["track"]) for row in own]
        for own in (rows, rows_of(tmp_path / "b.csv"))
    )
    assert ours == theirs
    assert len(frames_of(tmp_path / "a.mp4")) == 4
    assert "not what people feel" in (tmp_path / "r/report.html").read_text()
    assert float(rows_of(tmp_path / "r/summary.csv")[0]["happy"]) == 1


def test_a_face_s_place_is_in_the_frame_s_pixels(cli, tmp_path, raw, face):
    frame = noisy(
        np.pad(np.asarray(face.resize((128, 128))), ((40, 0), (100, 0), (0, 0)), "edge"), 3, 0
    )
    (plain,) = ExpressionStream(FaceStream(None, raw.faces.detector))(frame).values()
    clip = write_clip(tmp_path / "a.mkv", [frame])
    assert cli("fer", "predict", clip, "-o", tmp_path / "a.csv", "--model", "face-x2-fast")[0] == 0
    (row,) = rows_of(tmp_path / "a.csv")
    place = [int(row[f"{side}_px"]) for side in ("left", "top", "right", "bottom")]
    assert (row["enhanced"], place) == ("1", pytest.approx(list(plain.region), abs=3))


def test_the_playlist_follows_within_two_seconds_and_learns_from_skips(tmp_path, sharp, face):
    needs_shared()  # For a face that does not smile.
    example = runpy.run_path(str(ROOT / "examples/mood_playlist.py"))
    for mood, number in itertools.product(("Happy", "neutral"), range(3)):
        (tmp_path / mood).mkdir(exist_ok=True)
        (tmp_path / mood / f"{number}.mp3").touch()
    plain, smiling = sharp, np.asarray(face.resize((256, 256)))
    played, now = [], [0.0]

    def frames():
        for number in range(30):
            now[0] = number / 5
            yield Frame(number, now[0], plain if now[0] < 2 else smiling)

    player = SimpleNamespace(
        play=lambda song: played.append((now[0], song)), is_playing=lambda: True
    )
    playlist = example["Playlist"](tmp_path)
    example["follow"](frames(), playlist, player, lambda: now[0] == 5)
    assert [song.parent.name for _, song in played] == ["neutral", "Happy", "Happy"]
    assert 2 <= played[1][0] < 4
    assert played[1][1] not in {playlist.choose("happy", None) for _ in range(50)}


def test_a_long_stream_changes_its_engine_and_not_its_answers(raw, monkeypatch):
    monkeypatch.setattr("srgan.classifiers.runtime._MANY_PIXELS", 1)
    given = load_classifier()
    streamed = ExpressionStream(raw.faces, given).classifier
    for face in torch.rand(7, 1, 1, 48, 48):
        expected = given.probabilities(face)
        torch.testing.assert_close(streamed.probabilities(face), expected, atol=1e-4, rtol=0)
    assert streamed.model.engine.name == "openvino"
