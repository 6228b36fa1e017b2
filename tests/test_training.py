import shutil

import pytest
import torch
from helpers import ROOT, files_in, metrics
from PIL import Image

from srgan import SrganError, Upscaler
from srgan.cli.demo import run_demo
from srgan.runs import forecast, schedule
from srgan.training.learner import Learner
from srgan.training.losses.pixel import PixelDistance
from srgan.training.options import load_options
from srgan.training.trainer import train
from srgan.weights.checkpoints import read_notes
from srgan.weights.generators import fingerprint, load_generator


def run(recipe, *overrides, resume=False):
    return train(load_options(recipe, overrides), resume).parents[1]


@pytest.mark.curves
def test_a_run_has_both_phases_and_writes_its_folder(recipe, vgg, resnet):
    folder = run(recipe, "val:lpips=true", "logger:use_tb_logger=true", "train:perceptual_opt={}")
    lines = metrics(folder)
    assert [line["step"] for line in lines if "wasserstein" in line] == [5, 6, 7, 8]
    assert {"gradient_penalty", "gradient_norm", "perceptual"} <= lines[-2].keys()
    assert [line["step"] for line in lines if "psnr_y" in line] == [0, 4, 8]
    assert {"psnr_rgb", "ssim_y", "lpips", "texture", "colour_drift", "bicubic_psnr_y"} <= lines[
        -1
    ].keys()
    wanted = {"loss.png", "psnr.png", "options.yml", "visualization/8.png"}
    wanted |= {
        f"models/net_g_{kind}.safetensors" for kind in ("latest", "best_psnr_y", "best_lpips")
    }
    assert wanted <= set(files_in(folder))
    assert list(folder.glob("tb_logger/events*"))
    best = float(read_notes(folder / "models/net_g_best_psnr_y.safetensors")["psnr_y"])
    assert best == max(line["psnr_y"] for line in lines if "psnr_y" in line)
    assert load_options(folder / "options.yml").train.total_iter == 8


def test_training_learns_and_the_critic_does_not_undo_it(recipe):
    lines = metrics(run(recipe, "train:total_iter=200", "val:val_freq=100"))
    start, pixel_phase, end = (line["psnr_y"] for line in lines if "psnr_y" in line)
    assert pixel_phase > start + 0.5
    assert end > pixel_phase - 0.1


@pytest.mark.parametrize(
    "path",
    sorted((ROOT / "options").glob("[!ft]*.yml")) + sorted((ROOT / "options").glob("face*.yml")),
    ids=lambda path: path.stem,
)
def test_every_recipe_takes_a_few_steps(path, tmp_path, face, vgg):
    face.save(tmp_path / "a.png")
    options = load_options(path)
    folder = run(
        path,
        f"datasets:train:dataroot_gt={tmp_path}",
        f"datasets:train:gt_size={16 * options.scale}",
        "datasets:train:batch_size_per_gpu=1",
        "datasets:val=null",
        f"path:experiments_root={tmp_path / 'runs'}",
        "train:total_iter=2",
    )
    last = metrics(folder)[-1]
    assert (last["step"], last["skipped"]) == (2, 0)
    assert ("wasserstein" in last) == bool(options.train.gan_opt)
    assert Upscaler.load(folder).scale == options.scale


