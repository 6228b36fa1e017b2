"""Run BasicSR's own trainer with its stock SwinIR settings, keeping the weights at set times.

`time_to_quality.py` starts this in a process of its own.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import torch
import yaml

from srgan.basicsr.compat import import_basicsr

SWINIR_LIGHT = {
    "type": "SwinIR",
    "upscale": 2,
    "in_chans": 3,
    "img_size": 48,
    "window_size": 8,
    "img_range": 1.0,
    "depths": [6] * 4,
    "embed_dim": 60,
    "num_heads": [6] * 4,
    "mlp_ratio": 2,
    "upsampler": "pixelshuffledirect",
    "resi_connection": "1conv",
}
STOCK_RATE, BATCH, GT_SIZE = 2e-4, 4, 96


def stock_options(gt: Path, lq: Path, rate: float = STOCK_RATE) -> dict:
    return {
        "name": "peer",
        "model_type": "SwinIRModel",
        "scale": 2,
        "num_gpu": int(torch.cuda.is_available()),
        "manual_seed": 0,
        "datasets": {
            "train": {
                "name": "faces",
                "type": "PairedImageDataset",
                "dataroot_gt": str(gt),
                "dataroot_lq": str(lq),
                "io_backend": {"type": "disk"},
                "gt_size": GT_SIZE,
                "use_hflip": True,
                "use_rot": True,
                "num_worker_per_gpu": 1,
                "batch_size_per_gpu": BATCH,
            }
        },
        "network_g": dict(SWINIR_LIGHT),
        "path": {},
        "train": {
            "ema_decay": 0.999,
            "optim_g": {"type": "Adam", "lr": rate, "weight_decay": 0, "betas": [0.9, 0.99]},
            "scheduler": {
                "type": "MultiStepLR",
                "milestones": [250_000, 400_000, 450_000, 475_000],
                "gamma": 0.5,
            },
            "total_iter": 500_000,
            "warmup_iter": -1,
            "pixel_opt": {"type": "L1Loss", "loss_weight": 1.0, "reduction": "mean"},
        },
        "logger": {"print_freq": 100, "save_checkpoint_freq": 500_000, "use_tb_logger": False},
    }


def train(gt: Path, lq: Path, folder: Path, rate: float, marks: list[float]) -> None:
    """Write `<mark>.pth` after each of `marks` minutes of steps, then `steps.json`."""
    folder.mkdir(parents=True, exist_ok=True)
    options = folder / "options.yml"
    options.write_text(yaml.safe_dump(stock_options(gt, lq, rate)))
    model_class = import_basicsr("basicsr.models.sr_model").SRModel
    optimise, pending, steps, start = model_class.optimize_parameters, sorted(marks), {}, 0.0

    def optimise_and_watch_clock(model, step: int) -> None:
        nonlocal start
        start = start or time.monotonic()
        optimise(model, step)
        if time.monotonic() - start >= pending[0] * 60:
            mark = f"{pending.pop(0):g}"
            steps[mark] = step
            both = {"params": model.net_g.state_dict(), "params_ema": model.net_g_ema.state_dict()}
            torch.save(both, folder / f"{mark}.pth")
        if not pending:
            (folder / "steps.json").write_text(json.dumps(steps))
            raise SystemExit

    model_class.optimize_parameters = optimise_and_watch_clock
    sys.argv = ["train", "-opt", str(options)]
    import_basicsr("basicsr.train").train_pipeline(str(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("gt", "lq", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rate", type=float, default=STOCK_RATE)
    parser.add_argument("--marks", type=float, nargs="+", default=[20])
    train(**vars(parser.parse_args()))
