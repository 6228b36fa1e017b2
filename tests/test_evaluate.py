import re
import shutil

import numpy as np
import pytest
from helpers import judge, needs_shared, psnr, reported, rows_of
from PIL import Image

from srgan import SrganError, Upscaler
from srgan.evaluation.groups import read_groups
from srgan.weights.checkpoints import read_notes
from srgan.weights.generators import BUNDLED, bundled_names


def test_the_report_stands_alone_and_keeps_names_as_text(cli, faces, tmp_path, vgg):
    source = shutil.copytree(faces, tmp_path / "in")
    (source / "c.png").rename(source / "=<b onclick=x>.png")
    (tmp_path / "groups.csv").write_text("file,group\na.png,<i>one\nb,two\n")
    models = ["--model", "face-x2", "--model", "face-x2-fast"]
    status, said = cli(
        "evaluate",
        source,
        "-o",
        tmp_path / "out",
        *models,
        "--condition",
        "harsh",
        "--groups",
        tmp_path / "groups.csv",
    )
    assert status == 0
    assert "with 3 people there are too few to judge face-x2 against face-x2-fast" in said
    rows, page = rows_of(tmp_path / "out/scores.csv"), (tmp_path / "out/report.html").read_text()
    assert len(rows) == 3 * 4
    assert {"psnr_y", "ssim_y", "lpips", "colour_drift", "ms"} <= rows[0].keys()
    assert (rows[0]["file"], rows[-1]["group"]) == ("'=<b onclick=x>.png", "two")
    assert all(
        part in page
        for part in ("face-x2-fast against face-x2", "By group", "Eyes and mouths", "Worst cases")
    )
    assert not re.search(r'<b onclick|<i>|<script|href=|src="(?!data:)', page)


def test_ready_made_pairs_score_as_the_judge_scores_them(cli, faces, tmp_path):
    judge().degrade_folder(faces, tmp_path / "lq", 2, "noisy")
    cli("upscale", tmp_path / "lq", "-o", tmp_path / "sr")
    assert (
        cli("evaluate", faces, "--lq", tmp_path / "lq", "-o", tmp_path / "out", "--no-lpips")[0]
        == 0
    )
    ours = np.mean(
        [
            float(row["psnr_y"])
            for row in rows_of(tmp_path / "out/scores.csv")
            if row["method"] == "face-x2"
        ]
    )
    assert ours == pytest.approx(judge().score(faces, tmp_path / "sr", 2)["psnr_y"], abs=1e-3)


def test_models_of_two_scales_are_not_compared(cli, faces, tmp_path):
    status, said = cli(
        "evaluate", faces, "-o", tmp_path, "--model", "face-x2", "--model", "face-x4"
    )
    assert status == 1
    assert "face-x4 is x4" in said


@pytest.mark.parametrize(
    "text",
    [
        "file,group\na.png,é\nsub/b.png,y\n",
        "\ufeffFile;Group\r\n\r\nA.PNG;é\r\n;\r\nsub\\b.png;y\r\n",
        'Our groups\n\nnote\tGROUP\t file\nx\t"é"\t a \n\ty\tb.png',
    ],
)
def test_groups_as_people_save_them(tmp_path, text):
    (tmp_path / "g.csv").write_bytes(text.encode())
    assert read_groups(tmp_path / "g.csv", ["a.png", "sub/b.png"])[0] == {
        "a.png": "é",
        "sub/b.png": "y",
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a.png,x\n", "no header"),
        (b"file,group\na.png,x\na.png,y\n", "line 3"),
        (b"file,group\na.png,x,y\n", "line 2"),
        (b"file,group\nz.png,x\n", "names none"),
        (b"file,group,Group\na.png,x,y\n", "heading group is there twice"),
    ],
)
def test_faulty_groups_name_the_cause(tmp_path, data, message):
    (tmp_path / "g.csv").write_bytes(data)
    with pytest.raises(SrganError, match=message):
        read_groups(tmp_path / "g.csv", ["a.png"])


def mean_gain(upscaler, baseline, faces, condition):
    """In dB, under the independent scorer's damage."""
    pairs = [(judge().degrade(face, upscaler.scale, condition, 0), face) for face in faces]
    gains = [
        psnr(upscaler(small), face) - psnr(baseline(small, upscaler.scale), face)
        for small, face in pairs
    ]
    return np.mean(gains)


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_models_are_small_and_name_no_path(name):
    path = BUNDLED / f"{name}.safetensors"
    assert path.stat().st_size <= 4 * 2**20
    assert not re.search(r'"[/~]', read_notes(path)["recipe"])


# Those two are judged by their own work: on clips, and by a classifier's accuracy.
@pytest.mark.parametrize("name", sorted({*bundled_names()} - {"face-x2-video", "face-x2-fer"}))
def test_bundled_models_beat_the_classical_baseline(name):
    upscaler = Upscaler.load(name)
    faces = [Image.open(path) for path in sorted((needs_shared() / "faces/val").iterdir())[::8]]
    for condition in judge().CONDITIONS:
        gain = mean_gain(upscaler, judge().classical, faces, condition)
        assert gain > (0 if "gan" in name else 0.5), condition


@pytest.mark.parametrize("name", ["face-x2", "face-x2-fast", "face-x4", "face-x8"])
def test_bundled_models_help_with_everyday_damage_and_keep_thin_lines(name):
    upscaler = Upscaler.load(name)
    faces = [Image.open(path) for path in sorted((needs_shared() / "wild/val").iterdir())[::8]]
    for condition in judge().EVERYDAY:
        gain = mean_gain(upscaler, judge().bicubic, faces, condition)
        assert gain > 0.5, condition
    drawing = Image.open(reported("thin_lines.png")).convert("L")
    assert 255 - np.mean(upscaler(drawing)) > 0.8 * (255 - np.mean(drawing))
