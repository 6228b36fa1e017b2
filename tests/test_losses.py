from types import SimpleNamespace

import pytest
import timm
import torch
from helpers import judge
from PIL import Image

from srgan.media.tensors import to_array, to_tensor
from srgan.metrics.fidelity import score
from srgan.metrics.lpips import Lpips
from srgan.metrics.texture import Texture
from srgan.nets.critics import PatchCritic
from srgan.runs.soap import Soap
from srgan.training.adversarial import CriticObjective
from srgan.training.losses.perceptual import PerceptualLoss
from srgan.training.losses.pixel import PixelDistance
from srgan.training.options import GanOptions
from srgan.training.vgg_passes import VggPasses
from srgan.upscaling import baselines


def critic_terms(critic, real, fake, mix):
    return SimpleNamespace(**CriticObjective(critic, GanOptions())(real, fake, mix))


def test_the_penalty_of_a_linear_critic_is_known():
    weights, real, fake = torch.randn(3, 4, 4, requires_grad=True), *torch.rand(2, 5, 3, 4, 4)
    terms = critic_terms(lambda x: (x * weights).sum((1, 2, 3)), real, fake, torch.rand(5))
    norm = weights.norm()
    torch.testing.assert_close(terms.wasserstein, ((real - fake).mean(0) * weights).sum())
    torch.testing.assert_close(terms.gradient_penalty, (norm - 1) ** 2)
    (gradient,) = torch.autograd.grad(terms.gradient_penalty, weights)
    torch.testing.assert_close(gradient, 2 * (norm - 1) * weights / norm)


def test_the_penalty_is_taken_between_real_and_fake():
    real, fake, mix = torch.ones(2, 1, 2, 2), torch.zeros(2, 1, 2, 2), torch.tensor([0.25, 1.0])
    terms = critic_terms(
        lambda x: x.square().sum((1, 2, 3)) / 2, real, fake, mix
    )  # Its gradient is x.
    assert terms.gradient_penalty.item() == pytest.approx(((0.5 - 1) ** 2 + (2 - 1) ** 2) / 2)


def test_a_trained_critic_finds_a_known_wasserstein_distance():
    """A shift by d costs |d|. A soft penalty of weight w lets the slope reach 1 + |d| / 2w."""
    shift, weights = (
        torch.full((1, 2, 2), 1.0),
        torch.randn(1, 2, 2).mul(0.01).abs().requires_grad_(),
    )
    optimiser = torch.optim.SGD([weights], 0.02)
    for _ in range(300):
        fake = torch.randn(8, 1, 2, 2)
        terms = critic_terms(
            lambda x: (x * weights).sum((1, 2, 3)), fake + shift, fake, torch.rand(8)
        )
        optimiser.zero_grad()
        terms.loss.backward()
        optimiser.step()
    assert terms.wasserstein.item() == pytest.approx(2 * (1 + 2 / 20), rel=1e-3)


def test_a_critic_with_no_gradient_has_a_finite_penalty():
    critic = PatchCritic(4)
    critic.score.data.zero_()
    terms = critic_terms(critic, *torch.rand(2, 2, 3, 16, 16), torch.rand(2))
    terms.loss.backward()
    assert terms.gradient_penalty.item() == pytest.approx(1, abs=1e-4)
    assert all(parameter.grad.isfinite().all() for parameter in critic.parameters())


def test_the_critic_scores_each_sample_alone_and_ignores_a_colour_cast():
    critic, images = PatchCritic(4), torch.rand(3, 3, 32, 24)
    torch.testing.assert_close(critic(images)[:1], critic(images[:1]))
    torch.testing.assert_close(
        critic(images), critic(images + torch.rand(3, 1, 1)), atol=1e-4, rtol=0
    )


def test_the_psnr_loss_is_minus_the_psnr():
    loss = PixelDistance().between(torch.full((2, 3, 4, 4), 0.1), torch.zeros(2, 3, 4, 4))
    assert loss.item() == pytest.approx(-20, abs=0.05)


def test_soap_solves_a_badly_conditioned_problem_that_adam_does_not():
    mixing = torch.linalg.qr(torch.randn(16, 16)).Q * torch.logspace(0, -2, 16)
    truth, inputs = torch.randn(8, 16), mixing @ torch.randn(16, 256)

    def distance_left(make):
        weights = torch.zeros(8, 16, requires_grad=True)
        optimiser = make([weights], 0.05, (0.9, 0.95), weight_decay=0)
        for _ in range(200):
            optimiser.zero_grad()
            ((weights - truth) @ inputs).square().mean().backward()
            optimiser.step()
        return (weights - truth).norm()

    assert distance_left(Soap) < distance_left(torch.optim.Adam) / 3


def test_the_perceptual_loss_grows_with_blur(vgg, face):
    loss = PerceptualLoss(type="PerceptualLoss", layer_weights={"conv1_2": 1, "relu2_2": 1}).build(
        VggPasses()
    )
    blurred = (to_tensor(face.reduce(n).resize(face.size)) for n in (1, 2, 4))
    values = [loss(None, image, to_tensor(face)).item() for image in blurred]
    assert 0 == values[0] < values[1] < values[2]


def test_metrics_and_baselines_agree_with_the_judge(vgg, resnet, face, tmp_path, monkeypatch):
    small, target = judge().degrade(face, 2, "noisy", 0), to_tensor(face)
    for name in ("bicubic", "classical"):
        result = getattr(baselines, name)(to_tensor(small), 2)
        assert Image.fromarray(to_array(result)) == judge().BASELINES[name](small, 2)
    for name, image in {"truth": face, "result": Image.fromarray(to_array(result))}.items():
        (tmp_path / name).mkdir()
        image.save(tmp_path / name / "a.png")
    create, files = timm.create_model, {"vgg16.tv_in1k": vgg, "resnet50.a1_in1k": resnet}

    def from_file(name, **settings):
        overlay = {"pretrained_cfg_overlay": {"file": files[name]}} if name in files else {}
        return create(name, **settings, **overlay)

    monkeypatch.setattr(timm, "create_model", from_file)
    expected = judge().score(tmp_path / "truth", tmp_path / "result", 2, True, True)
    ours = score(result, target, 2, Lpips().against(target))
    assert [ours["psnr_y"], ours["ssim_y"]] == pytest.approx(
        [expected["psnr_y"], expected["ssim_y"]], abs=1e-4
    )
    assert ours["lpips"] == pytest.approx(expected["lpips_vgg"], abs=1e-4)
    texture = Texture(torch.device("cpu"))
    assert texture(result).distance(texture(target)) == pytest.approx(expected["texture"], abs=0.05)
