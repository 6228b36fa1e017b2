"""What CUDA, MPS and Windows need, as far as stand-ins and the `meta` device can show it."""

import os
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from helpers import interpolator, metrics, small_spec
from torch.utils._python_dispatch import TorchDispatchMode

from srgan import Bridge, Enhance, SrganError, Upscaler
from srgan.classifiers.files import load_classifier
from srgan.fer.augmentation import augment
from srgan.fer.options import Augmentation
from srgan.fer.options import load_options as load_fer_options
from srgan.fer.training import train
from srgan.nets.swinir import block
from srgan.process import devices, ranks
from srgan.runs.schedule import Schedule
from srgan.training.learner import Learner
from srgan.training.options import load_options


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operation, _types, arguments=(), settings=None):
        self.names.append(str(operation))
        return operation(*arguments, **(settings or {}))


def test_training_goes_on_when_compiling_fails(cli, recipe, monkeypatch):
    def without_compiler(*_):
        raise RuntimeError("Failed to find C compiler")

    monkeypatch.setattr(torch, "compile", lambda *_, **__: without_compiler)
    status, said = cli("train", "-opt", recipe, "--force_yml", "train:compile=true")
    assert (status, said.count("torch.compile failed")) == (0, 1)
    upscaler = Upscaler(interpolator(), "cpu", "torch")
    expected = upscaler(images := torch.rand(1, 3, 8, 8))
    upscaler.engine._uses_graphs = True  # As on CUDA.
    upscaler.warm_up(8, 8)
    assert torch.equal(upscaler(images), expected)


def test_a_16_bit_ramp_keeps_its_levels_where_bf16_is_the_default():
    upscaler = Upscaler.load("face-x2-fast", device="cpu", engine="torch", precision="fp32")
    ramp = np.linspace(20_000, 40_000, 64 * 64).reshape(64, 64).astype(np.uint16)
    exact, coarse = upscaler(ramp), upscaler((ramp // 257).astype(np.uint8))
    upscaler.engine.bf16 = True  # As on CUDA.
    assert np.array_equal(upscaler(ramp), exact)
    assert not np.array_equal(upscaler((ramp // 257).astype(np.uint8)), coarse)


def test_heads_reach_a_gpu_s_attention_in_multiples_of_eight(monkeypatch):
    widths, attention = [], F.scaled_dot_product_attention

    def watched(*parts, **settings):
        widths.append(parts[0].shape[-1])
        return attention(*parts, **settings)

    monkeypatch.setattr(F, "scaled_dot_product_attention", watched)
    net = small_spec(embed_dim=30, num_heads=(3, 1)).build().to("meta")
    assert net(torch.empty(1, 3, 16, 16, device="meta")).shape == (1, 3, 32, 32)
    assert set(widths) == {16, 32}
    parts, bias = torch.randn(3, 2, 2, 4, 10), torch.randn(1, 2, 4, 4)
    torch.testing.assert_close(block.padded_attention(*parts, bias), attention(*parts, bias))


def test_a_step_waits_for_the_device_once_for_each_network(recipe):
    # Adam reads its step counts, which stay on the CPU, in the same way.
    options = load_options(recipe, ["train:gan_opt:start=0", "train:optim_d={type: SGD}"])
    learner, schedule = Learner(options, torch.device("cpu")), Schedule(options.train)
    batches = iter([[(torch.rand(2, 3, 16, 16), torch.rand(2, 3, 32, 32))]] * 3)
    for _ in range(3):
        with Operations() as seen:
            learner.step(batches, schedule)
    assert seen.names.count("aten._local_scalar_dense.default") == 2
    assert seen.names.count("aten.lift_fresh.default") <= 2  # The rate, and the penalty's draws.
    with Operations() as seen:
        augment(torch.rand(4, 1, 8, 8), Augmentation(), np.random.default_rng(0))
    assert seen.names.count("aten.lift_fresh.default") == 1


def test_a_card_that_runs_no_kernel_is_passed_over(monkeypatch):
    def ones(*shape, device=None, ones=torch.ones):
        if device == "cuda":
            raise RuntimeError("no kernel image is available for execution on the device")
        return ones(*shape, device=device)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    assert devices.pick_device().type == "cpu"
    with pytest.raises(SrganError, match="no kernel image"):
        devices.pick_device("cuda")


def test_ranks_never_get_mps_and_the_transform_never_a_gpu(monkeypatch):
    asked = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_probed", lambda name: asked.append(name) or torch.device("cpu"))
    devices.pick_device(), Enhance("face-x2-fast")
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    devices.pick_device()
    assert asked == ["mps", "cpu", "cpu"]


def test_nothing_that_mps_lacks_or_mishandles_is_used(monkeypatch):
    pixels = np.random.default_rng(0).random((13, 9, 4))
    pixels[:6, :, 3] = 0
    with Operations() as seen:
        assert Upscaler(interpolator(), "cpu", "torch")(pixels).dtype == np.float64
    assert not [name for name in seen.names if "adaptive" in name]
    monkeypatch.setattr(torch.Tensor, "to", lambda _, *given, **settings: settings)
    assert devices.send(torch.ones(1), torch.device("mps")) == {}


def test_gpus_without_nccl_talk_through_gloo(monkeypatch):
    backends = []
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(ranks.dist, "is_nccl_available", lambda: False)
    monkeypatch.setattr(ranks.dist, "init_process_group", backends.append)
    monkeypatch.setattr(ranks.dist, "destroy_process_group", lambda: None)
    with ranks.joined(torch.device("cuda"), "nccl"):
        assert backends == ["gloo"]


@pytest.mark.curves
def test_a_viewer_that_holds_the_curves_does_not_stop_training(cli, recipe, monkeypatch):
    def replace(path, target):
        if target.name == "loss.png":
            raise PermissionError(13, "Access is denied")
        os.replace(path, target)

    monkeypatch.setattr(Path, "replace", replace)
    status, said = cli("train", "-opt", recipe)
    assert (status, "loss.png is in use" in said) == (0, True)
    assert metrics(recipe.parent / "runs/tiny")[-1]["step"] == 8


def test_a_transformer_gets_its_own_size_and_statistics(fer_recipe):
    model = timm.create_model("test_vit", img_size=64, num_classes=7).eval()
    built = Bridge(None, model).classifier
    assert (built.size, built(torch.rand(1, 3, 24, 24)).shape) == ((64, 64), (1, 7))
    trained = load_classifier(
        train(load_fer_options(fer_recipe, ["network={type: test_vit, size: 32}"]))
    )
    assert trained.mean == trained.std == built.mean == [0.5] * 3
