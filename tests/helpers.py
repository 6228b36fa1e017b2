import csv
import importlib.util
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage

from srgan.basicsr.compat import import_basicsr
from srgan.data.portraits import portraits
from srgan.degradation.conditions import CONDITIONS
from srgan.degradation.pipeline import degrade_clip
from srgan.nets.swinir import SwinIRSpec
from srgan.weights.generators import encode_generator

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
TINY = """\
datasets:
  train: {{dataroot_gt: '{faces}', gt_size: 32, batch_size_per_gpu: 2}}
  val: {{dataroot_gt: '{faces}'}}
network_g: {{embed_dim: 16, depths: [2], num_heads: [2]}}
network_d: {{num_feat: 8}}
path: {{experiments_root: '{root}'}}
train:
  total_iter: 8
  gan_opt: {{start: 0.5}}
val: {{val_freq: 1000, lpips: false}}
logger: {{print_freq: 1, save_checkpoint_freq: 4, use_tb_logger: false}}
"""


def needs_shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real faces and third-party weights in ../shared")
    return SHARED / "data"


def basicsr_module(name):
    if sys.version_info >= (3, 13) and not importlib.util.find_spec("basicsr"):
        pytest.skip("needs basicsr, which `make setup` installs up to Python 3.12")
    return import_basicsr(f"basicsr.{name}")


@cache
def judge():
    needs_shared()
    spec = importlib.util.spec_from_file_location("judge", SHARED / "judge.py")
    module = importlib.util.module_from_spec(spec)
    exec(compile((SHARED / "judge.py").read_text(), spec.origin, "exec"), vars(module))
    return module


def small_spec(**changes):
    return SwinIRSpec(**{"embed_dim": 16, "depths": (2, 3), "num_heads": (2, 4)} | changes)


@torch.no_grad()
def scrambled(spec):
    """A network in which every parameter matters, as none does that starts at zero or one."""
    net = spec.build()
    for name, parameter in net.named_parameters():
        if parameter.ndim == 1 or "table" in name:
            parameter.add_(torch.randn_like(parameter) * (1 if "table" in name else 0.1))
    return net


def interpolator(spec=None):
    net = (spec or small_spec()).build()
    net.start()
    return net


def psnr(first, second, peak=255):
    error = np.mean((np.asarray(first, float) - np.asarray(second, float)) ** 2)
    return 10 * np.log10(peak**2 / max(error, 1e-20))


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def files_in(folder):
    visible = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return sorted(path.relative_to(folder).as_posix() for path in visible)


def rows_of(table):
    with table.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def save_generator(path, net, notes=None):
    path.write_bytes(encode_generator(net, notes or {}))
    return path


def reported(name):
    return needs_shared() / "reported" / name


def run_python(code, *arguments, **settings):
    """In a process of its own. Gives the last line that it prints."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def people(count):
    """Sharp faces of 256 px: as many people where ../shared is, and else the two portraits."""
    if SHARED.is_dir():
        paths = sorted((SHARED / "data/faces/val").iterdir())
        return [Image.open(path).convert("RGB") for path in paths[:: len(paths) // count]][:count]
    hopper, astronaut = reversed(portraits().values())
    views = [
        photo.rotate(turn, Image.Resampling.BICUBIC, center=centre).resize((256, 256), box=box)
        for turn in (0, 6, -6, 12, -12, 3)
        for photo, centre, box in (
            (hopper, (260, 220), (70, 30, 450, 410)),
            (astronaut, (224, 128), (96, 0, 352, 256)),
        )
    ]
    return views[:count]


def damaged(image, condition):
    """Halved, under a named condition."""
    pixels = np.asarray(image)[None, : image.height // 2 * 2, : image.width // 2 * 2]
    return degrade_clip(pixels, 2, CONDITIONS[condition], np.random.default_rng(0))[0][0]


def noisy(pixels, sigma, seed):
    return (
        (pixels + np.random.default_rng(seed).normal(0, sigma, pixels.shape))
        .round()
        .clip(0, 255)
        .astype(np.uint8)
    )


def looking_aside(pixels, irises, shift):
    """Moves the irises, and little else, to the right."""
    rows, columns = np.indices(pixels.shape[:2], float)
    pull = sum(np.exp(-((np.hypot(columns - x, rows - y) / 10) ** 4)) for x, y in irises)
    planes = [
        ndimage.map_coordinates(plane, [rows, columns - shift * pull], float)
        for plane in pixels.transpose(2, 0, 1)
    ]
    return np.dstack(planes).round().clip(0, 255).astype(np.uint8)
