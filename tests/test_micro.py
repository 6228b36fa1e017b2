import csv
import shutil

import numpy as np
import openpyxl
import pytest
from clips import write_clip
from helpers import people, rows_of
from hypothesis import given
from hypothesis import strategies as st
from micro_expressions import reference_lbp_top, write_set
from PIL import Image
from warped_clips import ACTIONS, warped_clip

from srgan import SrganError
from srgan.faces.detection import FaceDetector
from srgan.micro import recognition
from srgan.micro.lbp_top import lbp_top
from srgan.micro.rhoof import spot_apex
from srgan.micro.sets import read_clips
from srgan.micro.steadying import FaceClip


def real_faces(count):
    return [np.asarray(face) for face in people(count)]


def test_the_apex_is_found_anywhere_despite_noise_and_drift(third_party):
    detector, rng, errors = FaceDetector(), np.random.default_rng(1), []
    for face, action in zip(real_faces(12), [*ACTIONS] * 4, strict=True):
        clip = warped_clip(face, action, rng)
        frames = FaceClip("clip", clip.frames, detector).steadied(lambda frame: frame)
        errors.append(abs(spot_apex(frames).apex - clip.apex))
    assert np.mean(errors) <= 2


def test_spot_takes_a_video_or_unpadded_frames_and_names_the_region(third_party, cli, tmp_path):
    clip = warped_clip(real_faces(1)[0], "smile", np.random.default_rng(5), length=24)
    (tmp_path / "=frames").mkdir()
    for number, frame in enumerate(clip.frames, 95):
        Image.fromarray(frame).save(tmp_path / f"=frames/img{number}.png", compress_level=1)
    table, video = tmp_path / "apex.csv", write_clip(tmp_path / "clip.mp4", clip.frames)
    assert cli("micro", "spot", tmp_path / "=frames", "-o", table)[0] == 0
    (row,) = rows_of(table)
    assert (row["clip"], row["input"]) == ("'=frames", "raw")
    assert abs(int(row["apex_frame"]) - clip.apex) <= 1
    mouth, brow = (float(row[f"left_{each}_percent_of_eye_distance"]) for each in ("mouth", "brow"))
    assert mouth > 2 * brow
    table.rename(tmp_path / "frames.csv"), (tmp_path / "apex_motion.png").unlink()
    assert cli("micro", "spot", video, "-o", table, "--model", "face-x2-fast", "--compare")[0] == 0
    assert [row["input"] for row in rows_of(table)] == ["raw", "bicubic", "enhanced"]
    assert all(abs(int(row["apex_frame"]) - clip.apex) <= 1 for row in rows_of(table))
    assert Image.open(tmp_path / "apex_motion.png").width > 500


def test_a_clip_without_a_face_is_an_error(third_party, cli, tmp_path):
    video = write_clip(tmp_path / "wall.mp4", [np.full((64, 64, 3), 90, np.uint8)] * 5)
    status, said = cli("micro", "spot", video, "-o", tmp_path / "apex.csv")
    assert (status, "wall.mp4: no face" in said) == (1, True)


@given(st.integers(3, 9), st.integers(7, 20), st.integers(7, 20), st.sampled_from([2, 256]))
def test_lbp_top_equals_scikit_image_plane_by_plane(frames, height, width, levels):
    volume = np.random.default_rng(0).integers(levels, size=(frames, height, width), dtype=np.uint8)
    np.testing.assert_array_equal(lbp_top(volume), reference_lbp_top(volume))


def test_relieff_finds_features_that_matter_only_together():
    features = np.random.default_rng(0).random((300, 12))
    labels = (features[:, 3] > 0.5) ^ (features[:, 7] > 0.5)
    assert set(recognition.relieff(features, labels).argsort()[-2:]) == {3, 7}


def test_random_labels_are_at_chance_and_real_ones_are_not():
    rng, subjects = np.random.default_rng(0), [str(number // 15) for number in range(90)]
    features, labels = rng.random((90, 1500)), rng.permutation(list("abc") * 30)

    def accuracy():
        return np.mean(recognition.leave_one_subject_out(features, labels, subjects) == labels)

    assert accuracy() < 1 / 3 + 0.12
    features[:, :20] += (labels == "a")[:, None] - 1.0 * (labels == "b")[:, None]
    assert accuracy() > 0.9


def test_evaluate_reports_each_input(third_party, cli, tmp_path):
    faces = [np.asarray(Image.fromarray(face).resize((160, 160))) for face in real_faces(3)]
    write_set(tmp_path / "set", faces, length=10)
    shutil.rmtree(tmp_path / "set/0_smile")
    arguments = [tmp_path / "set", "-o", tmp_path / "out", "--model", "face-x2-fast"]
    status, said = cli("micro", "evaluate", *arguments, "--condition", "webcam")
    assert status == 0
    assert "Left out 0_smile" in said
    rows = rows_of(tmp_path / "out/scores.csv")
    assert [row["input"] for row in rows] == ["raw"] * 8 + ["bicubic"] * 8 + ["enhanced"] * 8
    error = np.mean([int(row["apex_error"]) for row in rows[:8]])
    assert "with 3 subjects there are too few to judge face-x2-fast" in said
    page = (tmp_path / "out/report.html").read_text()
    assert f">{error:.2f}<" in page
    assert all(each in page for each in ("Unweighted mean", "the middle frame", "still clip"))


def frames(root, pattern, numbers):
    for number in numbers:
        (path := root / pattern.format(number)).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4)).save(path)


