"""Damage, vast input and stalled servers end in one line, and the host process is left alone."""

import errno
import hashlib
import http.server
import json
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pytest
import safetensors.torch
import torch
from helpers import metrics, run_python

from srgan import SrganError
from srgan.classifiers.networks import ClassifierSpec, build_network
from srgan.media.inputs import list_images
from srgan.micro.sets import read_clips
from srgan.weights import downloads

# Memory is capped once the libraries are in, since PyTorch alone maps gigabytes.
CAPPED = """
import json, resource, sys
import psutil, spandrel, srgan.evaluation.compare, srgan.fer.predict, srgan.training.trainer
from srgan.cli.main import main
cap = psutil.Process().memory_info().vms + 800 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
sys.stderr = sys.stdout = log = __import__("io").StringIO()
statuses = [main(command) for command in json.loads(sys.argv[1])]
print(json.dumps([statuses, log.getvalue().splitlines()]), file=sys.__stdout__)
"""


def test_vast_and_self_referring_input_is_refused_within_a_cap_on_memory(tmp_path, faces, recipe):
    def weights(name, header, tensors=None):
        safetensors.torch.save_file(tensors or {"a": torch.ones(1)}, tmp_path / name, header)
        return tmp_path / name

    def text(name, content):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    vast = {"type": "SwinIR", "embed_dim": 1024, "depths": [60] * 4, "num_heads": [8] * 4}
    spec = json.dumps({"type": "vit_giant_patch14_224", "size": 224})
    laughs = "a: &a0 [x, x]\n" + "".join(
        f"k{n}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)
    )
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "file"
    book.save(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "bomb.pth", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bomb/data.pkl", bytes(50 * 2**20))
    (tmp_path / "huge.csv").touch()
    with (tmp_path / "huge.csv").open("r+b") as file:
        file.truncate(2**31)
    upscale, train = (
        ["upscale", faces, "-o", tmp_path / "out"],
        ["train", "-opt", recipe, "--force_yml"],
    )
    evaluate = ["evaluate", faces, "-o", tmp_path / "out", "--groups"]
    classifier = weights(
        "c.safetensors", {"format_version": "1", "classifier": spec, "labels": '["a"]'}
    )
    cases = {
        "far larger network": [
            *upscale,
            "--model",
            weights("g.safetensors", {"format_version": "1", "network": json.dumps(vast)}),
        ],
        "c.safetensors: describes": [
            "fer",
            "predict",
            faces,
            "-o",
            tmp_path / "a.csv",
            "--classifier",
            classifier,
        ],
        "unpacks to far more": [*upscale, "--model", tmp_path / "bomb.pth"],
        "laughs.yml: over the limit": ["train", "-opt", text("laughs.yml", laughs)],
        "self.yml: over the limit": ["train", "-opt", text("self.yml", "train: &a {optim_g: *a}")],
        "deep.yml: over the limit": [
            "train",
            "-opt",
            text("deep.yml", "a: " + "[" * 40 + "]" * 40),
        ],
        "long.yml: over the limit": ["train", "-opt", text("long.yml", "#" * 200_000)],
        "embed_dim must be": [*train, "network_g:embed_dim=1000000"],
        "manual_seed is -1": [*train, "manual_seed=-1"],
        "manual_seed is 1000": [*train, f"manual_seed={10**30}"],
        "seed -1 is out of range": ["prepare", faces, "-o", tmp_path / "set", "--seed", "-1"],
        "nan MB": [*upscale, "--memory", "nan"],
        "cells for a workbook": [*evaluate, tmp_path / "far.xlsx"],
        "1 GiB for a table": [*evaluate, tmp_path / "huge.csv"],
    }
    commands = json.dumps([list(map(str, command)) for command in cases.values()])
    statuses, lines = json.loads(run_python(CAPPED, commands))
    assert statuses == [1] * len(cases)
    for wanted, line in zip(cases, lines, strict=True):
        assert wanted in line


def test_folders_that_link_in_a_loop_are_read_once(tmp_path, face):
    for number in range(3):
        (tmp_path / "clip").mkdir(exist_ok=True)
        face.resize((8, 8)).save(tmp_path / f"clip/{number}.png")
    for name in ("up", "again"):
        (tmp_path / "clip" / name).symlink_to(tmp_path)
    (tmp_path / "sheet.csv").write_text("clip,subject,label\nclip,a,x\n")
    assert len(list_images(tmp_path)) == len(read_clips(tmp_path)[0][0].files) == 3


@pytest.mark.parametrize("command", ["train", "export"])
def test_a_full_disk_gets_one_line(cli, recipe, tmp_path, monkeypatch, command):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    arguments = ["-opt", recipe] if command == "train" else ["face-x2", "-o", tmp_path / "a.pth"]
    status, said = cli(command, *arguments)
    assert (status, "No space left" in said, ".partial" in said) == (1, True, False)


def test_a_resume_mends_a_damaged_best_model_and_log(cli, recipe):
    cli("train", "-opt", recipe)
    folder = recipe.parent / "runs/tiny"
    (folder / "models/net_g_best_psnr_y.safetensors").write_bytes(b"junk")
    (folder / "metrics.jsonl").write_bytes(
        b'{"step\xff\n[]\n' + (folder / "metrics.jsonl").read_bytes()
    )
    status, said = cli(
        "train", "-opt", recipe, "--auto_resume", "--force_yml", "train:total_iter=9"
    )
    assert (status, "damaged line" in said, "is damaged, and is replaced" in said) == (
        0,
        True,
        True,
    )
    assert metrics(folder)[-1]["step"] == 9


def test_damaged_cached_faces_are_made_again(cli, fer_recipe):
    command = [
        "fer",
        "train",
        "-opt",
        fer_recipe,
        "--auto_resume",
        "--force_yml",
        "upscaler=face-x2-fast",
    ]
    cli(*command)
    cached = {path: path.read_bytes() for path in fer_recipe.parent.glob("runs/.enhanced_faces/*")}
    for number, path in enumerate(cached):
        path.write_bytes(cached[path][: 200 * number])
    assert (cli(*command)[0], len(cached)) == (0, 2)
    assert cached == {path: path.read_bytes() for path in cached}


@contextmanager
def server(answer):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer(self)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def impatient(tmp_path, monkeypatch):
    monkeypatch.setenv("SRGAN_MODELS", str(tmp_path))
    monkeypatch.setattr(downloads, "STALL_SECONDS", 0.3)
    monkeypatch.setattr(downloads, "PAUSE_SECONDS", 0)


def test_a_stalled_download_goes_on_from_where_it_was(impatient):
    data, starts, over = bytes(range(250)), [], threading.Event()

    def hundred_bytes_then_silence(handler):
        starts.append(start := int(handler.headers.get("Range", "bytes=0-")[6:-1]))
        handler.send_response(206 if start else 200)
        handler.send_header("Content-Length", len(data) - start)
        handler.end_headers()
        handler.wfile.write(data[start : start + 100])
        over.wait()

    with server(hundred_bytes_then_silence) as address:
        path = downloads.fetch(downloads.Download("w", address, hashlib.sha256(data).hexdigest()))
        over.set()
    assert (path.read_bytes(), starts) == (data, [0, 99, 198])


def test_the_hub_s_settings_are_followed(impatient, monkeypatch):
    from huggingface_hub import constants

    url = downloads.VGG16.url.replace("timm", "none")
    asked, download = [], downloads.VGG16._replace(file="absent.safetensors", url=url)
    with server(lambda handler: asked.append(handler.path) or handler.send_error(404)) as address:
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}"
        )
        with pytest.raises(SrganError, match="Not Found"):
            downloads.fetch(download)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(SrganError, match="HF_HUB_OFFLINE"):
            downloads.fetch(download)
    assert asked == ["/none/vgg16.tv_in1k/b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"]


