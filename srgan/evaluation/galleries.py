"""The pictures of an upscaler comparison: eyes and mouths up close, and the worst cases."""

import contextlib

import numpy as np
from PIL import Image

from srgan.data.pairs import Sample
from srgan.errors import SrganError
from srgan.evaluation.trials import Comparison
from srgan.faces.alignment import TEMPLATE
from srgan.faces.detection import FaceDetector
from srgan.media.tables import Row
from srgan.media.tensors import to_array
from srgan.studies.conditions import Condition
from srgan.studies.parts import Gallery
from srgan.weights.downloads import RETINAFACE, find

SHOWN = 3
_LARGEST_SHOWN = (256, 256)


class Galleries:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.detector = comparison, None
        self.headings = ["input", *(each.label for each in comparison.methods), "target"]
        if find(RETINAFACE):  # Pictures in a report are no reason for a download, or for libGL.
            with contextlib.suppress(SrganError):
                self.detector = FaceDetector()

    def details(self, condition: Condition) -> Gallery:
        samples, rows = self.comparison.samples, []
        for sample in samples[:: -(-len(samples) // SHOWN)]:
            images = self._images(sample, condition)
            for part, box in self._eyes_and_mouth(images[-1]).items():
                rows.append(
                    (f"{sample.name}, {part}", [_shown(image.crop(box)) for image in images])
                )
        located = (
            "by RetinaFace on the target" if self.detector else "where an aligned face has them"
        )
        method = f"Images evenly spaced through the folder. Eyes and mouths are located {located}."
        return Gallery("Eyes and mouths", method, self.headings, rows)

    def worst_cases(self, condition: Condition, scores: list[Row]) -> Gallery:
        psnr = {(row["file"], row["method"]): row["psnr_y"] for row in scores}

        def least_gain(sample: Sample) -> tuple[float, str]:
            plain = psnr[sample.name, "bicubic"]
            return min(
                (psnr[sample.name, method.key] - plain, method.label)
                for method in self.comparison.methods
                if method.is_candidate
            )

        rows = []
        for sample in sorted(self.comparison.samples, key=least_gain)[:SHOWN]:
            gain, model = least_gain(sample)
            images = [_shown(image) for image in self._images(sample, condition)]
            rows.append((f"{sample.name}: {model} {gain:+.2f} dB", images))
        return Gallery(
            "Worst cases",
            "Where a model gains least over bicubic, in PSNR on luma.",
            self.headings,
            rows,
        )

    def _images(self, sample: Sample, condition: Condition) -> list[Image.Image]:
        small, target = self.comparison.pair(sample, condition)
        methods = self.comparison.methods
        results = (self.comparison.result(each, sample, condition, small)[0] for each in methods)
        images = [Image.fromarray(to_array(image)) for image in (small, *results, target)]
        return [images[0].resize(sample.size, Image.Resampling.NEAREST), *images[1:]]

    def _eyes_and_mouth(self, target: Image.Image) -> dict[str, tuple[int, int, int, int]]:
        faces = self.detector(target) if self.detector else []
        points = faces[0].landmarks if faces else TEMPLATE * target.size
        eyes, mouth = points[:2].mean(0), points[3:].mean(0)
        reach = np.maximum(np.array([0.85, 0.35]) * np.linalg.norm(eyes - mouth), 2)
        return {
            part: tuple(np.concatenate([centre - reach, centre + reach]).astype(int).tolist())
            for part, centre in (("eyes", eyes), ("mouth", mouth))
        }


def _shown(image: Image.Image) -> Image.Image:
    image.thumbnail(_LARGEST_SHOWN, Image.Resampling.LANCZOS)
    return image