def sheet(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def summary(clips):
    return [(each.subject, each.label, [*each.files], each.apex) for each in clips]


def test_casme_ii_with_every_repair_reported(tmp_path):
    frames(tmp_path, "RAW/sub01/EP02_01f/img{}.jpg", range(7, 14))
    frames(tmp_path, "RAW/sub02/EP02_01f/img{}.jpg", [98, 99, 101, 102])
    frames(tmp_path, "RAW/sub02/EP09_01/img{}.jpg", range(3))
    header = ["Subject", "Filename", None, "OnsetFrame", "ApexFrame", "OffsetFrame", None]
    rows = [
        [*header, "Action Units", "Estimated Emotion"],
        ["01", "EP02_01f", None, 8, 10, 12, None, "12", "happiness"],
        ["2.0", "EP02_01f", None, 98, "/", 103, None, "4+7", "Disgust"],
        [3, "EP02_01f", None, 1, 2, 3, None, "4", "others"],
        [1, "EP02_01f", None, 8, 10, 12, None, "12", "happiness"],
    ]
    sheet(tmp_path / "CASME2-coding.xlsx", rows)
    clips, remarks = read_clips(tmp_path)
    assert summary(clips) == [
        ("1", "happy", [8, 9, 10, 11, 12], 2),
        ("2", "disgust", [98, 99, 101, 102], None),
    ]
    assert [(each.clip, each.left_out, each.reason.split(",")[0]) for each in remarks] == [
        ("2.0/EP02_01f", False, "its apex is '/'"),
        ("2.0/EP02_01f", False, "2 of its frames 98 to 103 are not on disk."),
        ("3/EP02_01f", True, "its frames are not on disk."),
        ("1/EP02_01f", True, "line 5 lists it again."),
        ("RAW/sub02/EP09_01", True, "the sheet lacks it."),
    ]


def test_samm_has_its_header_on_row_14(tmp_path):
    frames(tmp_path, "006/006_1_2/006_{:05}.jpg", range(5562, 5566))
    header = ["Subject", "Filename", "Inducement Code", "Onset Frame", "Apex Frame", "Offset Frame"]
    header += [
        "Duration",
        "Micro",
        "Action Units",
        "Estimated Emotion",
        "Objective Classes",
        "Notes",
    ]
    row = ["006", "006_1_2", 1, 5562, 5564, 5565, 4, "Micro - 1/2", 4, "Anger", 3, None]
    sheet(tmp_path / "SAMM.xlsx", [["SAMM"], *[[None]] * 12, header, row])
    clips, remarks = read_clips(tmp_path)
    assert (summary(clips), remarks) == ([("6", "angry", [5562, 5563, 5564, 5565], 2)], [])


def test_mmew_numbers_its_frames_from_one(tmp_path):
    frames(tmp_path, "Micro_Expression/fear/S03-01-002/{}.jpg", range(1, 12))
    header = ["Subject", "Filename", "OnsetFrame", "ApexFrame", "OffsetFrame", "Action Units"]
    sheet(
        tmp_path / "MMEW.xlsx",
        [[*header, "Estimated Emotion"], [3, "S03-01-002", 41, 50, 51, "5", "fear"]],
    )
    clips, (remark,) = read_clips(tmp_path)
    assert summary(clips) == [("3", "fear", list(range(1, 12)), 9)]
    assert "41 to 51 are 1 to 11 on disk" in remark.reason


def test_a_plain_set_counts_from_zero_however_its_csv_is_saved(tmp_path):
    frames(tmp_path, "one/frame_{}.png", range(9, 13))
    write_clip(tmp_path / "two.mp4", [np.zeros((16, 16, 3), np.uint8)] * 3)
    with (tmp_path / "clips.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [["My clips"], ["Clip", "SUBJECT", "Label", "Apex frame"], [], ["one", "a", "x", 3]]
        csv.writer(file, delimiter=";").writerows([*rows, ["two.mp4", "b", "y", 0]])
    assert summary(read_clips(tmp_path)[0]) == [
        ("a", "x", [9, 10, 11, 12], 3),
        ("b", "y", [1, 2, 3], 0),
    ]
    (tmp_path / "clips.csv").write_text("clip,emotion\none,x\n")
    with pytest.raises(SrganError, match="subject, clip, label"):
        read_clips(tmp_path)
