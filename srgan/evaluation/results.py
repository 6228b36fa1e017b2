"""`--results`: another tool's outputs, matched to the faces that they came from."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from torch import Tensor

from srgan.data.pairs import Sample
from srgan.errors import SrganError, some_of
from srgan.media.images import read_rgb, read_size
from srgan.media.inputs import list_images
from srgan.media.tensors import to_tensor
from srgan.studies.conditions import Condition

_SPARE = 8  # Pixels by which a result may pass its target, which is cut to whole input pixels.


class Results:
    def __init__(
        self, folder: Path, samples: Sequence[Sample], conditions: Sequence[Condition]
    ) -> None:
        self.files: dict[tuple[str, str], Path] = {}
        for condition in conditions:
            own = folder / condition.name
            if not own.is_dir() and len(conditions) > 1:
                raise SrganError(
                    f"{own}: no such folder. Keep each condition's results in a folder of its name,"
                    " or say which inputs the tool had, with one --condition or with --lq."
                )
            for name, path in _matched(own if own.is_dir() else folder, samples).items():
                self.files[name, condition.name] = path

    def image(self, sample: Sample, condition: Condition) -> Tensor:
        image = read_rgb(self.files[sample.name, condition.name])
        if image.width >= sample.size[0] + _SPARE:
            image = image.resize(sample.size, Image.Resampling.LANCZOS)
        return to_tensor(image.crop((0, 0, *sample.size)))


def _matched(folder: Path, samples: Sequence[Sample]) -> dict[str, Path]:
    """By stem, to which a tool may have added an ending such as `_out`."""
    exact, extended = defaultdict(list), defaultdict(list)
    for name in list_images(folder):
        stem = posixpath.splitext(name)[0]
        exact[stem].append(name)
        for place in (index for index, letter in enumerate(stem) if letter in "_-"):
            extended[stem[:place]].append(name)
    stems = {sample.name: posixpath.splitext(sample.name)[0] for sample in samples}
    taken = {name for stem in stems.values() for name in exact[stem]}
    found = {
        name: exact[stem] or [each for each in extended[stem] if each not in taken]
        for name, stem in stems.items()
    }
    if missing := [name for name, own in found.items() if len(own) != 1]:
        raise SrganError(
            f"{folder}: no single result for {some_of(missing)}. Name each as its face."
        )
    files = {name: folder / own[0] for name, own in found.items()}
    for sample in samples:
        (width, height), wanted = read_size(files[sample.name]), sample.size
        is_same = 0 <= width - wanted[0] < _SPARE and 0 <= height - wanted[1] < _SPARE
        if not is_same and not (width > wanted[0] and width * wanted[1] == height * wanted[0]):
            raise SrganError(
                f"{files[sample.name]}: is {width}x{height}, and its face {wanted[0]}x{wanted[1]}."
                " Run the tool at the comparison's scale."
            )
    return files
