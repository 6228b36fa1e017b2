"""RetinaFace on MobileNet (Deng and others 2020), from facexlib's layers and for its weights."""

import importlib.util
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import distribution
from types import ModuleType

import torch
from torch import Tensor, nn

from srgan.nets.spec import Network, Spec

_MEAN_BGR, _WIDTH = (104.0, 117.0, 123.0), 64
_ANCHOR_SIDES = {8: (16.0, 32.0), 16: (64.0, 128.0), 32: (256.0, 512.0)}  # By each level's stride.
_SHIFT_UNIT, _SIZE_UNIT = 0.1, 0.2


@dataclass(frozen=True)
class _DetectorSpec(Spec):
    @property
    def flops_per_pixel(self) -> float:
        return 5e3

    @property
    def traces_any_size(self) -> bool:
        return True


@cache
def _layers() -> ModuleType:
    """That one file alone. Importing the package takes seconds, for tools that are not used."""
    file = distribution("facexlib").locate_file("facexlib/detection/retinaface_net.py")
    spec = importlib.util.spec_from_file_location("retinaface_net", str(file))
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


class RetinaFace(Network):
    """From RGB in [0, 1] to a row for each anchor: a score, and what `points_of` takes."""

    mean: Tensor

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__(_DetectorSpec("RetinaFace"))
        layers = _layers()
        with torch.random.fork_rng(devices=[]):
            self.body = nn.ModuleDict(dict(list(layers.MobileNetV1().named_children())[:3]))
            self.fpn = layers.FPN([64, 128, 256], _WIDTH)
            self.ssh1, self.ssh2, self.ssh3 = (layers.SSH(_WIDTH, _WIDTH) for _ in _ANCHOR_SIDES)
            self.ClassHead, self.BboxHead = layers.make_class_head(), layers.make_bbox_head()
            self.LandmarkHead = layers.make_landmark_head()
        self.load_state_dict(weights)
        self.register_buffer("mean", torch.tensor(_MEAN_BGR).view(3, 1, 1), persistent=False)
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        bgr = images.contiguous(memory_format=torch.channels_last).flip(1)
        features, stages = bgr * 255 - self.mean, []
        for stage in self.body.values():
            stages.append(features := stage(features))
        contexts = self.ssh1, self.ssh2, self.ssh3
        levels = [context(each) for context, each in zip(contexts, self.fpn(stages), strict=True)]
        classes, boxes, landmarks = (
            torch.cat([head(level) for head, level in zip(heads, levels, strict=True)], 1)
            for heads in (self.ClassHead, self.BboxHead, self.LandmarkHead)
        )
        scores = (classes[..., 1:] - classes[..., :1]).sigmoid()
        return torch.cat([scores, boxes, landmarks], 2)


def points_of(rows: Tensor, chosen: Tensor, width: int, height: int) -> Tensor:
    """For the chosen rows of an image of that size: two corners of a box, and five landmarks."""
    offsets, anchors = rows[chosen, 1:].view(-1, 7, 2), _anchors(width, height)[chosen, None]
    centres, sides = anchors[..., :2], anchors[..., 2:]
    points = centres + offsets * _SHIFT_UNIT * sides
    reach = sides * (offsets[:, 1:2] * _SIZE_UNIT).exp() / 2
    return torch.cat([points[:, :1] - reach, points[:, :1] + reach, points[:, 2:]], 1)


@lru_cache(maxsize=8)
def _anchors(width: int, height: int) -> Tensor:
    """Each one's x, y and side, in pixels."""
    levels = []
    for stride, sides in _ANCHOR_SIDES.items():
        rows, columns = (torch.arange(0, side, stride) + stride / 2 for side in (height, width))
        levels.append(torch.cartesian_prod(rows, columns, torch.tensor(sides))[:, [1, 0, 2]])
    return torch.cat(levels)
