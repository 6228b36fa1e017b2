"""From a folder of photos to a training set of aligned faces."""

import json
import logging
import math
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from PIL import Image

from srgan.data.screening import MIN_SHARPNESS, DuplicateFinder, sharpness
from srgan.data.seeding import check_seed, rng_for
from srgan.data.splitting import held_out, persons
from srgan.degradation.options import Degradation
from srgan.degradation.pipeline import degrade
from srgan.errors import SrganError
from srgan.faces.alignment import aligned_crop, native_side
from srgan.faces.detection import Face, FaceDetector
from srgan.media.images import from_pil, read_rgb, read_size, write_image
from srgan.media.inputs import Input, find_inputs
from srgan.media.sheets import contact_sheet
from srgan.media.tables import read_table, write_table
from srgan.media.tensors import to_array, to_tensor
from srgan.outputs import Outputs
from srgan.process.files import partial_in, remove_abandoned
from srgan.process.progress import progress_bar

FORMAT_VERSION = 1
DESCRIPTION = "dataset.json"
_SIDES, _RECORDS = ("train", "val"), ("manifest.csv", "contact_sheet.png", DESCRIPTION)
_MOST_FOR_VALIDATION = 200

log = logging.getLogger(__name__)


@dataclass
class Entry:
    """A line of the manifest: one face, or one photo that gave none."""

    photo: str
    status: str  # train or val; or corrupt, no_face, tiny, blurry or duplicate
    reason: str = ""
    file: str = ""
    person: str = ""


def prepare(
    photos: Sequence[Path],
    output: Path,
    outputs: Outputs,
    size: int = 512,
    min_size: int = 128,
    min_sharpness: float = MIN_SHARPNESS,
    val_share: float = 0.05,
    seed: int = 0,
) -> Counter[str]:
    """Write `train`, `val`, a manifest and a contact sheet, and count the manifest's statuses."""
    if not 32 <= min_size <= size or not 0 <= val_share < 1:
        raise SrganError("Choose 32 <= --min-size <= --size, and a --val-share from 0 to under 1.")
    check_seed(seed)
    if any(
        each.resolve().is_relative_to(output.resolve() / side) for each in photos for side in _SIDES
    ):
        raise SrganError(f"{output}: holds the photos, where the faces would go. Choose another.")
    inputs = find_inputs(photos, ["image"], lambda path: path.is_dir() and _is_output(path, output))
    outputs.protect(each.path for each in inputs)
    # Any other file among the faces would be trained on with them.
    earlier = [path for side in _SIDES for path in (output / side).rglob("[!.]*") if path.is_file()]
    outputs.claim(*earlier, *(output / name for name in _RECORDS))
    if outputs.overwrite and all(
        (output / name).exists() for name in _RECORDS
    ):  # Release 0.1.0 kept only the manifest.
        listed = {output / row["file"] for _, row in read_table(output / _RECORDS[0], ("file",))}
        for path in listed.intersection(earlier):
            outputs.adopt(path)
    inputs.sort(key=lambda each: -_area(each.path))  # Of two copies, the larger is kept.
    remove_abandoned(output)
    # The set appears only once it is whole, so that nobody trains on half of one. The work is done
    # within the output, which may be a disk of its own.
    with _scratch(output) as work:
        cutter, entries = _Cutter(work, size, min_size, min_sharpness), []
        with progress_bar("Preparing", len(inputs)) as show:
            for source in inputs:
                entries += cutter.cut(source)
                show(advance=1)
        entries.sort(key=lambda entry: entry.photo)
        kept = [entry for entry in entries if entry.file]
        if not kept:
            counts = ", ".join(
                f"{n} {status}" for status, n in Counter(e.status for e in entries).items()
            )
            raise SrganError(f"No usable face ({counts}). Lower --min-size or --min-sharpness.")
        own_names = {each.name: each.own_name for each in inputs}
        _split(kept, own_names, work, min(val_share, _MOST_FOR_VALIDATION / len(kept)), seed)
        write_table(work / "manifest.csv", [asdict(entry) for entry in entries])
        write_image(work / "contact_sheet.png", from_pil(_preview(kept, work, seed)))
        settings = {
            "size": size,
            "min_size": min_size,
            "min_sharpness": min_sharpness,
            "seed": seed,
        }
        (work / DESCRIPTION).write_text(json.dumps({"format_version": FORMAT_VERSION} | settings))
        made = [*(entry.file for entry in kept), *_RECORDS]
        for name in made:
            with outputs.writing(output / name) as partial:
                (work / name).replace(partial)
    for path in set(earlier) - {output / name for name in made}:
        outputs.remove_stale(path)
    return Counter(entry.status for entry in entries)


