"""From pictures in a folder for each class to FER2013's form, less those that a filter drops."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from srgan.classifiers.preprocessing import entropy
from srgan.data.screening import DuplicateFinder
from srgan.errors import SrganError
from srgan.fer import splits
from srgan.fer.crops import FaceCropper
from srgan.fer.examples import Example
from srgan.fer.fer2013 import SIDE
from srgan.fer.sets import read_set, read_sets
from srgan.fer.synth.realism import train_critic
from srgan.media.images import from_pil, write_image
from srgan.media.tables import Row
from srgan.outputs import Outputs
from srgan.process.progress import progress_bar
from srgan.studies.parts import Table
from srgan.studies.report import Report, ReportFiles

STATUSES = ("kept", "unreadable", "no_face", "low_entropy", "near_duplicate", "unrealistic")
MIN_ENTROPY = 5.0
_MOST_REAL = 4000

log = logging.getLogger(__name__)


def filter_faces(
    images: Sequence[Path],
    output: Path,
    outputs: Outputs,
    real: Path | None = None,
    drop: float = 0.1,
    min_entropy: float = MIN_ENTROPY,
    seed: int = 0,
) -> Table:
    """Write `faces/<class>/`, `filters.csv` and `report.html`, and return the counts by class.

    Given a `real` set, the least realistic share `drop` of each class goes too.
    """
    folder = output / "faces"
    if not 0 <= drop < 1:
        raise SrganError(f"A share of {drop} cannot be dropped. Give one from 0 to below 1.")
    for source in images:
        if folder.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(
            folder.resolve()
        ):
            raise SrganError(
                f"{folder}: would be taken for input. Choose an output outside {source}."
            )
    files, earlier = claim_filter_files(output, outputs)
    real_faces = _real_faces(real) if real else None
    rows, faces = _screened(read_sets(images, None, False), min_entropy)
    if faces and real_faces is not None:
        _drop_unrealistic(rows, faces, real_faces, drop, seed)
    kept = {index: face for index, face in faces.items() if rows[index]["status"] == "kept"}
    for index in kept:
        rows[index]["face"] = f"faces/{rows[index]['label']}/{index:06}.png"
    for index, face in kept.items():
        write_image(output / rows[index]["face"], from_pil(face), outputs.writing)
    for path in set(earlier) - {output / rows[index]["face"] for index in kept}:
        outputs.remove_stale(path)
    counts = Counter((row["label"], row["status"]) for row in rows)
    realism = f"the {drop:.0%} of each class that a critic scores lowest against the real faces"
    table = Table(
        "Counts by class",
        f"A picture counts under the first filter to drop it. Low entropy: under {min_entropy}"
        f" bits. Unrealistic: {realism if real else 'not measured, for want of a real set'}.",
        ["class", *STATUSES],
        [
            [label, *(str(counts[label, status]) for status in STATUSES)]
            for label in sorted({row["label"] for row in rows})
        ],
    )
    answer = [f"{len(kept)} of {len(rows)} pictures are kept."]
    origin = f"From {', '.join(each.name for each in images)}."
    files.write(rows, Report("Synthetic faces", answer, origin, [], summary=[table]))
    return table


def claim_filter_files(output: Path, outputs: Outputs) -> tuple[ReportFiles, list[Path]]:
    """The report, and the faces that an earlier run wrote. Any other would pass for one of them."""
    earlier = [path for path in (output / "faces").rglob("[!.]*") if path.is_file()]
    outputs.claim(*earlier)
    return ReportFiles(output, outputs, "filters.csv"), earlier


def _fer_form(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels).convert("L").resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def _stacked(faces: list[Image.Image]) -> torch.Tensor:
    return torch.from_numpy(np.array(faces))[:, None]


def _real_faces(real: Path) -> torch.Tensor:
    """From the training split alone, so that no choice depends on a test face."""
    if not (train := splits.by_split(read_set(real)).get("train")):
        raise SrganError(f"{real}: has no training split for the critic. Give the whole set.")
    return _stacked([_fer_form(each.load()) for each in train[:: -(-len(train) // _MOST_REAL)]])


def _screened(
    examples: list[Example], min_entropy: float
) -> tuple[list[Row], dict[int, Image.Image]]:
    cropper, finder, rows, faces = FaceCropper(), DuplicateFinder(), [], {}
    with progress_bar("Filtering", len(examples)) as show:
        for index, example in enumerate(examples):
            show(advance=1)
            row: Row = {
                "file": example.name,
                "label": example.label,
                "status": "kept",
                "face": None,
            }
            rows.append(row)
            try:
                pixels = example.load()
            except SrganError as error:
                log.error("%s", error)
                row["status"] = "unreadable"
                continue
            if not (crops := cropper(pixels)):
                row["status"] = "no_face"
                continue
            face = _fer_form(crops[0].pixels)
            row["entropy"] = entropy(np.asarray(face))
            if row["entropy"] < min_entropy:
                row["status"] = "low_entropy"
            elif original := finder.earlier_copy(example.name, Image.fromarray(pixels)):
                row |= {"status": "near_duplicate", "duplicate_of": original}
            else:
                faces[index] = face
    return rows, faces


def _drop_unrealistic(
    rows: list[Row], faces: dict[int, Image.Image], real: torch.Tensor, drop: float, seed: int
) -> None:
    synthetic = _stacked(list(faces.values()))
    for index, score in zip(
        faces, train_critic(real, synthetic, seed)(synthetic).tolist(), strict=True
    ):
        rows[index]["realism"] = score
    for label in {row["label"] for row in rows}:
        own = [row for row in rows if row["label"] == label and "realism" in row]
        for row in sorted(own, key=lambda row: row["realism"])[: int(drop * len(own))]:
            row["status"] = "unrealistic"
