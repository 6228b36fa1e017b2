"""From a folder of photos to a training set of aligned faces."""

import json
import logging
import math
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from PIL import Image

from srgan.degradation.pipeline import degrade
from srgan.degradation.options import Degradation
from srgan.data.screening import MIN_SHARPNESS, DuplicateFinder, sharpness
from srgan.data.seeding import rng_for
from srgan.data.splitting import held_out, persons
from srgan.errors import SrganError
from srgan.faces.alignment import aligned_crop, native_side
from srgan.faces.detection import Face, FaceDetector
from srgan.files import PARTIAL_PREFIX
from srgan.media.folders import list_images
from srgan.media.images import from_pil, read_rgb, read_size, write_image
from srgan.media.sheets import contact_sheet
from srgan.media.tables import write_table
from srgan.media.tensors import to_array, to_tensor
from srgan.progress import progress_bar

FORMAT_VERSION = 1
DESCRIPTION = "dataset.json"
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
    photos: Path,
    output: Path,
    size: int = 512,
    min_size: int = 128,
    min_sharpness: float = MIN_SHARPNESS,
    val_share: float = 0.05,
    seed: int = 0,
) -> Counter[str]:
    """Write `train`, `val`, a manifest and a contact sheet, and count the manifest's statuses."""
    if not 32 <= min_size <= size or not 0 <= val_share < 1:
        raise SrganError("Choose 32 <= --min-size <= --size, and a --val-share from 0 to under 1.")
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise SrganError(
            f"{output}: is not empty, and nothing in it is replaced. Choose a new folder."
        )
    names = list_images(photos, lambda folder: (folder / DESCRIPTION).exists())
    names.sort(key=lambda name: -_area(photos / name))  # Of two copies, the larger is kept.
    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    # The set appears whole or not at all, so that nobody trains on half of one.
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=output.parent) as scratch:
        work = Path(scratch) / "faces"
        cutter, entries = _Cutter(work, size, min_size, min_sharpness), []
        with progress_bar("Preparing", len(names)) as show:
            for name in names:
                entries += cutter.cut(photos, name)
                show(advance=1)
        entries.sort(key=lambda entry: entry.photo)
        kept = [entry for entry in entries if entry.file]
        if not kept:
            counts = ", ".join(
                f"{n} {status}" for status, n in Counter(e.status for e in entries).items()
            )
            raise SrganError(
                f"{photos}: no usable face ({counts}). Lower --min-size or --min-sharpness."
            )
        _split(kept, work, min(val_share, _MOST_FOR_VALIDATION / len(kept)), seed)
        write_table(work / "manifest.csv", [asdict(entry) for entry in entries])
        write_image(work / "contact_sheet.png", from_pil(_preview(kept, work, seed)))
        settings = {
            "size": size,
            "min_size": min_size,
            "min_sharpness": min_sharpness,
            "seed": seed,
        }
        (work / DESCRIPTION).write_text(json.dumps({"format_version": FORMAT_VERSION} | settings))
        if output.exists():
            output.rmdir()
        work.rename(output)
    return Counter(entry.status for entry in entries)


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

    def cut(self, photos: Path, name: str) -> list[Entry]:
        try:
            photo = read_rgb(photos / name)
        except SrganError as error:
            log.warning("%s", error)
            return [Entry(name, "corrupt", str(error).removeprefix(f"{photos / name}: "))]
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


def _split(kept: list[Entry], work: Path, share: float, seed: int) -> None:
    person_of = persons([entry.photo for entry in kept])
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