def _is_output(folder: Path, output: Path) -> bool:
    own = [output.resolve(), *(output.resolve() / side for side in _SIDES)]
    return folder.resolve() in own or (folder / DESCRIPTION).exists()


@contextmanager
def _scratch(output: Path) -> Iterator[Path]:
    is_new, work = not output.exists(), partial_in(output)
    work.mkdir(parents=True)
    try:
        yield work
    finally:
        shutil.rmtree(work)
        if is_new and not any(output.iterdir()):
            output.rmdir()


def _area(photo: Path) -> int:
    try:
        return math.prod(read_size(photo))
    except SrganError:
        return 0  # It is reported when its turn comes.


class _Cutter:
    def __init__(self, work: Path, size: int, min_size: int, min_sharpness: float) -> None:
        self.work, self.size, self.min_size, self.min_sharpness = (
            work,
            size,
            min_size,
            min_sharpness,
        )
        self.detector, self.duplicates = FaceDetector(), DuplicateFinder()

    def cut(self, source: Input) -> list[Entry]:
        name = source.name
        try:
            photo = read_rgb(source.path)
        except SrganError as error:
            log.warning("%s", error)
            return [Entry(name, "corrupt", str(error).removeprefix(f"{source.path}: "))]
        if original := self.duplicates.earlier_copy(name, photo):
            return [Entry(name, "duplicate", f"a copy of {original}")]
        entries = [
            self._one(photo, name, face, n) for n, face in enumerate(self.detector(photo), 1)
        ]
        return entries or [Entry(name, "no_face", "no face found")]

    def _one(self, photo: Image.Image, name: str, face: Face, number: int) -> Entry:
        if (native := native_side(face.landmarks)) < self.min_size:
            return Entry(name, "tiny", f"face {number} spans {native} px, under {self.min_size}")
        # Never enlarged: a model learns to be only as sharp as its targets.
        crop = aligned_crop(photo, face.landmarks, min(native, self.size))
        if (measured := sharpness(crop)) < self.min_sharpness:
            return Entry(
                name,
                "blurry",
                f"face {number} has sharpness {measured:.2f}, under {self.min_sharpness}",
            )
        stem = Path(name).with_suffix("").as_posix() + (f"_face{number}" if number > 1 else "")
        while (self.work / "train" / f"{stem}.png").exists():
            stem += "_"
        write_image(self.work / "train" / f"{stem}.png", from_pil(crop))
        return Entry(name, "train", file=f"train/{stem}.png")


def _split(
    kept: list[Entry], own_names: dict[str, str], work: Path, share: float, seed: int
) -> None:
    by_own_name = persons([own_names[entry.photo] for entry in kept])
    person_of = {entry.photo: by_own_name[own_names[entry.photo]] for entry in kept}
    if len(set(person_of.values())) == 1:
        log.warning("The names give one person, so validation gets other photos of that person.")
        person_of = {photo: photo for photo in person_of}
    validation = held_out([person_of[entry.photo] for entry in kept], share, seed)
    if not validation:
        log.warning("No face is left for validation. Train with --force_yml datasets:val=null.")
    for entry in kept:
        entry.person = person_of[entry.photo]
        if entry.person in validation:
            moved = "val" + entry.file.removeprefix("train")
            (work / moved).parent.mkdir(parents=True, exist_ok=True)
            (work / entry.file).rename(work / moved)
            entry.status, entry.file = "val", moved


def _preview(kept: list[Entry], work: Path, seed: int) -> Image.Image:
    rng, rows = rng_for("contact sheet", seed), []
    for index in rng.permutation(len(kept))[:8]:
        target = read_rgb(work / kept[index].file).resize((256, 256), Image.Resampling.LANCZOS)
        inputs, _ = degrade(to_tensor(target).expand(4, -1, -1, -1), 2, Degradation(), rng)
        rows.append([target, *(Image.fromarray(to_array(small[None])) for small in inputs)])
    return contact_sheet(rows, ["target", *["degraded, x2"] * 4])
