"""Third-party weights: fetched once into one folder, and checked against a pinned SHA-256."""

import hashlib
import os
import re
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import FileLock

from srgan.errors import SrganError, first_line
from srgan.process.files import cache_folder
from srgan.process.progress import progress_bar

STALL_SECONDS, TRIES, PAUSE_SECONDS = 20, 3, 1
_HUB_URL = re.compile(r"https://huggingface.co/(.+)/resolve/(\w+)/(.+)")


class Download(NamedTuple):
    file: str
    url: str
    sha256: str  # Or as much of its start as its maker publishes.


RETINAFACE = Download(
    "detection_mobilenet0.25_Final.pth",
    "https://github.com/xinntao/facexlib/releases/download/v0.1.0/detection_mobilenet0.25_Final.pth",
    "2979b33ffafda5d74b6948cd7a5b9a7a62f62b949cef24e95fd15d2883a65220",
)
FACE_LANDMARKER = Download(
    "face_landmarker.task",
    "https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task",
    "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
)
_INTEL = "https://storage.openvinotoolkit.org/repositories/open_model_zoo/2022.1/models_bin/3"
GAZE_GRAPH = Download(
    "gaze-estimation-adas-0002.xml",
    f"{_INTEL}/gaze-estimation-adas-0002/FP16/gaze-estimation-adas-0002.xml",
    "7323bc1a755439c525c15230fcd40e99bb17a154f17835db30aa4a95feb22cb4",
)
GAZE_WEIGHTS = Download(
    "gaze-estimation-adas-0002.bin",
    f"{_INTEL}/gaze-estimation-adas-0002/FP16/gaze-estimation-adas-0002.bin",
    "0aed599f452258243b07154fadc09b56ef90418b94210bd33f47bbba90cbb98c",
)
VGG16 = Download(
    "vgg16.tv_in1k.safetensors",
    "https://huggingface.co/timm/vgg16.tv_in1k/resolve/b8d8aa2dd860af9233c8c67385a8097fd6c35d3f/model.safetensors",
    "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
)
RESNET50 = Download(
    "resnet50.a1_in1k.safetensors",
    "https://huggingface.co/timm/resnet50.a1_in1k/resolve/767268603ca0cb0bfe326fa87277f19c419566ef/model.safetensors",
    "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
)
VGG19 = Download(
    "vgg19-dcbb9e9d.pth", "https://download.pytorch.org/models/vgg19-dcbb9e9d.pth", "dcbb9e9d"
)


def find(download: Download) -> Path | None:
    """The file, if this machine has it: in `SRGAN_MODELS`, our cache, or that of its hub."""
    for folder in (*_folders(), Path(torch.hub.get_dir()) / "checkpoints"):
        if (folder / download.file).is_file():
            return folder / download.file
    if hosted := _HUB_URL.fullmatch(download.url):
        from huggingface_hub import try_to_load_from_cache

        if isinstance(
            found := try_to_load_from_cache(hosted[1], hosted[3], revision=hosted[2]), str
        ):
            return Path(found)
    return None


def fetch(download: Download) -> Path:
    """The checked file, downloaded from its maker if need be."""
    if path := find(download):
        _check(path, download, f"{path}: damaged or another file. Delete it.")
        return path
    chosen, cache = _folders()
    read_only = chosen.is_dir() and not chosen.stat().st_mode & 0o222
    path = (cache if read_only else chosen) / download.file
    try:
        _download(download, path)
    except (OSError, HTTPException) as error:
        raise SrganError(
            f"{download.url} cannot be downloaded ({first_line(error)})."
            " Fetch it elsewhere and save"
            f" it as {path}, or as {download.file} in a folder that SRGAN_MODELS names."
        ) from error
    return path


def _download(download: Download, path: Path) -> None:
    """What has arrived is kept, so that another try, or another run, goes on from there."""
    url, unfinished = download.url, path.with_name(f".{path.name}.unfinished")
    if hosted := _HUB_URL.fullmatch(url):
        from huggingface_hub import constants, hf_hub_url

        if constants.HF_HUB_OFFLINE:
            raise OSError("HF_HUB_OFFLINE is set")
        url = hf_hub_url(hosted[1], hosted[3], revision=hosted[2])  # At HF_ENDPOINT, if set.
    for folder in (path.parent, locks := cache_folder() / "locks"):
        folder.mkdir(parents=True, exist_ok=True)
    with FileLock(locks / download.file):  # Every rank asks at once.
        if path.is_file():
            return
        print(f"Downloading {url} to {path}", file=sys.stderr)
        for tries_left in reversed(range(TRIES)):
            try:
                _continue(url, unfinished)
                break
            except (OSError, HTTPException) as error:
                is_final = isinstance(error, urllib.error.HTTPError) and error.code < 500
                if is_final or not tries_left:
                    raise
                time.sleep(PAUSE_SECONDS)
        try:
            _check(unfinished, download, f"{url}: arrived damaged. Try again.")
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def _continue(url: str, path: Path) -> None:
    # One byte is fetched twice, since a server refuses a range that starts at the end.
    start = max(0, path.stat().st_size - 1) if path.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={start}-"} if start else {})
    with urllib.request.urlopen(request, timeout=STALL_SECONDS) as reply, path.open("ab") as file:
        file.truncate(start if reply.status == 206 else 0)
        with progress_bar("Downloading", reply.length) as show:
            while data := reply.read1(2**20):
                file.write(data)
                show(advance=len(data))
        if reply.length:
            raise IncompleteRead(b"", reply.length)


@contextmanager
def without_hub_telemetry() -> Iterator[None]:
    """Around a library's own download. The hub's client reads its environment only on import."""
    from huggingface_hub import constants

    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before


def _folders() -> tuple[Path, Path]:
    cache = cache_folder() / "models"
    return Path(os.environ.get("SRGAN_MODELS") or cache).expanduser(), cache


def _check(path: Path, download: Download, complaint: str) -> None:
    with path.open("rb") as file:
        if not hashlib.file_digest(file, "sha256").hexdigest().startswith(download.sha256):
            raise SrganError(f"{complaint} Its SHA-256 should be {download.sha256}.")
