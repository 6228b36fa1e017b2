"""No command loses a file."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from clips import write_clip
from helpers import ROOT, files_in, rows_of
from micro_expressions import write_set
from PIL import Image

from srgan import SrganError
from srgan.cli.main import build_parser
from srgan.eyes.stream import EyeStream
from srgan.outputs import Outputs
from srgan.process import files
from srgan.process.ledger import LEDGER_NAME, digest, stamp
from srgan.upscaling.released import version_1_settings

FAST = "--model face-x2-fast"
WRITERS = {
    "upscale": [
        f"upscale faces -o out {FAST}",
        f"upscale faces/a.png -o out/a.png {FAST}",
        f"upscale photos -o out/big --crops out/crops {FAST}",
        f"upscale clip.mp4 -o out/a.mp4 --crops out/crops {FAST}",
    ],
    "prepare": ["prepare photos -o out --min-size 32"],
    "train": [
        "train -opt recipe.yml --force_yml name=out path:experiments_root=. train:total_iter=1"
    ],
    "evaluate": [
        f"evaluate faces -o out --condition clean --no-lpips {FAST}",
        "evaluate faces -o out --condition clean --write-inputs",
    ],
    "export": ["export face-x2-fast -o out/a.pth"],
    "eyes track": ["eyes track clip.mp4 -o out/a.csv --overlay out/a.mp4 --model none"],
    "eyes compare": ["eyes compare photos/a.png -o out --condition clean"],
    "fer predict": ["fer predict faces -o out/a.csv --model none"],
    "fer compare": [f"fer compare set -o out --condition untouched {FAST}"],
    "fer train": ["fer train -opt fer.yml --force_yml name=out path:experiments_root=."],
    "fer synth": [
        "fer synth -o out --prompts-only --per-class 1",
        "fer synth -o out --images pictures",
    ],
    "fer study": [
        "fer study set/test -opt fer.yml -o out --seeds 2 --force_yml train:total_iter=1"
    ],
    "micro spot": ["micro spot clip.mp4 -o out/a.csv"],
    "micro evaluate": ["micro evaluate micro -o out"],
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory, faces, face, expressions, third_party):
    root = tmp_path_factory.mktemp("sources")
    shutil.copytree(faces, root / "faces")
    shutil.copytree(expressions, root / "set", ignore=shutil.ignore_patterns("[3-9]*", "1?.png"))
    for folder in ("photos", "pictures/happy"):
        (root / folder).mkdir(parents=True)
        face.resize((96, 96)).save(root / folder / "a.png")
    write_clip(root / "clip.mp4", [np.asarray(face.resize((96, 96)))] * 3)
    people = [np.asarray(face.rotate(turn).resize((96, 96))) for turn in (-5, 0, 5)]
    write_set(root / "micro", people, length=3)
    return root


@pytest.fixture
def here(tmp_path, sources, recipe, fer_recipe, monkeypatch):
    monkeypatch.chdir(work := shutil.copytree(sources, tmp_path / "work"))
    shutil.copy(recipe, "recipe.yml")
    shutil.copy(fer_recipe, "fer.yml")
    return work


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_every_command_that_writes_is_tried_and_has_overwrite():
    def leaves(parser, words):
        groups = [each for each in parser._actions if isinstance(each.choices, dict)]
        if not groups:
            yield " ".join(words), "--overwrite" in parser._option_string_actions
        for group in groups:
            for name, child in group.choices.items():
                yield from leaves(child, [*words, name])

    assert dict(leaves(build_parser(), [])) == dict.fromkeys(WRITERS, True) | {"app": False}


@pytest.mark.parametrize("command", [line for lines in WRITERS.values() for line in lines])
@pytest.mark.curves
def test_no_file_that_srgan_did_not_write_is_changed(cli, here, command):
    inputs, rng = contents("."), np.random.default_rng(len(command))
    status, said = cli(*command.split())
    assert status == 0, said
    written = [Path("out", name) for name in files_in(here / "out") if not name.startswith("runs/")]
    shutil.move("out", here.parent / "first")
    for _ in range(3):  # The user's own files, under any of the names that it wants.
        theirs = [each for each in written if rng.random() < 0.5] or written[:1]
        for path in [*theirs, Path("out/notes.txt")]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(rng.bytes(40))
        before = contents("out")
        status, said = cli(*command.split())
        assert (status, "--overwrite" in said) == (1, True), said
        assert before.items() <= contents("out").items()
        shutil.rmtree("out")
    shutil.copytree(here.parent / "first", "out")
    assert cli(*command.split())[0] == 0  # Running it again keeps working.
    if "train -opt" not in command:  # A run folder is kept whole, under another name.
        written[0].write_bytes(retouched := written[0].read_bytes() + b" ")
        assert (cli(*command.split())[0], written[0].read_bytes()) == (1, retouched)
        assert cli(*command.split(), "--overwrite")[0] == 0
        assert written[0].read_bytes() != retouched
    assert inputs.items() <= contents(".").items()


def test_a_result_of_another_source_is_kept_but_folders_may_move_together(cli, faces, tmp_path):
    for day in ("day1", "day2"):
        shutil.copytree(faces, tmp_path / "project" / day)

    def upscale(project, day):
        return cli(
            "upscale", tmp_path / project / day, "-o", tmp_path / project / "out", *FAST.split()
        )

    upscale("project", "day1")
    assert "was made from another input" in upscale("project", "day2")[1]
    (tmp_path / "project").rename(tmp_path / "moved")
    assert "3 already done" in upscale("moved", "day1")[1]


def test_a_single_output_has_nothing_beside_it_and_may_replace_an_empty_file(cli, faces, tmp_path):
    (tmp_path / "a.png").touch()
    for model in ("face-x2-fast", "face-x4"):
        assert cli("upscale", faces / "a.png", "-o", tmp_path, "--model", model)[0] == 0
    assert (os.listdir(tmp_path), Image.open(tmp_path / "a.png").width) == (["a.png"], 256)


@pytest.mark.parametrize(
    "command",
    [
        "upscale links -o faces",
        "evaluate faces -o . --groups scores.csv",
        "upscale faces/a.png faces/b.png -o faces",
        "eyes track clip.mp4 -o a.csv --overlay clip.mp4",
        "train -opt recipe.yml --force_yml name=faces path:experiments_root=."
        " datasets:train:dataroot_gt=faces",
    ],
)
def test_an_input_is_never_replaced(cli, here, command):
    Path("links").mkdir()
    Path("links/a.png").symlink_to(here / "faces/a.png")
    Path("scores.csv").write_text("file,group\na.png,x\n")
    before = contents(".")
    status, said = cli(*command.split(), "--overwrite")
    assert (status, "input" in said) == (1, True), said
    assert before.items() <= contents(".").items()


def test_crops_among_photos_take_no_file_and_hide_none(cli, here):
    command = f"upscale photos/a.png -o big.png --crops photos {FAST}".split()
    Path("photos/a.png.json").write_text("{}")
    assert (cli(*command)[0], Path("photos/a.png.json").read_text()) == (1, "{}")
    assert not Path("big.png").exists()
    Path("photos/a.png.json").unlink()
    assert cli(*command)[0] == 0
    shutil.copytree("photos", "all/photos")
    assert cli(*f"upscale all -o out {FAST}".split())[0] == 0
    assert Path("out/photos/a.png").exists()


def test_crops_follow_their_photo(cli, here, face):
    command = f"upscale photos -o out --crops crops {FAST}".split()
    Image.fromarray(np.hstack([face.resize((96, 96))] * 2)).save("photos/a.png")
    cli(*command)
    assert files_in(here / "crops") == ["a.png.face1.png", "a.png.face2.png", "a.png.json"]
    face.resize((96, 96)).save("photos/a.png")
    cli(*command)
    assert files_in(here / "crops") == ["a.png.face1.png", "a.png.json"]
    assert "1 already done" in cli(*command)[1]
    shutil.rmtree("crops")
    cli(*command)
    assert files_in(here / "crops") == ["a.png.face1.png", "a.png.json"]


def test_only_a_dead_process_s_partial_files_are_removed(cli, here):
    Path("out").mkdir()
    code = "from srgan.process.files import *; partial_in(Path('out')).write_text('half')"
    subprocess.run([sys.executable, "-c", code], check=True)
    with files.atomic(Path("out/other.csv")) as partial:
        partial.write_text("at work")
        assert cli(*f"upscale faces -o out {FAST}".split())[0] == 0
        assert list(Path("out").glob(".partial*")) == [partial]


def test_a_folder_of_the_first_release_continues(cli, here):
    settings, lines = version_1_settings("", None)[-1], ["srgan ledger 1"]
    shutil.copytree("faces", "out")
    for name in ("a.png", "b.png", "c.png"):
        lines.append(f"{digest(name)} {stamp(settings, Path('faces', name), Path('out', name))}")
    Path("out", LEDGER_NAME).write_text("\n".join(lines))
    Path("out/b.png").write_text("retouched")
    assert "2 written to out, 1 failed" in cli(*f"upscale faces -o out {FAST}".split())[1]
    assert Path("out/b.png").read_text() == "retouched"


def test_prepare_fills_a_mount_point_and_clears_what_a_kill_left(cli, here):
    Path("out").mkdir()
    inode = Path("out").stat().st_ino
    code = (
        "import os; from srgan.data import preparing; from srgan.cli.main import run\n"
        "preparing._split = lambda *_: os.kill(os.getpid(), 9)\n"
        "run('prepare photos -o out --min-size 32'.split())"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert list(Path("out").glob(".partial*/train/a.png"))
    assert cli(*WRITERS["prepare"][0].split())[0] == 0
    assert sorted(os.listdir("out")) == [
        "contact_sheet.png",
        "dataset.json",
        "manifest.csv",
        "train",
    ]
    assert Path("out").stat().st_ino == inode


def test_ctrl_c_keeps_the_rows_so_far(cli, here, monkeypatch):
    calls, track = [], EyeStream.samples

    def interrupted(self, *frame):
        calls.append(None)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        return track(self, *frame)

    monkeypatch.setattr(EyeStream, "samples", interrupted)
    assert cli("eyes", "track", "clip.mp4", "-o", "a.csv", "--model", "none")[0] == 130
    assert [row["frame"] for row in rows_of(Path("a.csv"))] == ["0", "1"]


def test_a_camera_s_earlier_recording_is_kept(tmp_path):
    Outputs("eyes track", [0]).write(tmp_path / "a.csv", b"monday")
    with pytest.raises(SrganError, match="another input"):
        Outputs("eyes track", [0]).claim(tmp_path / "a.csv")


def test_weights_and_reports_name_no_folder_of_their_maker_s(cli, recipe, faces, tmp_path):
    runs = [tmp_path / side / "tiny" for side in ("one", "two")]
    for run in runs:
        cli(
            "train",
            "-opt",
            recipe,
            "--force_yml",
            "train:total_iter=1",
            f"path:experiments_root={run.parent}",
        )
    models = [word for run in runs for word in ("--model", run / "models/net_g_latest.safetensors")]
    assert (
        cli(
            "evaluate", faces, "-o", tmp_path / "out", *models, "--no-lpips", "--condition", runs[0]
        )[0]
        == 0
    )
    cli("export", ROOT / "tests/released/v1", "-o", tmp_path / "out/old.safetensors")
    shared = [*(tmp_path / "out").iterdir(), *runs[0].glob("models/*")]
    assert len(shared) > 3
    assert not [
        path
        for path in shared
        if b"/tmp/" in path.read_bytes() or bytes(tmp_path) in path.read_bytes()
    ]
    assert len({row["method"] for row in rows_of(tmp_path / "out/scores.csv")}) == 4
