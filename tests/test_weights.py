import dataclasses
import functools
import hashlib
import http.server
import json
import threading

import pytest
import safetensors.torch
import torch
from helpers import ROOT, basicsr_module, save_generator, scrambled, small_spec

from srgan import SrganError, Upscaler
from srgan.nets.compact import CompactSpec
from srgan.nets.critics import PatchCritic
from srgan.weights.checkpoints import read_notes, with_derived
from srgan.weights.downloads import Download, fetch
from srgan.weights.generators import fingerprint, load_generator

WRAPPINGS = {
    "params": lambda state: {"params": state},
    "ema": lambda state: {"params_ema": state},
    "both": lambda state: {"params": {k: v * 0 for k, v in state.items()}, "params_ema": state},
    "bare": lambda state: state,
    "module": lambda state: {f"module.{key}": value for key, value in state.items()},
}
SPECS = [
    small_spec(img_size=48),
    small_spec(upscale=3, upsampler="pixelshuffle", img_size=16),
    small_spec(upscale=8, upsampler="pixelshuffle"),
    small_spec(upscale=4, upsampler="nearest+conv", resi_connection="3conv"),
    small_spec(upscale=1, upsampler="", in_chans=1, window_size=7, img_range=255.0, img_size=126),
    CompactSpec(upscale=4, num_conv=6),
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("spec", SPECS)
def test_published_layouts_load_without_a_config(tmp_path, spec, wrapping):
    net = scrambled(spec)
    torch.save(WRAPPINGS[wrapping](with_derived(net)), tmp_path / "net.pth")
    upscaler = Upscaler.load(tmp_path / "net.pth")
    assert upscaler.net.spec == spec
    assert fingerprint(upscaler.net) == fingerprint(net)
    assert upscaler(torch.rand(3, 9, 10)).shape == (3, 9 * spec.upscale, 10 * spec.upscale)


def test_a_file_from_basicsr_gives_its_pictures(tmp_path):
    theirs = basicsr_module("archs.swinir_arch").SwinIR(**dataclasses.asdict(SPECS[0])).eval()
    torch.save({"params": theirs.state_dict()}, tmp_path / "net.pth")
    images = torch.rand(1, 3, 16, 16)
    torch.testing.assert_close(
        Upscaler.load(tmp_path / "net.pth")(images), theirs(images).clamp(0, 1)
    )


def test_our_files_describe_themselves(tmp_path):
    net, path = scrambled(small_spec(img_range=2.0)), tmp_path / "net.safetensors"
    save_generator(path, net, {"recipe": "{}"})
    notes = read_notes(path)
    assert (notes["format_version"], notes["architecture"], notes["scale"]) == ("1", "SwinIR", "2")
    assert json.loads(notes["network"])["embed_dim"] == 16
    assert fingerprint(load_generator(path)) == fingerprint(net)
    safetensors.torch.save_file(
        safetensors.torch.load(path.read_bytes()), path, notes | {"format_version": "99"}
    )
    with pytest.raises(SrganError, match="Upgrade"):
        load_generator(path)


def test_the_wrong_file_is_named_and_described(tmp_path):
    critic, state = PatchCritic(), with_derived(scrambled(small_spec()))
    unet = basicsr_module("archs.discriminator_arch").UNetDiscriminatorSN(3, 4)
    for what, content in [
        ("critic", critic.state_dict()),
        ("critic", {"params": unet.state_dict()}),
        ("optimiser state", torch.optim.Adam(critic.parameters()).state_dict()),
        ("training or optimiser state", {"iter": 5, "optimizers": [], "schedulers": []}),
        (
            "training or optimiser state",
            torch.load(ROOT / "tests/released/v1/training_states/4.state"),
        ),
        ("no weights", [1, 2]),
        ("differs in extra", state | {"extra": torch.ones(1)}),
        ("incomplete", {key: value for key, value in state.items() if key != "conv_first.weight"}),
    ]:
        torch.save(content, tmp_path / "wrong.pth")
        with pytest.raises(SrganError, match=f"wrong.pth: .*{what}"):
            load_generator(tmp_path / "wrong.pth")


@pytest.mark.parametrize("name", ["half.pth", "half.safetensors"])
def test_a_half_downloaded_file_is_named(tmp_path, name):
    save = torch.save if name.endswith("pth") else safetensors.torch.save_file
    save(dict(scrambled(small_spec()).patch_embed.state_dict()), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SrganError, match=f"{name}: incomplete"):
        load_generator(path)


def test_a_pickle_never_runs_code(tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return open, (str(tmp_path / "mark"), "w")

    torch.save({"params": LeavesAMark()}, tmp_path / "net.pth")
    with pytest.raises(SrganError, match="could run code"):
        load_generator(tmp_path / "net.pth")
    assert not (tmp_path / "mark").exists()


def test_downloads_are_checked_and_kept_in_one_folder(tmp_path, monkeypatch):
    (tmp_path / "w.bin").write_bytes(b"weights")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("SRGAN_MODELS", str(models := tmp_path / "models"))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/w.bin"
        download = Download("w.bin", url, hashlib.sha256(b"weights").hexdigest())
        with pytest.raises(SrganError, match="arrived damaged"):
            fetch(download._replace(sha256="0" * 64))
        with pytest.raises(SrganError, match=r"cannot be downloaded.*SRGAN_MODELS"):
            fetch(download._replace(url=url + ".missing"))
        assert not list(models.iterdir())
        assert fetch(download) == models / "w.bin"
        server.shutdown()
    assert fetch(download).read_bytes() == b"weights"
    (models / "w.bin").write_bytes(b"weigh")
    with pytest.raises(SrganError, match="damaged or another file"):
        fetch(download)
