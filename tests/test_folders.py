import shutil

import numpy as np
import pytest
from helpers import files_in
from PIL import Image

from srgan import Upscaler


@pytest.fixture
def source(tmp_path, faces):
    return shutil.copytree(faces, tmp_path / "in")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


def test_a_messy_tree_is_mirrored_and_the_bad_file_named(cli, tmp_path, face):
    good = ["B.JPEG", "a.jpg", "a.png", "sub/c.png", "脸 [1] é.png"]
    (tmp_path / "in/sub").mkdir(parents=True)
    for number, name in enumerate(good):
        face.resize((20 + number % 2, 20)).rotate(60 * number).save(tmp_path / "in" / name)
    for name in (".DS_Store", "._a.jpg", "notes.txt", "empty.png"):
        (tmp_path / "in" / name).write_bytes(b"")
    (tmp_path / "in/cut.jpg").write_bytes((tmp_path / "in/a.jpg").read_bytes()[:-60])
    (tmp_path / "in/gone.png").symlink_to("nowhere")
    status, said = cli("upscale", tmp_path / "in", "-o", tmp_path / "out")
    assert (status, files_in(tmp_path / "out")) == (1, good)
    assert all(
        word in said
        for word in ("cut.jpg", "empty.png", "gone.png", "notes.txt", "5 written", "3 failed")
    )
    assert len(said.splitlines()) == 5
    for name in good[2:]:
        alone = np.asarray(Upscaler.load()(tmp_path / "in" / name), int)
        assert np.abs(alone - Image.open(tmp_path / "out" / name)).max() <= 1


def test_a_change_of_format_never_collides(cli, tmp_path, face):
    for name in ("a.jpg", "a.png", "a.gif", "a.jpg.png", "b.bmp"):
        face.resize((8, 8)).save(tmp_path / name)
    assert cli("upscale", tmp_path, "-o", tmp_path / "out", "--format", "png")[0] == 0
    assert files_in(tmp_path / "out") == [
        "a.gif.png",
        "a.jpg.png",
        "a.jpg.png.png",
        "a.png",
        "b.png",
    ]


def test_a_rerun_redoes_only_what_is_missing_or_stale(cli, source, tmp_path):
    command = ("upscale", source, "-o", out := tmp_path / "out")
    cli(*command)
    first = contents(out)
    assert "0 written to" in cli(*command)[1]
    (out / "a.png").unlink()
    (out / "b.png").write_bytes(b"")
    assert "2 written" in cli(*command)[1]
    assert contents(out).keys() == first.keys()
    shutil.copy(source / "a.png", source / "c.png")
    assert "1 written" in cli(*command)[1]
    assert "3 written" in cli(*command, "--model", "face-x2-fast")[1]
    assert contents(out)["a.png"] != first["a.png"]


def test_inputs_are_never_overwritten_or_upscaled_twice(cli, source):
    shutil.copytree(source, source / "in")
    before = contents(source)
    assert cli("upscale", source, "-o", source)[0] == 1
    assert cli("upscale", source / "a.png", "-o", source)[0] == 1
    assert (
        cli("upscale", source, "-o", source.parent, "--overwrite")[0] == 1
    )  # in/a.png is an input.
    assert cli("upscale", source, "-o", source / "in")[0] == 1  # And so is in/in/a.png.
    assert contents(source) == before
    for output in ("big", "big", "bigger"):
        assert cli("upscale", source, "-o", source / output)[0] == 0
        assert files_in(source / output) == list(before)


def test_other_people_s_files_are_replaced_only_on_request(cli, source, tmp_path):
    precious = shutil.copytree(source, tmp_path / "originals")
    status, said = cli("upscale", source, "-o", precious)
    assert (status, contents(precious)) == (1, contents(source))
    assert "--overwrite" in said
    assert cli("upscale", source, "-o", precious, "--overwrite")[0] == 0
    assert Image.open(precious / "a.png").width == 128


@pytest.mark.parametrize("scale", [2, 4, 8])
def test_scale_picks_a_bundled_model(cli, source, tmp_path, scale):
    assert cli("upscale", source / "a.png", "-o", tmp_path / "out", "--scale", scale)[0] == 0
    assert Image.open(tmp_path / "out/a.png").width == 64 * scale


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.png -o out", "missing.png: no such file"),
        ("in -o in/a.png", "is a file"),
        ("in/a.png -o a.xyz", "a.xyz: not an image name"),
        ("in/a.png -o in/b.png/c.png", "b.png"),
        ("in -o out --model nothing", "face-x2"),
        ("in -o out --model in/a.png", "not a .pth or .safetensors"),
        ("in -o out --scale 3", "No bundled model"),
        ("in -o out --scale 4 --model face-x2", "enlarges by 2, not 4"),
        ("in -o out --device abacus", "abacus"),
    ],
)
def test_bad_input_gets_one_line(cli, source, monkeypatch, arguments, message):
    monkeypatch.chdir(source.parent)
    status, said = cli("upscale", *arguments.split())
    assert (status, len(said.splitlines())) == (1, 1)
    assert message in said


def test_an_output_past_the_limit_is_refused_and_the_rest_are_done(cli, source, tmp_path):
    Image.new("1", (6000, 6000)).save(source / "vast.png")
    status, said = cli("upscale", source, "-o", tmp_path / "out", "--scale", 8)
    assert (status, len(files_in(tmp_path / "out"))) == (1, 3)
    assert "vast.png: enlarged by 8, it would pass the limit" in said
