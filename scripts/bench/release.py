"""Whole commands beside those of an earlier commit, each with its own defaults."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from statistics import median

from other_commands import FER2013_TESTED
from timing import SRGAN, whole_process, write_faces
from video import looped

ROOT = Path(__file__).parents[2]
FINDING = """
import statistics, sys, time
from PIL import Image
from srgan.faces.detection import FaceDetector
detector, frame, times = FaceDetector(), Image.open(sys.argv[1]).convert("RGB"), []
for _ in range(100):
    began = time.perf_counter()
    assert detector(frame)
    times.append(time.perf_counter() - began)
print(statistics.median(times))
"""


def run(scratch: Path, clips: list[Path], commit: str) -> None:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(earlier := scratch / "earlier", filter="data")
    frame = write_faces(scratch / "frame", [(640, 480)], ".jpg") / "0.jpg"
    before, now = (
        float(subprocess.check_output([sys.executable, "-c", FINDING, frame], cwd=code))
        for code in (earlier, ROOT)
    )
    print(f"Finding faces at 640 x 480: {1e3 * now:.1f} ms against {1e3 * before:.1f}", end="")
    print(f" ({before / now:.2f}x)")
    for label, (*command, output) in _commands(scratch, clips).items():
        times: dict[Path, list[float]] = {earlier: [], ROOT: []}
        while len(times[ROOT]) < 3 and sum(times[earlier]) < 10:
            for code, own in times.items():
                shutil.rmtree(fresh := scratch / "fresh", ignore_errors=True)
                line = *SRGAN, *command, "-o", fresh / output
                own.append(whole_process(*line, cache=fresh / "cache", code=code).seconds)
        before, now = map(median, times.values())
        print(f"{label}: {now:.1f} s against {before:.1f} ({before / now:.2f}x)", flush=True)


def _commands(scratch: Path, clips: list[Path]) -> dict[str, tuple[object, ...]]:
    """Each ends in the name of its output."""
    crops = write_faces(scratch / "crops", [(48, 48)] * FER2013_TESTED)
    small = write_faces(scratch / "small", [(64, 64)] * 200)
    photos = write_faces(scratch / "photos", [(256, 256)] * 16)
    noisy = "--condition", "noisy"
    commands: dict[str, tuple[object, ...]] = {
        "upscale, one face": ("upscale", small / "0.png", "a.png"),
        "upscale, 200 faces of 64 px": ("upscale", small, "a"),
        "upscale --faces, one small photo": ("upscale", photos / "0.png", "--faces", "a.png"),
        "fer predict, 3,589 faces": ("fer", "predict", crops, "a.csv"),
        "fer predict --faces, 16 photos": ("fer", "predict", photos, "--faces", "a.csv"),
        "prepare, 16 photos": ("prepare", photos, "a"),
        "eyes track, 16 photos": ("eyes", "track", photos, "a.csv"),
        "eyes compare, 16 photos": ("eyes", "compare", photos, *noisy, "a"),
        "evaluate, 16 photos": ("evaluate", photos, *noisy, "a"),
        "export to ONNX": ("export", "face-x2", "a.onnx"),
    }
    for clip in clips[:1]:
        long = looped(clip, 1000, scratch)
        commands["eyes track, 1,000 frames"] = "eyes", "track", long, "a.csv"
        commands["upscale --faces, a short clip"] = "upscale", clip.resolve(), "--faces", "a.mkv"
        commands["micro spot, a short clip"] = "micro", "spot", clip.resolve(), "a.csv"
    return commands
