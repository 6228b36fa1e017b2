"""Reads a data set of expressions: FER2013, CK+, JAFFE, RaFD, or a folder for each class."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from srgan.data.labels import canonical
from srgan.errors import SrganError, some_of
from srgan.fer import fer2013
from srgan.fer.crops import FaceCropper
from srgan.fer.examples import Example
from srgan.media.images import read_rgb
from srgan.media.inputs import list_images
from srgan.process.progress import progress_bar

_SPLIT_FOLDERS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing", "publictest"), "test"),
    "privatetest": "private_test",
}
_CK = re.compile(r"(s\d{3})_\d{3}_\d{8}")
_CK_CODES = ("neutral", "angry", "contempt", "disgust", "fear", "happy", "sad", "surprise")
_CK_PEAK_FRAMES = 3
_JAFFE = re.compile(r"([a-z]{2})[.-](an|di|fe|ha|ne|sa|su)\d[.-]\d+")
_RAFD = re.compile(r"rafd\d{3}_(\d+)_[a-z]+_[a-z]+_([a-z]+)_[a-z]+")

log = logging.getLogger(__name__)


def is_table(path: Path) -> bool:
    return path.suffix.lower() == ".csv" and not path.is_dir()


def read_sets(paths: Sequence[Path], votes: Path | None, faces: bool) -> list[Example]:
    """Several as one. Their people are taken to be the same where their names are."""
    if len(paths) == 1:
        return read_set(paths[0], votes, faces)
    return [
        example._replace(name=f"{number}/{example.name}")
        for number, path in enumerate(paths, 1)
        for example in read_set(path, votes, faces)
    ]


def read_set(path: Path, votes: Path | None = None, faces: bool = False) -> list[Example]:
    """Labelled examples. With `faces`, the files are photos, and their largest face is cut out."""
    if is_table(path):
        examples = fer2013.read_csv(path)
        examples = fer2013.with_votes(examples, votes) if votes else examples
    elif votes:
        raise SrganError(f"{votes}: FER+ votes join fer2013.csv by row. Give that, not a folder.")
    else:
        examples = _read_folder(path)
    if unlabelled := [each.name for each in examples if each.label is None]:
        raise SrganError(
            f"{path}: no label for {some_of(unlabelled, 3)}. Put each image in its class's folder,"
            " or give a CSV a column `emotion`."
        )
    return _cropped(examples) if faces and not is_table(path) else examples


def _read_folder(root: Path) -> list[Example]:
    label_files: list[Path] = []

    def is_label_file(path: Path) -> bool:
        if found := path.name.startswith("S") and path.name.endswith("_emotion.txt"):
            label_files.append(path)
        return found

    names = list_images(root, skip=is_label_file)
    if label_files:
        return _ck_sequences(root, names, label_files)
    folders = [PurePosixPath(name).parts[:-1] for name in names]
    # An archive often unpacks into one more folder, which is neither a split nor a class.
    while len(tops := {each[:1] for each in folders}) == 1 and all(each[1:] for each in folders):
        if tops.pop()[0].casefold() in _SPLIT_FOLDERS:
            break
        folders = [each[1:] for each in folders]
    return [_example(root, name, list(own)) for name, own in zip(names, folders, strict=True)]


def _example(root: Path, name: str, folders: list[str]) -> Example:
    """The path is [split/]class/[person/]file, unless the file's own name says more."""
    split = _SPLIT_FOLDERS.get(folders[0].casefold()) if folders else None
    folders = folders[bool(split) :]
    label = canonical(folders[0]) if folders else None
    person = folders[1].casefold() if folders[1:] else None
    stem = PurePosixPath(name).stem.casefold()
    if found := _CK.match(stem):
        person = found[1]
    elif found := _JAFFE.fullmatch(stem):
        person, label = found[1], next(each for each in _CK_CODES if each[:2] == found[2])
    elif found := _RAFD.fullmatch(stem):
        person, label = found[1], canonical(found[2])
    return Example(name, partial(_load, root / name), label, split, person)


def _ck_sequences(root: Path, names: list[str], label_files: list[Path]) -> list[Example]:
    """CK+ as it is distributed: the last frames of each labelled sequence show its expression."""
    sequences = defaultdict(list)
    for name in names:
        if _CK.fullmatch(stem := PurePosixPath(name).stem.casefold()):
            sequences[stem[:8]].append(name)
    examples = []
    for file in label_files:
        try:
            label = dict(enumerate(_CK_CODES))[int(float(file.read_text()))]
        except (ValueError, KeyError):
            raise SrganError(f"{file}: holds no code from 0 to 7. Use a whole copy.") from None
        sequence = file.name[:8].casefold()
        if not sequences[sequence]:
            raise SrganError(f"{file}: its frames are not in {root}. Unpack both archives there.")
        examples += [
            Example(name, partial(_load, root / name), label, None, sequence[:4])
            for name in sequences[sequence][-_CK_PEAK_FRAMES:]
        ]
    return examples


def _load(path: Path) -> np.ndarray:
    return np.asarray(read_rgb(path))


def _cropped(examples: list[Example]) -> list[Example]:
    cropper, kept, faceless = FaceCropper(), [], []
    with progress_bar("Finding faces", len(examples)) as show:
        for example in examples:
            if crops := cropper(example.load()):
                kept.append(example._replace(load=crops[0].pixels.copy))
            else:
                faceless.append(example.name)
            show(advance=1)
    if not kept:
        raise SrganError("No face is found in any photo. If they are crops, leave out --faces.")
    if faceless:
        log.warning("Left out, with no face: %s.", some_of(faceless))
    return kept
