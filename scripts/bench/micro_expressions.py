"""Micro-expression figures, on clips made by warping a folder of aligned faces."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.feature import local_binary_pattern
from timing import interleaved
from warped_clips import ACTIONS, warped_clip

from srgan.cli.main import main
from srgan.media.images import read_rgb
from srgan.media.inputs import find_inputs
from srgan.media.tables import write_table
from srgan.micro.lbp_top import BLOCKS, CODES, FRAMES, lbp_top
from srgan.micro.steadying import SIZE


def reference_lbp_top(volume: np.ndarray) -> np.ndarray:
    """The plain way: scikit-image on every slice of each plane, then a histogram for each block."""
    histograms = []
    for axis in range(3):
        slices = [local_binary_pattern(each, 4, 1) for each in np.moveaxis(volume, axis, 0)]
        codes = np.stack(slices, axis)[1:-1, 1:-1, 1:-1].astype(int)
        rows, columns = (np.arange(size) * BLOCKS // size for size in codes.shape[1:])
        for row, column in np.ndindex(BLOCKS, BLOCKS):
            block = codes[:, rows == row][:, :, columns == column]
            histograms.append(np.bincount(block.ravel(), minlength=CODES) / block.size)
    return np.reshape(histograms, (3, BLOCKS**2, CODES))


def write_set(root: Path, faces: list[np.ndarray], length: int = 60, shuffle: bool = False) -> None:
    """A clip of each action for each face, in the plain layout."""
    rng, rows = np.random.default_rng(0), []
    for subject, face in enumerate(faces):
        for action in ACTIONS:
            clip, name = warped_clip(face, action, rng, length), f"{subject}_{action}"
            (root / name).mkdir(parents=True)
            for number, frame in enumerate(clip.frames):
                Image.fromarray(frame).save(root / name / f"{number}.bmp")
            rows.append(
                {"clip": name, "subject": subject, "label": action, "apex_frame": clip.apex}
            )
    if shuffle:
        labels = rng.permutation([row["label"] for row in rows])
        rows = [row | {"label": str(label)} for row, label in zip(rows, labels, strict=True)]
    write_table(root / "clips.csv", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="a folder of aligned faces of 256 px")
    parser.add_argument("--subjects", type=int, default=32)
    parser.add_argument("--shuffle", action="store_true", help="give the clips random labels")
    arguments, for_evaluate = parser.parse_known_args()
    paths = [each.path for each in find_inputs([arguments.faces], ["image"])]
    chosen = paths[:: max(1, len(paths) // arguments.subjects)][: arguments.subjects]
    faces = [np.asarray(read_rgb(path)) for path in chosen]
    for length in (FRAMES, 60):
        clip = warped_clip(faces[0], "smile", np.random.default_rng(0), length)
        volume = np.stack(clip.frames)[:, 70 : 70 + SIZE[1], 72 : 72 + SIZE[0], 1].copy()
        rivals = {
            "ours": lambda v=volume: lbp_top(v),
            "plain": lambda v=volume: reference_lbp_top(v),
        }
        ours, plain = interleaved(rivals, 1).values()
        print(f"LBP-TOP, {length} frames: {1e3 * ours:.1f} ms, {plain / ours:.1f}x scikit-image")
    with tempfile.TemporaryDirectory() as scratch:
        write_set(Path(scratch, "set"), faces, shuffle=arguments.shuffle)
        main(["micro", "evaluate", f"{scratch}/set", "-o", "results/micro", *for_evaluate])
