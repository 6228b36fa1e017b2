"""Measures every clip of a set under each treatment."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from srgan.data.seeding import rng_for
from srgan.degradation.pipeline import degrade_clip
from srgan.errors import SrganError
from srgan.faces.detection import FaceDetector
from srgan.media.tables import Row
from srgan.micro.clips import Clip
from srgan.micro.lbp_top import lbp_top, resampled
from srgan.micro.recognition import leave_one_subject_out
from srgan.micro.rhoof import spot_apex, stray_motion
from srgan.micro.sets import Remark
from srgan.micro.steadying import FaceClip
from srgan.process.progress import progress_bar
from srgan.studies.conditions import Condition
from srgan.studies.methods import Method

STILL_SUBJECTS, STILL_FRAMES, STILL_CONDITION = 12, 16, "noisy"


@dataclass
class Results:
    rows: list[Row] = field(default_factory=list)
    stills: list[Row] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)


def run_trials(
    clips: Sequence[Clip],
    methods: Sequence[Method],
    scale: int,
    condition: Condition,
    degrades: bool,
) -> Results:
    """The still clips are always reduced and degraded, and the set's own if `degrades`."""
    detector, results = FaceDetector(), Results()
    rows: dict[str, list[Row]] = defaultdict(list)
    features, stilled = defaultdict(list), set[str | None]()
    with progress_bar("Measuring", len(clips)) as show:
        for number, clip in enumerate(clips):
            show(advance=1)
            try:
                face = FaceClip(clip.name, clip.frames(), detector)
            except SrganError as error:
                results.remarks.append(Remark(clip.name, True, str(error)))
                continue
            crops = _degraded(face.crops, scale, condition, number) if degrades else None
            for method in methods:
                began = time.perf_counter()
                frames = face.steadied(method.run, crops)
                timing = {"ms": 1000 * (time.perf_counter() - began)}
                features[method.key].append(lbp_top(resampled(frames)).ravel())
                rows[method.key].append(_row(clip, method.key, spot_apex(frames).peak) | timing)
            if clip.subject not in stilled and len(stilled) < STILL_SUBJECTS:
                stilled.add(clip.subject)
                still = _degraded(face.crops[:1] * STILL_FRAMES, scale, condition, number)
                for method in methods:
                    motion = stray_motion(face.steadied(method.run, still))
                    results.stills.append(
                        {"method": method.key, "unit": clip.subject, "motion": motion}
                    )
    if not features:
        raise SrganError(f"No clip can be used. {results.remarks[0].reason}")
    for key, own in rows.items():
        truth, subjects = ([row[name] for row in own] for name in ("truth", "subject"))
        guesses = leave_one_subject_out(np.stack(features[key]), truth, subjects)
        for row, guess in zip(own, guesses, strict=True):
            results.rows.append(row | {"label": guess, "correct": int(guess == row["truth"])})
    return results


def _degraded(
    crops: list[np.ndarray], scale: int, condition: Condition, seed: int
) -> list[np.ndarray]:
    assert condition.damage
    return list(degrade_clip(np.stack(crops), scale, condition.damage, rng_for("clip", seed))[0])


def _row(clip: Clip, method: str, apex: int) -> Row:
    row: Row = {"clip": clip.name, "subject": clip.subject, "input": method, "truth": clip.label}
    row |= {"frames": len(clip.files), "apex_frame": apex}
    if clip.apex is not None:
        row |= {"true_apex_frame": clip.apex, "apex_error": abs(apex - clip.apex)}
        row["middle_error"] = abs(len(clip.files) // 2 - clip.apex)
    return row
