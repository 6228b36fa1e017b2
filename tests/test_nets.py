import dataclasses

import pytest
import spandrel
import torch
import torch.nn.functional as F
from helpers import basicsr_module, interpolator, scrambled, small_spec
from hypothesis import given
from hypothesis import strategies as st

from srgan.nets.compact import CompactSpec
from srgan.nets.swinir import SwinIRSpec
from srgan.nets.swinir.products import mix, project
from srgan.weights.checkpoints import with_derived

CLASSICAL = {"embed_dim": 180, "depths": (6,) * 6, "num_heads": (6,) * 6}
BASICSR_BUILDS = [
    SwinIRSpec(),
    SwinIRSpec(**CLASSICAL, upsampler="pixelshuffle"),
    *(small_spec(upscale=scale) for scale in (3, 4, 8)),
    *(small_spec(upscale=scale, upsampler="pixelshuffle") for scale in (3, 4, 8)),
    small_spec(upscale=4, upsampler="nearest+conv"),
    small_spec(upscale=4, upsampler="nearest+conv", resi_connection="3conv"),
    small_spec(upscale=1, upsampler="", in_chans=1),
]


def assert_same_outputs_and_gradients(ours, theirs, images):
    results = []
    for net in (ours, theirs.eval().requires_grad_()):
        pixels = images.clone().requires_grad_()
        output = net(pixels)
        output.square().mean().backward()
        gradients = {name: parameter.grad for name, parameter in net.named_parameters()}
        results.append(gradients | {"output": output, "input": pixels.grad})
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)
    # The gradients are small, so hold each to its own size as well.
    for name, expected in results[1].items():
        assert (results[0][name] - expected).norm() <= 1e-2 * expected.norm() + 1e-7, name
    with torch.no_grad():  # Inference takes the fused path.
        torch.testing.assert_close(ours(images), results[1]["output"], atol=1e-4, rtol=0)


@pytest.mark.parametrize("spec", BASICSR_BUILDS)
def test_swinir_matches_basicsr(spec):
    ours = scrambled(spec)
    theirs = basicsr_module("archs.swinir_arch").SwinIR(**dataclasses.asdict(spec))
    theirs.load_state_dict(with_derived(ours), strict=True)
    assert_same_outputs_and_gradients(ours, theirs, torch.rand(2, spec.in_chans, 16, 24))


@pytest.mark.parametrize("size", [(17, 30), (37, 53), (8, 8), (72, 80)])
@pytest.mark.parametrize(
    "spec",
    [
        small_spec(),
        small_spec(upsampler="nearest+conv"),
        small_spec(upscale=1, upsampler="", window_size=7, img_range=255.0, img_size=126),
        CompactSpec(num_conv=2),
    ],
)
def test_generators_match_spandrel_at_any_size(spec, size):
    ours = scrambled(spec)
    theirs = spandrel.ModelLoader().load_from_state_dict(with_derived(ours)).model
    assert_same_outputs_and_gradients(ours, theirs, torch.rand(1, 3, *size))


def test_published_parameter_counts():
    counts = [sum(p.numel() for p in spec.build().parameters()) for spec in BASICSR_BUILDS[:2]]
    assert counts == [910_152, 11_752_487]


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from([2, 3, 4, 8]))
def test_any_size_is_enlarged_exactly(height, width, scale):
    output = small_spec(upscale=scale).build()(torch.rand(1, 3, height, width))
    assert output.shape == (1, 3, height * scale, width * scale)


@pytest.mark.parametrize(
    ("upsampler", "scale", "mode"),
    [
        ("pixelshuffledirect", 2, "bilinear"),
        ("pixelshuffledirect", 8, "bilinear"),
        ("pixelshuffle", 3, "bilinear"),
        ("nearest+conv", 4, "nearest"),
    ],
)
def test_a_new_network_starts_as_an_interpolator(upsampler, scale, mode):
    images, inner = torch.rand(1, 3, 16, 16), (..., slice(scale, -scale), slice(scale, -scale))
    output = interpolator(small_spec(upsampler=upsampler, upscale=scale))(images)
    torch.testing.assert_close(
        output[inner], F.interpolate(images, scale_factor=scale, mode=mode)[inner]
    )


def test_the_cpu_s_own_products_have_pytorch_s_values_and_gradients():
    torch.manual_seed(0)
    layer, windows = torch.nn.Linear(6, 10), torch.randn(17, 4, 6, requires_grad=True)
    attention, values = (torch.randn(3, 2, 4, side, requires_grad=True) for side in (4, 5))
    for ours, plain, inputs in (
        (project(layer, windows), layer(windows), (windows, *layer.parameters())),
        (mix(attention, values), attention @ values, (attention, values)),
    ):
        direction = torch.randn_like(plain)
        gradients = [torch.autograd.grad(each, inputs, direction) for each in (ours, plain)]
        torch.testing.assert_close((ours, gradients[0]), (plain, gradients[1]))
