"""Runs the manual's commands and examples, on small stand-ins for the files that they name."""

import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from clips import write_clip
from helpers import ROOT, basicsr_module, people
from micro_expressions import write_set
from PIL import Image
from spandrel.architectures.ESRGAN import ESRGAN
from test_basicsr import STOCK, write_pairs
from test_ranks import torchrun

from srgan.cli.main import build_parser
from srgan.media import video

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHORT = "train:total_iter=1 datasets:train:batch_size_per_gpu=2 logger:use_tb_logger=false"


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, third_party, expressions, face):
    root, faces = tmp_path_factory.mktemp("docs"), people(3)
    for folder, side in (("faces", 32), ("photos", 160), ("pictures/happy", 96)):
        (root / folder).mkdir(parents=True)
        for number, person in enumerate(faces):
            person.resize((side, side)).save(root / folder / f"{number}.png")
    face.resize((32, 32)).save(root / "face.png")
    for name in ("clip.mp4", "recording.mp4"):
        write_clip(root / name, [np.asarray(face.resize((128, 128)))] * 3)
    shutil.copytree(expressions, root / "datasets/fer2013")
    write_set(root / "micro_set", [np.asarray(each.resize((96, 96))) for each in faces], length=3)
    write_pairs(root, face)
    shutil.copytree(ROOT / "examples", root / "examples")
    torch.save(ESRGAN(num_filters=8, num_blocks=1).state_dict(), root / "ESRGAN_x4.pth")
    (root / "train_SwinIR_SRx2_scratch.yml").write_text(STOCK)
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(48 * 48, 7))
    with pytest.warns(DeprecationWarning):
        torch.onnx.export(net, torch.rand(1, 1, 48, 48), root / "mine.onnx", dynamo=False)
    return root


def run_command(words, cli):
    if "-opt" in words and "train_SwinIR_SRx2_scratch.yml" not in words:
        words += ["--force_yml", *SHORT.split()]
        if "fer" not in words:
            words += ["val:lpips=false", "path:experiments_root=experiments"]
    words = [
        str(ROOT / word) if word.startswith(("scripts/", "options/")) else word for word in words
    ]
    if words[0] == "torchrun":
        done = torchrun(*words[2:])
    elif words[0] == "python":
        done = subprocess.run([sys.executable, *words[1:]], capture_output=True, text=True)
    elif words[1] == "app":  # It runs until it is stopped, and has a test of its own.
        return 0, build_parser().parse_args(words[1:])
    else:
        return cli(*words[1:])
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    "page", [each for each in PAGES if FENCE.search(each.read_text())], ids=lambda page: page.stem
)
def test_every_example_runs(page, stand_ins, cli, tmp_path, monkeypatch, vgg):
    if page.stem == "basicsr":
        basicsr_module("train")
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "work"))
    frame = video.Frame(0, 0.0, np.asarray(Image.open("photos/0.png")))
    for module in ("srgan.upscaling.footage", "srgan.media.video"):
        monkeypatch.setattr(f"{module}.camera_frames", lambda _: iter([frame]))
    monkeypatch.setattr("srgan.fer.synth.realism.STEPS", 2)  # As SHORT does for other training.
    if page.stem in ("options", "extending", "comparing"):  # They go on from the page on training.
        assert cli("prepare", "photos", "-o", "datasets/faces")[0] == 0
    for language, text in FENCE.findall(page.read_text()):
        if language == "python":
            exec(text, {})
            continue
        if language == "yaml":
            (tmp_path / "example.yml").write_text(text)
            text = f"srgan train -opt {tmp_path / 'example.yml'}"
        for line in text.replace("\\\n", " ").splitlines():
            status, said = run_command(shlex.split(line, comments=True), cli)
            assert status == 0, f"{line}\n{said}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]
