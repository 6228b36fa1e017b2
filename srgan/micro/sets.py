"""Reads CASME II, SAMM, MMEW or a plain set: a sheet, checked against the frames on disk."""

import dataclasses
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from srgan.data.labels import canonical
from srgan.errors import SrganError, some_of
from srgan.media.inputs import kind_of, walk
from srgan.media.tables import SHEET_SUFFIXES, read_table, whole_number
from srgan.micro.clips import MIN_FRAMES, Clip, open_clip
from srgan.outputs import Outputs

_PUBLISHED, _PLAIN = ("subject", "filename", "estimatedemotion"), ("subject", "clip", "label")


class Remark(NamedTuple):
    clip: str
    left_out: bool  # Or else repaired.
    reason: str


def read_clips(
    root: Path, sheet: Path | None = None, outputs: Outputs | None = None
) -> tuple[list[Clip], list[Remark]]:
    """The usable clips, and a remark for every repair and every clip left out."""
    if not root.is_dir():
        raise SrganError(f"{root}: no such folder. Give the folder that holds the clips.")
    sheet, on_disk = sheet or _only_sheet(root, outputs), _clips_on_disk(root)
    if outputs:
        outputs.protect([sheet])
    clips: dict[Path, Clip] = {}
    remarks, named = [], set()
    for line, row in read_table(sheet, _PUBLISHED, _PLAIN):
        is_plain = not set(_PUBLISHED) <= row.keys()
        subject, file, label = (row[key] for key in (_PLAIN if is_plain else _PUBLISHED))
        name = file if is_plain else f"{subject}/{file}"
        repairs: list[str] = []
        try:
            if not (subject and file and label):
                raise SrganError(f"line {line} lacks its subject, name or label.")
            named.add(path := _locate(root, on_disk, _subject(subject), file))
            if path in clips:
                raise SrganError(f"line {line} lists it again.")
            clip = _checked(open_clip(path, name), row, is_plain, repairs)
        except SrganError as error:
            remarks.append(Remark(name, True, str(error)))
        else:
            clips[path] = dataclasses.replace(
                clip, subject=_subject(subject), label=canonical(label)
            )
            remarks += [Remark(name, False, repair) for repair in repairs]
    for path in sorted({path for paths in on_disk.values() for path in paths} - named):
        remarks.append(Remark(path.relative_to(root).as_posix(), True, "the sheet lacks it."))
    if not clips:
        reasons = some_of([f"{each.clip}: {each.reason}" for each in remarks], 2)
        raise SrganError(f"{sheet}: lists no usable clip in {root}. {reasons}")
    return list(clips.values()), remarks


def _only_sheet(root: Path, outputs: Outputs | None) -> Path:
    suffixes = (".csv", *SHEET_SUFFIXES)
    found = [each for each in root.glob("[!.~]*") if each.suffix.lower() in suffixes]
    found = [each for each in found if not (outputs and outputs.knows(each))]
    if len(found) != 1:
        raise SrganError(f"{root}: holds {len(found)} sheets, not one. Name it with --sheet.")
    return found[0]


def _clips_on_disk(root: Path) -> dict[str, list[Path]]:
    """Videos by stem and folders of images by name, in lower case."""
    found: dict[str, list[Path]] = defaultdict(list)
    for _, path in walk(root):
        if (kind := kind_of(path)) == "video":
            found[path.stem.casefold()].append(path)
        elif kind == "image" and path.parent not in found[path.parent.name.casefold()]:
            found[path.parent.name.casefold()].append(path.parent)
    return dict(found)


def _subject(name: str) -> str:
    """1, 01, sub01 and S01 are one person."""
    number = whole_number(re.sub(r"^(subject|sub|s)_?", "", name.casefold()))
    return name.casefold() if number is None else str(number)


def _locate(root: Path, on_disk: dict[str, list[Path]], subject: str, file: str) -> Path:
    given = root / file.replace("\\", "/")
    paths = on_disk.get((given.stem if kind_of(given) == "video" else given.name).casefold(), [])
    if given in paths:
        return given
    # CASME II gives clips of different subjects one name.
    own = [path for path in paths if _subject(path.parent.name) == subject]
    paths = own or [
        each for each in paths if not _subject(each.parent.name).isdecimal() or each.parent == root
    ]
    if len(paths) > 1:
        raise SrganError(f"it may be any of {some_of(paths, 3)}.")
    if not paths:
        raise SrganError("its frames are not on disk.")
    return paths[0]


def _checked(clip: Clip, row: dict[str, str], is_plain: bool, repairs: list[str]) -> Clip:
    """Cut to the sheet's onset and offset. A plain sheet counts frames from 0, not by number."""
    files = (
        dict(enumerate(clip.files.items()))
        if is_plain
        else {n: (n, f) for n, f in clip.files.items()}
    )
    first, last = min(files), max(files)
    marks = {}
    for key in ("onset", "apex", "offset"):
        if (number := whole_number(cell := row.get(f"{key}frame", ""))) is not None:
            marks[key] = number
        elif f"{key}frame" in row:
            repairs.append(f"its {key} is '{cell}', and is taken as unknown.")
    onset, offset = marks.get("onset", first), marks.get("offset", last)
    if onset != first and offset - onset == last - first:
        repairs.append(f"the sheet's frames {onset} to {offset} are {first} to {last} on disk.")
        files = {number + onset - first: file for number, file in files.items()}
    kept = [number for number in files if onset <= number <= offset]
    if len(kept) < MIN_FRAMES:
        raise SrganError(
            f"the sheet gives frames {onset} to {offset}, and the disk {first} to {last}."
        )
    if missing := offset - onset + 1 - len(kept):
        repairs.append(f"{missing} of its frames {onset} to {offset} are not on disk.")
    if (apex := marks.get("apex")) is not None and apex not in kept:
        repairs.append(f"its apex {apex} is not among its frames, and is taken as unknown.")
    position = kept.index(apex) if apex in kept else None
    return dataclasses.replace(clip, files=dict(files[number] for number in kept), apex=position)
