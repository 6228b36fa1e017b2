"""Two CPU ranks under torchrun, against one process."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import files_in, metrics
from PIL import Image

from srgan.weights.generators import fingerprint, load_generator

# Rank 1 is killed as it begins a given step, once the state before that step is on disk.
KILLED = """
import os, sys
from srgan.cli.main import run
from srgan.training.learner import Learner

def step(self, batches, schedule, step=Learner.step):
    if schedule.step == 6 and os.environ["RANK"] == "1":
        os.kill(os.getpid(), 9)
    return step(self, batches, schedule)

Learner.step = step
run(sys.argv[1:])
"""
# SOAP and Adam would blow rounding up to a whole step wherever a gradient is nearly zero.
EXACT = [
    "--force_yml",
    "train:precision=fp32",
    "train:optim_g={type: SGD, lr: 2e-3, momentum: 0.5}",
    "train:optim_d={type: SGD, lr: 1e-2}",
    "train:gan_opt={start: 0.25, critic_steps: 2, loss_weight: 40%, lr: 1e-3}",
    "network_d:type=FeatureCritic",
]


def torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2"]
    here = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*launcher, *here, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def learnt(folder):
    state = torch.load(folder / "training_states/8.state")["learner"]
    return state["generator"], state["critic"]


def test_two_ranks_match_one_and_a_killed_job_resumes(cli, recipe, vgg):
    runs, train = recipe.parent / "runs", ["train", "-opt", recipe, "--launcher", "pytorch"]
    size = "datasets:train:batch_size_per_gpu="
    assert cli(*train, *EXACT, "name=one", f"{size}4")[0] == 0
    assert cli(*train, *EXACT, "name=parts", f"{size}1", "train:accumulate=4")[0] == 0
    assert cli(*train, *EXACT, "name=smaller", f"{size}2")[0] == 0
    (script := recipe.with_name("killed.py")).write_text(KILLED)
    two = [*EXACT, f"{size}1", "train:accumulate=2"]
    assert torchrun(script, *train, *two).returncode != 0
    resumed = torchrun("-m", "srgan", *train, "--auto_resume", *two)
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stderr.count("Finished") == 1
    lines = metrics(runs / "tiny")
    assert {"step": 4, "resumed": True} in lines
    assert [line["step"] for line in lines if "gradient_penalty" in line] == [3, 4, 5, 6, 7, 8]
    assert lines[-1] == pytest.approx(metrics(runs / "one")[-1], abs=2e-3)
    for name in ("tiny", "parts"):
        torch.testing.assert_close(learnt(runs / name), learnt(runs / "one"), atol=2e-5, rtol=0)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(
            learnt(runs / "smaller"), learnt(runs / "one"), atol=1e-3, rtol=0
        )


def test_ranks_agree_on_a_time_budget(recipe):
    done = torchrun("-m", "srgan", "train", "-opt", recipe, "--force_yml", "train:max_minutes=0.05")
    assert done.returncode == 0, done.stderr
    assert "wasserstein" in metrics(recipe.parent / "runs/tiny")[-2]
    assert fingerprint(load_generator(recipe.parent / "runs/tiny"))


def test_ranks_split_a_folder(cli, faces, tmp_path):
    upscale = ["upscale", faces, "--model", "face-x2-fast", "-o"]
    done = torchrun("-m", "srgan", *upscale, tmp_path / "two")
    assert "Rank 0 of 2: 2 written" in done.stdout
    assert "Rank 1 of 2: 1 written" in done.stdout
    assert "3 already done" in cli(*upscale, tmp_path / "two")[1]
    cli(*upscale, tmp_path / "one")
    for name in files_in(tmp_path / "one"):
        one, two = (np.asarray(Image.open(tmp_path / each / name), int) for each in ("one", "two"))
        assert abs(one - two).max() <= 1
