"""Runs models and baselines on the same pairs, and scores every result."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from PIL import Image
from torch import Tensor

from srgan.data.pairs import ImageSet, Sample, fixed_pair
from srgan.degradation.conditions import CONDITIONS
from srgan.errors import SrganError
from srgan.evaluation.results import Results
from srgan.media.images import Picture, write_image
from srgan.media.tables import Row
from srgan.media.tensors import to_array
from srgan.metrics.fidelity import score, smallest_side
from srgan.metrics.lpips import Lpips
from srgan.metrics.texture import PatchSets, Texture
from srgan.outputs import Outputs
from srgan.process.progress import progress_bar
from srgan.studies import methods
from srgan.studies.conditions import Condition, named_conditions
from srgan.studies.methods import Method
from srgan.studies.units import People
from srgan.upscaling.detail import resized
from srgan.upscaling.upscaler import Upscaler
from srgan.weights.generators import default_model

PAIRED = Condition("paired", "the ready-made files", None)


class Comparison:
    def __init__(
        self,
        targets: Sequence[Path],
        models: Sequence[str] = (),
        conditions: Sequence[str] = (),
        sources: Path | None = None,
        scale: int | None = None,
        device: str = "auto",
        results: Mapping[str, Path] | None = None,
    ) -> None:
        """`results` are other tools' outputs, by name."""
        if sources and conditions:
            raise SrganError("Ready-made inputs are not degraded again. Give --lq or --condition.")
        if sources and len(targets) > 1:
            raise SrganError("Ready-made inputs go with one folder of sharp faces. Give one.")
        folders = dict(results or {})
        conditions = conditions or _conditions_in(folders.values()) or list(CONDITIONS)
        self.conditions = [PAIRED] if sources else named_conditions(conditions)
        models = list(dict.fromkeys(map(str, models))) or [default_model(scale)]
        self.upscalers = [Upscaler.load(model, device=device) for model in models]
        self.scale = _common_scale(self.upscalers, scale)
        found = ImageSet(dataroot_gt=tuple(targets), dataroot_lq=sources)
        self.samples = found.samples(self.scale, smallest_side(self.scale))
        self.methods = [methods.bicubic(self.scale), methods.classical(self.scale)]
        taken = [each.key for each in self.methods]
        if clashes := [name for name in folders if name in taken]:
            raise SrganError(f"--results {clashes[0]}: is the name of a baseline. Choose another.")
        labels = methods.short_names(models, [*taken, *folders])
        for label, upscaler in zip(labels, self.upscalers, strict=True):
            run = partial(_at_scale, upscaler, self.scale)
            self.methods.append(methods.enhanced(upscaler, label, label)._replace(run=run))
        self.results = {
            name: Results(folder, self.samples, self.conditions) for name, folder in folders.items()
        }
        described = "another tool's outputs"
        self.methods += [Method(name, name, described, is_candidate=True) for name in folders]

    def pair(self, sample: Sample, condition: Condition) -> tuple[Tensor, Tensor]:
        return fixed_pair(sample, self.scale, condition.damage or CONDITIONS["clean"])

    def result(
        self, method: Method, sample: Sample, condition: Condition, small: Tensor
    ) -> tuple[Tensor, float | None]:
        """The enlarged image, and its milliseconds if it was made here."""
        if method.key in self.results:
            return self.results[method.key].image(sample, condition), None
        return method.timed(small)

    def write_inputs(self, folder: Path, outputs: Outputs) -> int:
        """The degraded inputs as `CONDITION/NAME.png`, for another tool to take."""
        files = {
            folder / condition.name / PurePosixPath(sample.name).with_suffix(".png"): (
                sample,
                condition,
            )
            for condition in self.conditions
            for sample in self.samples
        }
        if len(files) < len(self.conditions) * len(self.samples):
            raise SrganError("Two of the faces differ only in their suffix. Rename one.")
        outputs.claim(*files)
        for path, trial in files.items():
            write_image(path, Picture(to_array(self.pair(*trial)[0])), outputs.writing)
        return len(files)

    def measure(self, with_lpips: bool, people: People) -> list[Row]:
        """A row for each image, condition and method. Texture is that of the whole set."""
        device, patches = self.upscalers[0].device, PatchSets()
        lpips = Lpips().to(device) if with_lpips else None
        texture = Texture.if_available(device) if with_lpips else None
        rows: list[Row] = []
        first, _ = self.pair(self.samples[0], self.conditions[0])
        for upscaler in self.upscalers:  # So that no image is charged for starting up.
            upscaler.engine.accelerate(None)
        for method in self.methods:
            method.run(first[:, :, :256, :256])
        with progress_bar("Evaluating", len(self.samples) * len(self.conditions)) as show:
            for sample in self.samples:
                distance, seen, truth = None, None, None
                for condition in self.conditions:
                    small, target = self.pair(sample, condition)
                    if seen is None or not seen.equal(target):
                        distance, seen = lpips and lpips.against(target), target
                        truth = texture and texture(target)
                    if truth:
                        patches.add((condition.name, None), truth)
                    for method in self.methods:
                        result, ms = self.result(method, sample, condition, small)
                        row = {
                            "file": sample.name,
                            "condition": condition.name,
                            "method": method.key,
                        }
                        rows.append(row | score(result, target, self.scale, distance) | {"ms": ms})
                        if texture:
                            patches.add((condition.name, method.key), texture(result))
                    show(advance=1)
                people.see(sample.own_name, Image.fromarray(to_array(target)))
        units = {sample.name: people[sample.own_name] for sample in self.samples}
        textures = {
            (condition, method): {"texture": own.distance(patches[condition, None])}
            for (condition, method), own in patches.items()
            if method
        }
        return [
            row | textures.get((row["condition"], row["method"]), {}) | {"unit": units[row["file"]]}
            for row in rows
        ]


def _conditions_in(folders: Iterable[Path]) -> list[str]:
    """Those that every tool's results have a folder for."""
    folders = list(folders)
    return [name for name in CONDITIONS if folders and all((f / name).is_dir() for f in folders)]


def _common_scale(upscalers: Sequence[Upscaler], asked: int | None) -> int:
    """A model that enlarges by more than was asked for takes part, reduced, as Real-ESRGAN does."""
    fixed = [each for each in upscalers if not each.net.spec.aligned_side]
    scale = asked or (fixed[0].scale if fixed else 2)
    if others := [e for e in fixed if e.scale < scale or (e.scale > scale and not asked)]:
        names = methods.short_names([each.name for each in others])
        scales = ", ".join(f"{name} is x{e.scale}" for name, e in zip(names, others, strict=True))
        raise SrganError(
            f"The comparison is at x{scale}, but {scales}."
            " Run one for each scale, or give the smallest as --scale."
        )
    for each in upscalers:
        if each.net.spec.aligned_side:
            each.scale = scale
    return scale


def _at_scale(upscaler: Upscaler, scale: int, small: Tensor) -> Tensor:
    height, width = (scale * side for side in small.shape[2:])
    return resized(upscaler(small), height, width, Image.Resampling.LANCZOS)