def test_a_recipe_without_its_data_says_how_to_get_some(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, said = cli("train", "-opt", "x2")
    assert status == 1
    assert "datasets/faces/train" in said
    assert "srgan prepare" in said
    assert not (tmp_path / "experiments/x2").exists()


def test_the_demo_says_where_its_picture_is(tmp_path, monkeypatch, capsys, vgg):
    monkeypatch.chdir(tmp_path)
    assert run_demo(["train:total_iter=3", "val:lpips=false"]) == 0
    assert Image.open(capsys.readouterr().out.split()[-1]).width > 1000


def test_debug_is_short_and_has_a_folder_of_its_own(cli, recipe):
    assert cli("train", "-opt", recipe, "--debug")[0] == 0
    assert metrics(recipe.parent / "runs/debug_tiny")[-1]["step"] == 16


def test_the_critic_takes_its_steps(recipe):
    state = torch.load(run(recipe, "train:gan_opt:critic_steps=3") / "training_states/8.state")
    assert state["learner"]["optimizers"]["critic"][0]["step"] == 4 * 3


def test_the_critic_changes_the_generator(recipe):
    with_critic, without = (
        fingerprint(load_generator(run(recipe, f"train:gan_opt:loss_weight={weight}")))
        for weight in (1, 0)
    )
    assert with_critic != without


def poison(monkeypatch, is_bad):
    honest, calls = PixelDistance.between, []

    def loss(*arguments):
        calls.append(None)
        return honest(*arguments) * (float("nan") if is_bad(len(calls)) else 1)

    monkeypatch.setattr(PixelDistance, "between", loss)


def test_one_nan_batch_is_skipped_and_counted(recipe, monkeypatch):
    poison(monkeypatch, lambda step: step == 6)
    lines = metrics(run(recipe))
    assert lines[-2]["skipped"] == 1
    assert lines[-1]["psnr_y"] > 20


@pytest.mark.parametrize(("steps", "last_good"), [(100, "4"), (8, "4")])
def test_a_run_of_nan_batches_stops_at_the_last_good_checkpoint(
    recipe, monkeypatch, steps, last_good
):
    poison(monkeypatch, lambda step: step > 5)
    with pytest.raises(SrganError, match="not finite"):
        run(recipe, f"train:total_iter={steps}")
    assert (
        read_notes(recipe.parent / "runs/tiny/models/net_g_latest.safetensors")["step"] == last_good
    )


def test_a_used_name_never_overwrites_the_earlier_run(recipe):
    first = fingerprint(load_generator(run(recipe)))
    run(recipe, "manual_seed=1")
    (archive,) = (recipe.parent / "runs").glob("tiny_archived_*")
    assert fingerprint(load_generator(archive)) == first


def test_a_large_validation_image_is_tiled(recipe, tmp_path, face, monkeypatch):
    (tmp_path / "val").mkdir()
    face.resize((2000, 800)).save(tmp_path / "val/large.jpg")
    widths, call = [], Upscaler.__init__

    def watched(self, net, **settings):
        hook = net.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].shape[3]))
        call(self, net, **settings)
        self.hook = hook

    monkeypatch.setattr(Upscaler, "__init__", watched)
    lines = metrics(run(recipe, f"datasets:val:dataroot_gt={tmp_path / 'val'}"))
    assert lines[0]["psnr_y"] > 20
    assert max(widths) < 1000


def test_an_image_that_breaks_during_training_is_named(recipe, faces, tmp_path):
    broken = shutil.copytree(faces, tmp_path / "broken") / "b.png"
    broken.write_bytes(broken.read_bytes()[:300])
    with pytest.raises(SrganError, match=r"b\.png: cannot be read"):
        run(recipe, f"datasets:train:dataroot_gt={broken.parent}")


def test_a_time_budget_holds_both_phases_and_survives_a_resume(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(schedule.time, "monotonic", lambda: now[0])
    options = load_options("x2", ["train:max_minutes=10", "train:gan_opt:start=0.8"]).train
    first = schedule.Schedule(options)
    first.start_stepping(reserved_seconds=100)
    now[0] = 250
    first.advance(1000)
    assert (first.progress, first.has_reached(options.gan_opt.start)) == (0.5, False)
    state, now[0] = first.state_dict(), 10_000
    second = schedule.Schedule(options)
    second.load_state_dict(state)
    now[0] += 245
    second.advance()
    assert second.ramp(options.gan_opt.start, options.gan_opt.ramp) == 1
    now[0] += 5
    second.advance()
    assert (second.progress, second.learning_rate(1)) == (1, 0)


def test_a_model_of_another_scale_and_depth_is_a_good_start(recipe):
    start = ["path:pretrain_network_g=face-x2", "scale=4", "train:total_iter=1"]
    start += [
        "network_g:embed_dim=64",
        "network_g:depths=[2,4,4,4]",
        "network_g:num_heads=[2,2,2,2]",
    ]
    with pytest.raises(SrganError, match="upscale is 2 there and 4 here"):
        run(recipe, *start)
    before_training = metrics(run(recipe, *start, "path:strict_load_g=false"))[0]
    assert before_training["psnr_y"] > before_training["bicubic_psnr_y"]


@pytest.mark.parametrize(("steps", "advised"), [(10**9, True), (200, False)])
def test_a_run_says_early_how_long_it_will_take(cli, recipe, monkeypatch, steps, advised):
    step = Learner.step

    def three_steps(self, batches, plan):
        if plan.step == 3:
            raise KeyboardInterrupt
        return step(self, batches, plan)

    monkeypatch.setattr(Learner, "step", three_steps)
    monkeypatch.setattr(forecast, "AFTER_SECONDS", 0)
    said = cli("train", "-opt", recipe, "--force_yml", f"train:total_iter={steps}")[1]
    assert (said.count("the run will take about"), "x2_cpu.yml" in said) == (1, advised)
