"""Measures every clip of a set under each treatment."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from srgan.degradation.pipeline import degrade
from srgan.degradation.conditions import CONDITIONS
from srgan.data.seeding import rng_for
from srgan.errors import SrganError
from srgan.evaluation.comparison import Row
from srgan.faces.detection import FaceDetector
from srgan.media.tensors import to_array, to_tensor
from srgan.micro.clips import Clip
from srgan.micro.lbp_top import lbp_top, resampled
from srgan.micro.recognition import leave_one_subject_out
from srgan.micro.rhoof import spot_apex, stray_motion
from srgan.micro.sets import Remark
from srgan.micro.steadying import FaceClip, treatments
from srgan.progress import progress_bar
from srgan.upscaling.upscaler import Upscaler

STILL_SUBJECTS, STILL_FRAMES, STILL_CONDITION = 12, 16, "noisy"


@dataclass
class Results:
    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))  # By treatment.
    stray_motion: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    remarks: list[Remark] = field(default_factory=list)


def run_trials(clips: Sequence[Clip], upscaler: Upscaler | None, condition: str | None) -> Results:
    """With a `condition`, the crops are first reduced and degraded."""
    detector, methods, results = FaceDetector(), treatments(upscaler), Results()
    scale, features = upscaler.scale if upscaler else 2, defaultdict(list)
    stilled: set[str | None] = set()
    with progress_bar("Measuring", len(clips)) as show:
        for number, clip in enumerate(clips):
            show(advance=1)
            try:
                face = FaceClip(clip.name, clip.frames(), detector)
            except SrganError as error:
                results.remarks.append(Remark(clip.name, True, str(error)))
                continue
            crops = _degraded(face.crops, scale, condition, number) if condition else None
            for name, treat in methods.items():
                frames = face.steadied(treat, crops)
                features[name].append(lbp_top(resampled(frames)).ravel())
                results.rows[name].append(_row(clip, name, spot_apex(frames).apex))
            if clip.subject not in stilled and len(stilled) < STILL_SUBJECTS:
                stilled.add(clip.subject)
                repeated = face.crops[:1] * STILL_FRAMES
                still = _degraded(repeated, scale, condition or STILL_CONDITION, number)
                for name, treat in methods.items():
                    results.stray_motion[name].append(stray_motion(face.steadied(treat, still)))
    if not features:
        raise SrganError(f"No clip can be used. {results.remarks[0].reason}")
    for name, rows in results.rows.items():
        truth, subjects = ([row[key] for row in rows] for key in ("truth", "subject"))
        guesses = leave_one_subject_out(np.stack(features[name]), truth, subjects)
        for row, guess in zip(rows, guesses, strict=True):
            row |= {"label": guess, "correct": int(guess == row["truth"])}
    return results


def _degraded(crops: list[np.ndarray], scale: int, condition: str, seed: int) -> list[np.ndarray]:
    rng = rng_for("clip", seed)
    return [
        to_array(degrade(to_tensor(crop), scale, CONDITIONS[condition], rng)[0]) for crop in crops
    ]


def _row(clip: Clip, method: str, apex: int) -> Row:
    row: Row = {"clip": clip.name, "subject": clip.subject, "input": method, "truth": clip.label}
    row |= {"frames": len(clip.files), "apex_frame": apex}
    if clip.apex is not None:
        row |= {"true_apex_frame": clip.apex, "apex_error": abs(apex - clip.apex)}
        row["middle_error"] = abs(len(clip.files) // 2 - clip.apex)
    return row
