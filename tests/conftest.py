import gc
import json
import os
import shutil

import numpy as np
import pillow_heif
import pytest
import torch
from filelock import FileLock
from helpers import ROOT, SHARED, TINY
from huggingface_hub.constants import HF_HUB_CACHE
from hypothesis import settings

from srgan import EyeStream, FaceStream
from srgan.cli.main import main
from srgan.data.portraits import portrait_faces
from srgan.errors import SrganError
from srgan.faces.crops import oval
from srgan.media.images import read_rgb
from srgan.process.files import cache_folder
from srgan.process.settings import keep_freed_memory
from srgan.weights.downloads import (
    FACE_LANDMARKER,
    GAZE_GRAPH,
    GAZE_WEIGHTS,
    RESNET50,
    RETINAFACE,
    VGG16,
    fetch,
)

pillow_heif.register_heif_opener()  # For the tests' own files. The library does without.
if "PYTEST_XDIST_WORKER" in os.environ:  # The other workers have the other cores.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
# As the command line does, since the tests train and upscale in this process.
keep_freed_memory()
gc.set_threshold(200_000)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Compiled models go to a scratch folder. Downloads stay where the user keeps them."""
    downloads = os.environ.get("SRGAN_MODELS") or cache_folder() / "models"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SRGAN_MODELS", str(downloads))
        patch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def curves_where_asked(request, monkeypatch):
    """Drawing them takes longer than a tiny run's steps."""
    if not request.node.get_closest_marker("curves"):
        monkeypatch.setattr("srgan.runs.logbook.Logbook.draw_curves", lambda *_: None)


def fetched(download):
    try:
        with FileLock(
            ROOT / "experiments/.downloads.lock"
        ):  # Workers share downloads, and no cache.
            return fetch(download)
    except SrganError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def vgg(resnet):
    """Whatever measures LPIPS measures texture too."""
    return fetched(VGG16)


@pytest.fixture(scope="session")
def resnet():
    return fetched(RESNET50)


@pytest.fixture(scope="session")
def third_party():
    """From ../shared if it is there, and else downloaded as for any user."""
    folder = cache_folder() / "models"
    folder.mkdir(parents=True, exist_ok=True)
    for download in (RETINAFACE, FACE_LANDMARKER, GAZE_GRAPH, GAZE_WEIGHTS):
        if SHARED.is_dir():
            shutil.copy(SHARED / "models" / download.file, folder)
        fetched(download)


@pytest.fixture(scope="session")
def face():
    return portrait_faces()["astronaut"]


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    """Three small real faces."""
    folder = tmp_path_factory.mktemp("faces")
    first, second = portrait_faces().values()
    for name, image in {"a": first, "b": second, "c": second.rotate(180)}.items():
        image.resize((64, 64)).save(folder / f"{name}.png")
    return folder


@pytest.fixture
def recipe(tmp_path, faces):
    """An options file for eight steps of both phases, which writes to tmp_path/runs/tiny."""
    path = tmp_path / "tiny.yml"
    path.write_text(TINY.format(faces=faces, root=tmp_path / "runs"))
    return path


@pytest.fixture(scope="session")
def expressions(tmp_path_factory, face):
    """A set in FER2013's form whose classes are easy: a happy face is upright, a sad one is not."""
    root, rng = tmp_path_factory.mktemp("expressions"), np.random.default_rng(0)
    for split, count in (("train", 16), ("test", 6)):
        for label, turn in (("happy", 0), ("sad", 180)):
            (root / split / label).mkdir(parents=True)
            for number in range(count):
                image = face.rotate(turn + rng.uniform(-20, 20)).resize((48, 48)).convert("L")
                image.save(root / split / label / f"{number}.png")
    shutil.copy(root / "train/sad/0.png", root / "test/sad/5.png")
    return root


@pytest.fixture
def fer_recipe(tmp_path, expressions):
    """An options file for a few steps, which writes to tmp_path/runs/quick."""
    values = {
        "datasets": {"train": {"dataroot": str(expressions), "batch_size_per_gpu": 4}},
        "path": {"experiments_root": str(tmp_path / "runs")},
        "train": {"total_iter": 2, "optim": {"type": "Adam"}, "warmup_iter": 0},
        "logger": {"use_tb_logger": False},
    }
    (path := tmp_path / "quick.yml").write_text(json.dumps(values))
    return path


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its status and all that it printed."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def raw(third_party):
    return EyeStream(FaceStream(None))


@pytest.fixture(scope="session")
def sharp(face):
    """A face of 256 px on a plain backdrop."""
    if (path := SHARED / "data/faces/val/london027_neutral_front.png").exists():
        return np.asarray(read_rgb(path))
    weight = oval(256, 256, slice(None))[..., None]
    return (weight * face.resize((256, 256)) + (1 - weight) * 190).round().astype(np.uint8)
