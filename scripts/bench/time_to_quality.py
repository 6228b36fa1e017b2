"""What PSNR do BasicSR's trainer and ours reach in what time, on one network, batch and data set?

PAIRS holds train, val and test, each with gt and lq folders at x2. BasicSR's rate is tuned on val,
and every figure is on test. Finished runs are kept, so the benchmark resumes.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import torch
from basicsr_trainer import BATCH, GT_SIZE, STOCK_RATE

from srgan import Upscaler
from srgan.data.pairs import find_samples, fixed_pair
from srgan.degradation.conditions import CONDITIONS
from srgan.metrics.fidelity import score
from srgan.nets import Network
from srgan.nets.swinir import SwinIRSpec
from srgan.weights.checkpoints import read_notes, without_derived
from srgan.weights.generators import load_generator

RATES_TRIED = (5e-4, 1e-3, 2e-3)


def psnr(net: Network, pairs: Path, every: int = 1) -> float:
    upscaler, samples = Upscaler(net), find_samples(pairs / "gt", pairs / "lq", 2, 16)[::every]
    images = (fixed_pair(sample, 2, CONDITIONS["clean"]) for sample in samples)
    return fmean(score(upscaler(small), target, 2)["psnr_y"] for small, target in images)


def basicsr(
    pairs: Path, work: Path, rate: float, marks: list[float]
) -> dict[str, tuple[int, Network]]:
    """At each mark, its steps and the better on val of its live and its averaged weights."""
    folder, train = work / f"basicsr_{rate:g}_{marks[-1]:g}", pairs / "train"
    if not (folder / "steps.json").exists():
        script = Path(__file__).with_name("basicsr_trainer.py")
        arguments = [train / "gt", train / "lq", folder, "--rate", rate, "--marks", *marks]
        subprocess.run([sys.executable, script, *map(str, arguments)], check=True)
    reached = {}
    for mark, steps in json.loads((folder / "steps.json").read_text()).items():
        nets = []
        for state in torch.load(folder / f"{mark}.pth", map_location="cpu").values():
            nets.append(SwinIRSpec().build())
            nets[-1].load_state_dict(without_derived(state))
        reached[mark] = steps, max(nets, key=lambda net: psnr(net, pairs / "val", every=6))
    return reached


def ours(pairs: Path, work: Path, minutes: float, precision: str) -> tuple[int, Network]:
    """BasicSR's clock starts at its first step. Ours includes loading and saving."""
    name = f"srgan_{precision}_{minutes:g}"
    changes = [
        f"name={name}",
        f"path:experiments_root={work}",
        f"datasets:train:dataroot_gt={pairs}/train/gt",
        f"datasets:train:dataroot_lq={pairs}/train/lq",
        f"datasets:train:gt_size={GT_SIZE}",
        f"datasets:train:batch_size_per_gpu={BATCH}",
        "datasets:val=null",
        f"train:max_minutes={minutes}",
        f"train:precision={precision}",
        "train:perceptual_opt=null",
        "train:gan_opt=null",
    ]
    subprocess.run(
        [
            sys.executable,
            "-m",
            "srgan",
            "train",
            "-opt",
            "x2",
            "--auto_resume",
            "--force_yml",
            *changes,
        ],
        check=True,
    )
    model = work / name / "models" / "net_g_latest.safetensors"
    return int(read_notes(model)["step"]), load_generator(model)


def main(pairs: Path, work: Path, minutes: float) -> None:
    tenth = minutes / 10
    results = {
        f"srgan, precision {kind}, {tenth:g} min": ours(pairs, work, tenth, kind)
        for kind in ("auto", "fp32")
    }
    trials = {rate: basicsr(pairs, work, rate, [tenth])[f"{tenth:g}"][1] for rate in RATES_TRIED}
    tuned = max(trials, key=lambda rate: psnr(trials[rate], pairs / "val", every=6))
    for rate in (STOCK_RATE, tuned):
        for mark, result in basicsr(pairs, work, rate, [tenth, minutes]).items():
            results[f"BasicSR, rate {rate:g}, {mark} min"] = result
    for label, (steps, net) in results.items():
        print(f"{label}: {steps} steps, {psnr(net, pairs / 'test'):.2f} dB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--work", type=Path, default=Path("experiments/time_to_quality"))
    parser.add_argument("--minutes", type=float, default=20)
    main(**vars(parser.parse_args()))
