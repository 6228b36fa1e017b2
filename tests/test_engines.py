import numpy as np
import pytest
import spandrel
import torch
from helpers import needs_shared, psnr, run_python, save_generator, scrambled, small_spec
from PIL import Image

from srgan import SrganError, Upscaler
from srgan.engines import openvino_engine
from srgan.media.images import read_rgb
from srgan.nets import tracing
from srgan.nets.compact import CompactSpec
from srgan.process.devices import has_fast_bf16
from srgan.upscaling import export
from srgan.weights.generators import fingerprint, load_generator

SPECS = [
    small_spec(),
    small_spec(upscale=3, upsampler="pixelshuffle"),
    small_spec(upscale=4, upsampler="nearest+conv", resi_connection="3conv"),
    small_spec(upscale=1, upsampler="", in_chans=1, window_size=7, img_range=255.0),
    CompactSpec(num_conv=2),
]
SHAPES = [(1, 37, 53), (2, 16, 24), (1, 1, 1), (3, 8, 70)]


@pytest.mark.parametrize("spec", SPECS)
def test_one_openvino_graph_matches_pytorch_at_every_size(spec):
    net = scrambled(spec)
    fast, plain = (Upscaler(net, "cpu", engine) for engine in ("openvino", "torch"))
    for count, height, width in SHAPES:
        images = torch.rand(count, 3, height, width)
        torch.testing.assert_close(fast(images), plain(images), atol=1e-4, rtol=0)


def test_the_engine_changes_only_when_work_repays_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    upscaler = Upscaler.load("face-x2", device="cpu")
    upscaler(torch.rand(3, 48, 48))
    assert upscaler.engine.name == "torch"
    upscaler.engine.expect(1000 * 48 * 48)
    upscaler(torch.rand(3, 48, 48))
    assert upscaler.engine.name == "openvino"


def test_compiled_models_are_cached_by_their_weights(monkeypatch):
    conversions, convert = [], openvino_engine._convert
    monkeypatch.setattr(
        openvino_engine,
        "_convert",
        lambda net, *settings: conversions.append(net) or convert(net, *settings),
    )
    first, second, images = (
        scrambled(small_spec(upscale=8)),
        scrambled(small_spec(upscale=8)),
        torch.rand(1, 3, 9, 9),
    )

    def run(net):
        upscaler = Upscaler(net, "cpu", precision="fp32")
        upscaler.warm_up(9, 9)
        assert upscaler.engine.name == "openvino"
        torch.testing.assert_close(upscaler(images), net(images).clamp(0, 1), atol=1e-4, rtol=0)

    for net in (first, second, first):
        run(net)
    assert conversions == [first, second]
    cached = openvino_engine.cache_path(first, (1, 3, 9, 9))
    cached.write_bytes(cached.read_bytes()[:-100])
    run(first)
    assert len(conversions) == 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_graphs_match_the_cpu(face):
    upscaler, images = Upscaler.load(device="cuda"), torch.rand(2, 1, 3, 48, 48)
    upscaler.warm_up(48, 48)
    results = torch.cat([upscaler(image) for image in images])
    torch.testing.assert_close(
        results, Upscaler.load(device="cpu")(images[:, 0]), atol=0.05, rtol=0
    )


@pytest.mark.parametrize("spec", [SPECS[0], SPECS[2], SPECS[4]])
def test_exports_open_in_other_programs(cli, tmp_path, spec):
    import onnxruntime

    net = scrambled(spec).requires_grad_(False)
    save_generator(source := tmp_path / "source.safetensors", net, {})
    for suffix in ("onnx", "pth", "safetensors"):
        assert cli("export", source, "-o", tmp_path / f"net.{suffix}")[0] == 0
    session = onnxruntime.InferenceSession(
        tmp_path / "net.onnx", providers=["CPUExecutionProvider"]
    )
    for count, height, width in SHAPES:
        images = torch.rand(count, 3, height, width)
        (output,) = session.run(None, {"image": images.numpy()})
        torch.testing.assert_close(torch.from_numpy(output), net(images), atol=1e-4, rtol=0)
    images = torch.rand(1, 3, 16, 24)
    theirs = spandrel.ModelLoader().load_from_file(tmp_path / "net.pth").eval()
    torch.testing.assert_close(theirs(images), net(images).clamp(0, 1), atol=1e-4, rtol=0)
    assert fingerprint(load_generator(tmp_path / "net.safetensors")) == fingerprint(net)


def test_an_onnx_file_that_differs_is_not_written(tmp_path, monkeypatch):
    write = tracing._exported
    monkeypatch.setattr(tracing, "_exported", lambda _: write(scrambled(CompactSpec())))
    with pytest.raises(SrganError, match="differs from PyTorch"):
        export.export("face-x2-fast", tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())


