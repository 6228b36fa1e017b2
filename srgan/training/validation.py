"""Scores the generator on fixed pairs, beside bicubic. Each rank takes its share of them."""

from pathlib import Path, PurePosixPath
from statistics import fmean

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from srgan.data.pairs import fixed_pair
from srgan.degradation.conditions import CONDITIONS
from srgan.media.images import Picture, write_image
from srgan.media.sheets import contact_sheet
from srgan.media.tensors import to_array
from srgan.metrics.fidelity import psnr, score, smallest_side, ssim
from srgan.metrics.lpips import Distance, Lpips
from srgan.metrics.texture import PatchSets, Texture
from srgan.nets import Network
from srgan.process import ranks
from srgan.training.options import Options
from srgan.upscaling.baselines import bicubic
from srgan.upscaling.upscaler import Upscaler

PICTURED = 4
Scores = dict[str, float]


class Validator:
    def __init__(self, options: Options, device: torch.device) -> None:
        self.options, self.scale, self.device = options.val, options.scale, device
        border = max([self.scale, *(each.crop_border for each in options.val.metrics.values())])
        self.sets = {}
        for key, dataset in options.datasets.validation.items():
            found = dataset.samples(self.scale, smallest_side(border))
            samples = [found[index] for index in _spread(len(found), dataset.max_images)]
            self.sets[key] = samples, CONDITIONS[dataset.condition]
        self.lpips = Lpips().to(device) if options.val.lpips and self.sets else None
        self.texture = Texture.if_available(device) if self.lpips else None
        self._baselines: dict[str, Scores] = {}

    def __call__(
        self, net: Network, step: int, pictures: Path
    ) -> tuple[Scores, Image.Image | None]:
        """Mean scores, those of further sets after their key, and a before-and-after picture."""
        upscaler = Upscaler(net, device=str(self.device), engine="torch", precision="fp32")
        scores: Scores = {}
        sheet = None
        for key in self.sets:
            own, rows = self._validate(upscaler, key, pictures / key / str(step))
            scores |= {name if key == "val" else f"{key}/{name}": own[name] for name in own}
            if self.options.save_img:
                sheet = sheet or contact_sheet(rows, ["input", "bicubic", "model", "target"])
        return scores, sheet

    def _validate(
        self, upscaler: Upscaler, key: str, pictures: Path
    ) -> tuple[Scores, list[list[Image.Image]]]:
        samples, degradation = self.sets[key]
        pictured = _spread(len(samples), PICTURED)
        ours, plain, rows, patches = [], [], [], PatchSets()
        for index in range(ranks.rank(), len(samples), ranks.count()):
            small, target = fixed_pair(samples[index], self.scale, degradation)
            result, enlarged = upscaler(small), bicubic(small, self.scale)
            distance = self.lpips.against(target) if self.lpips else None
            ours.append(self._score(result, target, distance))
            if key not in self._baselines:
                plain.append(self._score(enlarged, target, distance))
            if self.texture:
                for kind, image in {"": result, "bicubic_": enlarged, "target": target}.items():
                    patches.add(kind, self.texture(image))
            if index in pictured:
                images = (small, enlarged, result, target)
                rows.append([Image.fromarray(to_array(image)) for image in images])
            if self.options.save_img == "all":
                name = PurePosixPath(samples[index].name).with_suffix(".png")
                write_image(pictures / name, Picture(to_array(result)))
        if key not in self._baselines:
            self._baselines[key] = _means(plain, "bicubic_")
        rows = [row for share in ranks.gathered(rows) for row in share]
        return _means(ours, "") | self._baselines[key] | _textures(patches), rows

    def _score(self, image: Tensor, target: Tensor, distance: Distance | None) -> Scores:
        scores = score(image, target, self.scale, distance)
        for name, metric in self.options.metrics.items():
            measure = psnr if metric.type == "calculate_psnr" else ssim
            scores[name] = measure(image, target, metric.crop_border, metric.test_y_channel)
        return scores


def _spread(count: int, most: int | None) -> list[int]:
    return np.linspace(0, count - 1, min(count, most or count)).round().astype(int).tolist()


def _means(own: list[Scores], prefix: str) -> Scores:
    rows = [row for share in ranks.gathered(own) for row in share]
    return {prefix + name: fmean(row[name] for row in rows) for name in rows[0]}


def _textures(own: PatchSets) -> Scores:
    sets = PatchSets()
    for share in ranks.gathered(own):
        for name, patches in share.items():
            sets.add(name, patches)
    truth = sets.pop("target", None)
    return {f"{name}texture": each.distance(truth) for name, each in sets.items() if truth}