def test_timm_downloads_without_telemetry(monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr("timm.create_model", lambda *_, **__: constants.HF_HUB_DISABLE_TELEMETRY)
    assert build_network(ClassifierSpec("resnet18"), 7, pretrained=True) is True
    assert not constants.HF_HUB_DISABLE_TELEMETRY


def test_the_library_leaves_its_host_as_it_was(third_party, faces, recipe):
    code = """
import logging, os, random, sys, warnings
import av, cv2, facexlib, numpy, torch
from PIL import Image
Image.init()
def settings():
    return (Image.MAX_IMAGE_PIXELS, sorted(Image.OPEN), torch.get_rng_state().tolist(),
            random.getstate(), torch.get_num_threads(), torch.backends.cudnn.benchmark,
            os.environ.get("HF_HUB_DISABLE_TELEMETRY"),
            logging.getLogger("imagecodecs").level, logging.root.handlers[:], sys.path[:])
before, filters = settings(), warnings.filters[:]
from srgan import Bridge, FaceStream, Upscaler
assert warnings.filters == filters
upscaler = Upscaler.load("face-x2-fast")
FaceStream(upscaler)(numpy.asarray(upscaler(sys.argv[1]))), Bridge()
from srgan.training.options import load_options
from srgan.training.trainer import train
train(load_options(sys.argv[2], ["train:total_iter=1"]))
print([index for index, pair in enumerate(zip(before, settings())) if pair[0] != pair[1]])
"""
    assert run_python(code, faces / "a.png", recipe) == "[]"
