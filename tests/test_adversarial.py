"""The adversarial phase: its critic, its balance of losses, its schedule, and the sharpness."""

import numpy as np
import pytest
import torch
from helpers import damaged, metrics, people, psnr
from PIL import Image

from srgan import SrganError, Upscaler
from srgan.media.tensors import to_tensor
from srgan.metrics.texture import PatchSets, Texture
from srgan.training.balance import Balance
from srgan.training.options import load_options
from srgan.training.trainer import train
from srgan.training.vgg_passes import VggPasses
from srgan.weights.generators import bundled_names, fingerprint, load_generator


def run(recipe, *overrides):
    return train(load_options(recipe, overrides)).parents[1]


def texture_of(upscaler, faces):
    texture, sets = Texture(torch.device("cpu")), PatchSets()
    for face in faces:
        sets.add("ours", texture(to_tensor(upscaler(damaged(face, "webcam")))))
        sets.add("truth", texture(to_tensor(face)))
    return sets["ours"].distance(sets["truth"])


def test_the_recipes_critic_makes_faces_look_more_like_photos(tmp_path, vgg, resnet):
    """With no perceptual loss, so that any gain is the critic's."""
    faces = [face.resize((128, 128)) for face in people(8)]
    (tmp_path / "faces").mkdir()
    for number, face in enumerate(faces):
        face.save(tmp_path / f"faces/{number}.png")
    short = [
        f"datasets:train={{dataroot_gt: '{tmp_path}/faces', gt_size: 48, batch_size_per_gpu: 3}}",
        "datasets:val=null",
        f"path={{experiments_root: '{tmp_path}', pretrain_network_g: face-x2-fast}}",
        "train={total_iter: 260, warmup_iter: 5, perceptual_opt: null, pixel_opt: {type: L1Loss}}",
        "train:gan_opt={start: 0, loss_weight: 45%}",
        "logger:use_tb_logger=false",
    ]
    with_critic, without = (
        texture_of(Upscaler.load(run("x2", *short, *more)), faces)
        for more in ([], ["name=ablated", "train:gan_opt:loss_weight=0"])
    )
    assert with_critic < 0.9 * without


def test_shares_are_those_of_the_gradient_at_the_output():
    outputs, balance = torch.randn(4, 3, 8, 8, requires_grad=True), Balance()
    terms = {"a": outputs.square().mean(), "b": 1e4 * outputs.mean(), "c": outputs.sin().mean()}
    weights = {"a": 3.0, "b": "50%", "c": "30%"}
    assert balance.factors(weights) == {"a": 3, "b": 0, "c": 0}
    balance.update([balance.measure(terms, outputs)])
    factors = balance.factors(weights)
    sizes = [torch.autograd.grad(factors[k] * terms[k], outputs)[0].norm().item() for k in terms]
    assert factors["a"] == 3
    assert np.divide(sizes, sum(sizes)) == pytest.approx([0.2, 0.5, 0.3], abs=1e-5)


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("train:gan_opt:loss_weight=60%", "add up to"),
        ("train:gan_opt:loss_weight=140%", "under 100%"),
        ("train:gan_opt:loss_weight=-1", "greater than or equal to 0"),
        ("train:gan_opt:loss_weight=much", "valid number"),
        ("train:pixel_opt:loss_weight=0", "plain weight"),
    ],
)
def test_weights_that_cannot_hold_are_refused(override, complaint):
    with pytest.raises(SrganError, match=complaint):
        load_options("x2", [override])


@pytest.mark.curves
def test_the_phase_has_its_own_rate_and_its_shares_are_logged(recipe):
    phase = "train:gan_opt={loss_weight: 30%, ramp: 0, lr: 1e-4, hold: 0.5}"
    folder = run(recipe, phase, "train:warmup_iter=0", "train:scheduler:hold=0")
    steps = [line for line in metrics(folder) if "lr" in line]
    rates = [3e-3, 2.25e-3, 1.5e-3, 0.75e-3, 1e-4, 1e-4, 1e-4, 0.5e-4]
    assert [line["lr"] for line in steps] == pytest.approx(rates)
    assert [steps[-1][f"{name}_share"] for name in ("pixel", "adversarial")] == pytest.approx(
        [0.7, 0.3]
    )
    assert (folder / "shares.png").exists()
    ends = [fingerprint(Upscaler.load(folder, sharpness=level).net) for level in (0, 1)]
    files = (folder / f"models/net_g_{kind}.safetensors" for kind in (4, "latest"))
    assert ends == [fingerprint(load_generator(file)) for file in files]


def test_losses_and_critic_share_one_pass_of_vgg(vgg):
    passes, images = VggPasses(), torch.rand(1, 3, 16, 16)
    first, second = passes.features(["relu1_2"]), passes.features(["relu2_2", "relu1_2"])
    seen = first(images)[0]
    assert second(images)[1] is seen
    passes.begin((0, 2))
    torch.testing.assert_close(first(images)[0][..., 5:-3], seen[..., 3:-5], atol=1e-4, rtol=0)


def test_a_run_keeps_the_weights_that_go_with_its_own_critic(cli, recipe):
    """As when a packaged recipe has changed its critic since the run began."""
    state = run(recipe) / "training_states/8.state"
    torch.save({key: value for key, value in torch.load(state).items() if key != "asked"}, state)
    newer = ["network_d:type=FeatureCritic", "train:gan_opt:loss_weight=44%", "train:total_iter=9"]
    status, said = cli("train", "-opt", recipe, "--auto_resume", "--force_yml", *newer)
    assert (status, "keeps its own network_d" in said) == (0, True)
    assert load_options(state.parents[1] / "options.yml").train.gan_opt.loss_weight == 0.2


@pytest.mark.parametrize("scale", [int(name[6]) for name in bundled_names() if "gan" in name])
def test_sharpness_moves_steadily_from_faithful_to_sharp(cli, tmp_path, face, scale):
    face.reduce(4).save(small := tmp_path / "small.png")
    options = "--scale", scale, "--sharpness", 0.5
    assert cli("upscale", small, "-o", tmp_path / "half.png", *options)[0] == 0
    faithful, sharp = (Upscaler.load(f"face-x{scale}{end}")(small) for end in ("", "-gan"))
    assert Upscaler.load(scale=scale, sharpness=1)(small) == sharp
    assert Upscaler.load(f"face-x{scale}-gan", sharpness=0)(small) == faithful
    half = Image.open(tmp_path / "half.png")
    assert 60 > min(psnr(half, faithful), psnr(half, sharp)) > psnr(faithful, sharp) + 2


@pytest.mark.parametrize(
    ("model", "sharpness", "complaint"),
    [("face-x2-fast", 0.5, "no faithful and sharp pair"), ("face-x2", "nan", "not from 0")],
)
def test_a_sharpness_that_cannot_be_had_is_refused(model, sharpness, complaint):
    with pytest.raises(SrganError, match=complaint):
        Upscaler.load(model, sharpness=float(sharpness))
