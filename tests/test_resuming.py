import shutil
import signal
import subprocess
import sys

import pytest
import torch
from helpers import ROOT, metrics

from srgan.runs.run_folder import RunFolder
from srgan.weights.generators import fingerprint, load_generator

# Trains in a process that sends itself a signal halfway through writing the state of a given step.
SIGNALLED = """
import multiprocessing, os, pathlib, sys
from srgan.cli.main import run

def replace_after_signal(path, target, replace=pathlib.Path.replace):
    if target.name == "{step}.state" and not sent:
        sent.append(True)
        if {number} == 9:
            os.truncate(path, 1000)
        os.killpg(0, {number})
    return replace(path, target)

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    sent, pathlib.Path.replace = [], replace_after_signal
    run(sys.argv[1:])
"""
LONGER = [
    "--force_yml",
    "train:total_iter=24",
    "train:gan_opt:critic_steps=2",
    "train:gan_opt={start: 0.25, loss_weight: 30%, lr: 1e-3}",
]


def train_until_signal(recipe, number, step, *overrides):
    script = recipe.with_name("signalled.py")
    script.write_text(SIGNALLED.format(number=int(number), step=step))
    command = [sys.executable, script, "train", "-opt", recipe, *LONGER, *overrides]
    return subprocess.run(
        command, cwd=recipe.parent, start_new_session=True, capture_output=True, text=True
    )


def assert_same_end_as_an_unbroken_run(cli, recipe):
    assert cli("train", "-opt", recipe, *LONGER, "name=unbroken")[0] == 0
    runs = [recipe.parent / "runs" / name for name in ("tiny", "unbroken")]
    assert len({fingerprint(load_generator(run)) for run in runs}) == 1
    resumed, unbroken = (torch.load(run / "training_states/24.state")["learner"] for run in runs)
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("step", "last_saved"), [(6, 4), (16, 12)], ids=["pixel phase", "adversarial phase"]
)
def test_a_kill_during_a_save_resumes_elsewhere_to_the_same_bits(
    cli, recipe, faces, step, last_saved
):
    shutil.copytree(faces, recipe.parent / "near")
    relative = "datasets:train:dataroot_gt=near"
    assert train_until_signal(recipe, signal.SIGKILL, step, relative).returncode == -signal.SIGKILL
    assert cli("train", "-opt", recipe, "--auto_resume", *LONGER, relative)[0] == 0
    folder = recipe.parent / "runs/tiny"
    assert {"step": last_saved, "resumed": True} in metrics(folder)
    assert [line["step"] for line in metrics(folder) if "loss" in line] == list(range(1, 25))
    assert not list(folder.rglob(".partial*"))
    assert_same_end_as_an_unbroken_run(cli, recipe)


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGINT, 0), (signal.SIGTERM, 1)])
def test_a_signal_saves_first_also_with_spawned_workers(cli, recipe, number, workers):
    stopped = train_until_signal(recipe, number, 12, f"datasets:train:num_worker_per_gpu={workers}")
    assert stopped.returncode == 128 + number
    assert "saved at step 12" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert cli("train", "-opt", recipe, "--auto_resume", *LONGER)[0] == 0
    assert_same_end_as_an_unbroken_run(cli, recipe)


def test_edits_are_applied_or_refused_aloud(cli, recipe):
    resume = ["train", "-opt", recipe, "--auto_resume", "--force_yml", "train:total_iter=100"]
    cli("train", "-opt", recipe)
    status, said = cli(*resume, "network_g:embed_dim=32")
    assert status == 1
    assert "cannot change network_g:embed_dim from 16 to 32" in said
    status, said = cli(*resume, "train:optim_g:lr=1e-5", "train:warmup_iter=0")
    assert "train:optim_g:lr from 0.003 to 1e-05" in said
    assert (
        next(line["lr"] for line in metrics(recipe.parent / "runs/tiny") if line["step"] == 9)
        == 1e-5
    )


def test_a_damaged_state_gives_way_to_the_one_before(cli, recipe):
    cli("train", "-opt", recipe)
    folder = recipe.parent / "runs/tiny"
    finished = fingerprint(load_generator(folder))
    (folder / "training_states/8.state").write_bytes(b"PK")
    status, said = cli("train", "-opt", recipe, "--auto_resume")
    assert (status, fingerprint(load_generator(folder))) == (0, finished)
    assert "8.state is damaged" in said


def test_a_run_in_progress_is_left_alone(cli, recipe):
    with RunFolder(recipe.parent / "runs/tiny").locked():
        status, said = cli("train", "-opt", recipe)
    assert status == 1
    assert "another process" in said


@pytest.mark.parametrize(
    "released", sorted((ROOT / "tests/released").glob("v*")), ids=lambda path: path.name
)
@pytest.mark.curves
def test_what_a_release_wrote_still_opens_and_resumes(cli, recipe, released):
    folder = shutil.copytree(released, recipe.parent / "runs/tiny")
    assert load_generator(folder).spec.embed_dim == 16
    assert cli("train", "-opt", recipe, "--auto_resume")[0] == 0
    assert {"step": 4, "resumed": True} in metrics(folder)
    assert metrics(folder)[-1]["psnr_y"] > 20