def test_help_does_not_import_torch():
    code = """
import sys
from srgan.cli.main import build_parser
build_parser().print_help()
print("torch" in sys.modules)
"""
    assert run_python(code) == "False"


def test_a_run_opens_no_connection_and_needs_no_opencv(recipe, faces, tmp_path, vgg):
    code = """
import sys
attempts = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "os.fork"):
        attempts.append(event)
        raise OSError("no network in this test")
sys.addaudithook(watch)
sys.modules["cv2"] = None
from srgan.cli.main import main
recipe, faces, out = sys.argv[1:]
with_vgg = ["val:lpips=true", "train:perceptual_opt={}"]
assert not main(["train", "-opt", recipe, "--force_yml", *with_vgg])
assert not main(["upscale", faces, "-o", out, "--engine", "openvino", "--device", "cpu"])
assert not main(["export", "face-x2-fast", "-o", out + "/net.onnx"])
assert not main(["fer", "predict", faces, "-o", out + "/expressions.csv"])
print(attempts, sys.modules["openvino_telemetry"])
"""
    assert run_python(code, recipe, faces, tmp_path / "out") == "[] None"


def test_the_first_compilation_on_a_machine_loads_no_telemetry(tmp_path):
    code = """
import os, sys
os.environ["XDG_CACHE_HOME"] = sys.argv[1]
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("no network in this test")
sys.addaudithook(watch)
from srgan.engines.openvino_engine import cache_path, compile_network
from srgan.weights.generators import load_generator, locate
net = load_generator(locate("face-x2-fast"))
was_cached = cache_path(net).exists()
compile_network(net)
print(was_cached, sys.modules["openvino_telemetry"])
"""
    assert run_python(code, tmp_path) == "False None"


def test_a_signal_is_still_handled_after_engines_are_dropped():
    code = """
import gc, signal
from srgan import Upscaler
first, second = (Upscaler.load("face-x2-fast", engine="openvino", device="cpu") for _ in range(2))
del first, second
gc.collect()
signal.signal(signal.SIGINT, lambda *_: print("handled"))
signal.raise_signal(signal.SIGINT)
"""
    assert run_python(code) == "handled"


@pytest.mark.skipif(not has_fast_bf16(torch.device("cpu")), reason="needs a processor with bf16")
@pytest.mark.parametrize("name", ["face-x2", "face-x2-fast"])
def test_bf16_serves_8_bit_pictures_alone_and_costs_them_nothing(name):
    auto, exact = (
        Upscaler.load(name, device="cpu", engine="openvino", precision=precision)
        for precision in ("auto", "fp32")
    )
    losses = []
    for path in sorted((needs_shared() / "wild/val").glob("*.png"))[::3]:
        sharp = read_rgb(path)
        small = np.asarray(sharp.resize((128, 128), Image.Resampling.BICUBIC))
        rounded, plain = auto(small), exact(small)
        assert (rounded != plain).any()
        losses.append(psnr(plain, np.asarray(sharp)) - psnr(rounded, np.asarray(sharp)))
    assert abs(np.mean(losses)) < 0.02
    for deep in (small.astype(np.uint16) * 257, small.astype(np.float32) / 255):
        assert np.array_equal(auto(deep), exact(deep))


def test_weights_that_show_bf16_s_rounding_stay_in_fp32():
    net = CompactSpec(num_conv=1).build().requires_grad_(False)
    net.body[-1].weight.mul_(50)
    picture = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    auto, exact = (Upscaler(net, "cpu", "torch", precision) for precision in ("auto", "fp32"))
    assert np.array_equal(auto(picture), exact(picture))


def test_warming_up_for_a_tiny_picture_prepares_nothing_in_bf16():
    upscaler = Upscaler.load("face-x2-fast", device="cpu")
    upscaler.engine.bf16 = upscaler.engine._hides_bf16 = True  # As on a processor that has it.
    upscaler.warm_up(24, 24)
    assert list(upscaler.engine._runtimes) == [((1, 3, 24, 24), False)]


@pytest.mark.parametrize(("side", "is_exact"), [(1, True), (24, True), (32, False)])
def test_a_tiny_picture_stays_in_fp32_even_when_bf16_is_asked_for(side, is_exact):
    asked, exact = (
        Upscaler.load("face-x2-fast", device="cpu", engine="torch", precision=precision)
        for precision in ("bf16", "fp32")
    )
    picture = torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(0))
    assert torch.equal(asked.engine(picture), exact.engine(picture)) == is_exact
