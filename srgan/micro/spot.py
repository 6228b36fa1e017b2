"""`srgan micro spot`: each clip's apex in a table, and its regions' motion in a plot."""

import logging
from collections.abc import Sequence
from pathlib import Path

from srgan.errors import SrganError
from srgan.faces.detection import FaceDetector
from srgan.media.tables import Row, check_table_name, write_table
from srgan.micro.clips import find_clips, open_clip
from srgan.micro.rhoof import Motion, spot_apex
from srgan.micro.steadying import FaceClip, treatments
from srgan.outputs import Outputs
from srgan.upscaling.upscaler import Upscaler

log = logging.getLogger(__name__)


def spot(
    sources: Sequence[Path],
    output: Path,
    outputs: Outputs,
    upscaler: Upscaler | None = None,
    compare: bool = False,
) -> list[Row]:
    """Write the table, and the plots beside it. With `compare`, a row for each treatment."""
    check_table_name(output)
    if compare and upscaler is None:
        raise SrganError("The comparison needs an upscaler. Give a --model.")
    clips, stem = find_clips(sources), output.with_name(f"{output.stem}_motion")
    plots = {
        name: stem / f"{name}.png" if len(clips) > 1 else Path(f"{stem}.png") for name in clips
    }
    if any(output.resolve().parent == path.resolve() for path in clips.values()):
        raise SrganError(
            f"{stem}.png: there it would be taken for a frame. Write outside the clip."
        )
    outputs.protect(clips.values())
    outputs.claim(output, *plots.values())
    detector, methods, rows = FaceDetector(), treatments(upscaler)[0 if compare else -1 :], []
    for name, path in clips.items():
        try:
            clip = open_clip(path, name)
            face = FaceClip(str(path), clip.frames(), detector)
        except SrganError as error:
            if len(clips) == 1:
                raise
            log.error("%s", error)
            rows.append({"clip": name, "apex_frame": None, "status": "unreadable"})
            continue
        motions = {method.key: spot_apex(face.steadied(method.run)) for method in methods}
        rows += [_row(name, len(clip.files), *each) for each in motions.items()]
        with outputs.writing(plots[name]) as partial:
            _draw(partial, motions)
    write_table(output, rows, outputs.writing)
    return rows


def _row(clip: str, frames: int, method: str, motion: Motion) -> Row:
    row: Row = {"clip": clip, "apex_frame": motion.apex, "frames": frames, "input": method}
    for region, distances in motion.by_region.items():
        row[f"{region}_percent_of_eye_distance"] = float(distances[motion.peak])
    return row | {"status": "no_motion" if motion.apex is None else "ok"}


def _draw(path: Path, motions: dict[str, Motion]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.6 + 2.6 * len(motions)), layout="constrained")
    panels = figure.subplots(len(motions), sharex=True, sharey=True, squeeze=False)[:, 0]
    for panel, (name, motion) in zip(panels, motions.items(), strict=True):
        for region, distances in motion.by_region.items():
            panel.plot(distances, label=region.replace("_", " "))
        if motion.apex is not None:
            panel.axvline(motion.apex, color="black", linestyle="--")
        found = "no motion beyond noise" if motion.apex is None else f"apex at frame {motion.apex}"
        panel.set(title=f"{name}: {found}", ylabel="motion, % of eye distance")
    panels[0].legend()
    panels[-1].set_xlabel("frame")
    figure.savefig(path)
