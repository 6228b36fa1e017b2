"""Other people's networks, losses and degradations."""

import json

import numpy as np
import pytest
import safetensors.torch
import spandrel
import torch
import torch.nn.functional as F
from helpers import ROOT, SHARED, judge, metrics, needs_shared, psnr, reported, rows_of
from PIL import Image
from spandrel import architectures as archs

from srgan import SrganError, Upscaler
from srgan.data.portraits import portraits
from srgan.nets import ARCHITECTURES
from srgan.nets.foreign.spandrel_model import SpandrelSpec
from srgan.nets.spec import Network
from srgan.process.user_code import load_object
from srgan.training import losses
from srgan.training.options import load_options
from srgan.training.trainer import train
from srgan.weights.checkpoints import read_notes
from srgan.weights.generators import fingerprint, load_generator

EXAMPLES = ROOT / "examples/extending"
SWIN = {"embed_dim": 12, "depths": [2], "num_heads": [2], "upsampler": "pixelshuffle", "upscale": 2}
TINY = {
    "ESRGAN": lambda: archs.ESRGAN.ESRGAN(num_filters=8, num_blocks=1, scale=2),
    "RealESRGAN x2": lambda: archs.ESRGAN.ESRGAN(
        in_nc=12, num_filters=8, num_blocks=1, shuffle_factor=2
    ),
    "SPAN": lambda: archs.SPAN.SPAN(num_in_ch=3, num_out_ch=3, feature_channels=8, upscale=2),
    "HAT": lambda: archs.HAT.HAT(**SWIN, window_size=8, squeeze_factor=4),
    "Swin2SR": lambda: archs.Swin2SR.Swin2SR(**SWIN, window_size=8),
    "DAT": lambda: archs.DAT.DAT(embed_dim=64, depth=[2], num_heads=[2], upscale=2),
    "SAFMN": lambda: archs.SAFMN.SAFMN(dim=8, n_blocks=1, upscaling_factor=3),
    "NAFNet": lambda: archs.NAFNet.NAFNet(width=8, enc_blk_nums=[1, 1], dec_blk_nums=[1, 1]),
    "DnCNN": lambda: archs.DnCNN.DnCNN(in_nc=3, out_nc=3, nc=8, nb=4),
    "OmniSR": lambda: archs.OmniSR.OmniSR(num_feat=16, res_num=1, up_scale=2),
    "RealPLKSR": lambda: archs.PLKSR.RealPLKSR(dim=16, n_blocks=1, upscaling_factor=2),
    "SwiftSRGAN": lambda: archs.SwiftSRGAN.SwiftSRGAN(num_channels=8, num_blocks=1),
    "grey Compact": lambda: archs.Compact.Compact(
        num_in_ch=1, num_out_ch=1, num_feat=8, num_conv=2
    ),
}


def saved(name, folder):
    torch.save({"params_ema": TINY[name]().state_dict()}, path := folder / "net.pth")
    return path


def assert_as_in_spandrel(path, **settings):
    theirs, ours = (
        spandrel.ModelLoader().load_from_file(path).eval(),
        Upscaler.load(path, **settings),
    )
    for size in ((32, 32), (37, 50)):
        images = torch.rand(1, theirs.input_channels, *size)
        torch.testing.assert_close(ours(images), theirs(images), atol=1e-4, rtol=0)
    return ours


@pytest.mark.parametrize("name", TINY)
def test_spandrel_s_architectures_give_its_output_and_tile_by_their_rules(tmp_path, name):
    ours = assert_as_in_spandrel(path := saved(name, tmp_path))
    rules, seen = spandrel.ModelLoader().load_from_file(path).size_requirements, []
    ours.net.model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].shape[2:]))
    ours.tile_pixels = 1
    assert ours(torch.rand(3, 21, 203)).shape == (3, 21 * ours.scale, 203 * ours.scale)
    assert len(seen) > 1
    assert all(rules.check(width, height) for height, width in seen)


def test_a_swinir_that_is_not_of_our_kind_goes_to_spandrel():
    assert assert_as_in_spandrel(reported("x1_pixelshuffle.pth")).scale == 1


def test_the_fast_engine_takes_a_foreign_network_only_where_it_agrees(tmp_path, monkeypatch):
    path = saved("ESRGAN", tmp_path)
    assert assert_as_in_spandrel(path, engine="openvino", device="cpu").engine.name == "openvino"
    monkeypatch.setattr("srgan.engines.openvino_engine.TOLERANCE", -1)
    assert assert_as_in_spandrel(path, engine="openvino", device="cpu").engine.name == "torch"


@pytest.mark.parametrize("name", ["ESRGAN", "SPAN"])
def test_a_foreign_network_is_fine_tuned_and_resumes_without_its_file(cli, recipe, tmp_path, name):
    path, run = saved(name, tmp_path), recipe.parent / "runs/tiny"
    command = [
        "train",
        "-opt",
        recipe,
        "--auto_resume",
        "--force_yml",
        f"path:pretrain_network_g={path}",
    ]
    status, said = cli(*command)
    assert (status, f"holds a {name}" in said) == (0, True)
    tuned = fingerprint(load_generator(run))
    assert tuned != fingerprint(load_generator(path))
    assert_as_in_spandrel(run / "models/net_g_latest.safetensors")
    path.unlink()
    (run / "training_states/8.state").unlink()
    assert cli(*command)[0] == 0
    assert {"step": 4, "resumed": True} in metrics(run)
    assert fingerprint(load_generator(run)) == tuned


def test_our_own_onnx_export_opens_and_tiles(cli, tmp_path, face):
    assert cli("export", "face-x2", "-o", tmp_path / "net.onnx")[0] == 0
    small, expected = face.resize((150, 41)), Upscaler.load("face-x2")
    assert psnr(Upscaler.load(tmp_path / "net.onnx", memory_mb=1)(small), expected(small)) > 50


class Halving(torch.nn.Module):
    """It works only on multiples of four."""

    def forward(self, images):
        return F.interpolate(
            images + 0 * F.pixel_shuffle(F.pixel_unshuffle(images, 4), 4), scale_factor=3.0
        )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("free_axes", [None, {"x": {2: "height", 3: "width"}}])
def test_an_onnx_file_s_own_size_rules_are_kept(tmp_path, free_axes):
    example, path, images = torch.rand(1, 3, 40, 48), tmp_path / "a.onnx", torch.rand(2, 3, 70, 45)
    torch.onnx.export(
        Halving(), example, path, input_names=["x"], dynamic_axes=free_axes, dynamo=False
    )
    torch.testing.assert_close(Upscaler.load(path)(images), F.interpolate(images, scale_factor=3))


@pytest.mark.parametrize("name", ["Net", "instance", "make", "function"])
def test_a_python_file_gives_a_class_a_module_a_maker_or_a_function(tmp_path, name):
    (tmp_path / "mine.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Upsample):\n    def __init__(self): super().__init__(scale_factor=2)\n"
        "instance = Net()\nmake = lambda: Net()\nfunction = lambda images: instance(images)\n"
    )
    images = torch.rand(1, 3, 5, 7)
    result = Upscaler.load(f"{tmp_path / 'mine.py'}:{name}")(images)
    assert torch.equal(result, F.interpolate(images, scale_factor=2))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "defines no"),
        ("1 / 0", "ZeroDivisionError"),
        ("def net(x): return x.mean((2, 3))", "turns shape"),
        ("class net:\n    def __init__(self, width): pass", "defaults"),
    ],
)
def test_a_faulty_python_file_gets_one_line(cli, faces, tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    status, said = cli(
        "upscale", faces, "-o", tmp_path / "out", "--model", f"{tmp_path}/mine.py:net"
    )
    assert (status, len(said.splitlines()), message in said) == (1, 1, True)


@pytest.mark.parametrize("key", ["network_g:type", "path:pretrain_network_g"])
def test_weights_trained_from_a_python_file_open_without_it(cli, recipe, tmp_path, key):
    (code := tmp_path / "mine.py").write_text(
        "from torch import nn\n"
        "net = nn.Sequential(nn.Conv2d(3, 12, 3, padding=1), nn.PixelShuffle(2))"
    )
    command = ["train", "-opt", recipe, "--auto_resume", "--force_yml", f"{key}={code}:net"]
    assert cli(*command, "train:total_iter=2")[0] == cli(*command, "train:total_iter=3")[0] == 0
    net, images = load_object(f"{code}:net"), torch.rand(1, 3, 9, 14)
    file = recipe.parent / "runs/tiny/models/net_g_latest.safetensors"
    net.load_state_dict(safetensors.torch.load_file(file), strict=False)
    code.write_text(f"open({str(tmp_path / 'mark')!r}, 'w')")
    torch.testing.assert_close(
        Upscaler.load(file)(images), net(images).clamp(0, 1), atol=1e-4, rtol=0
    )
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("header", [{}, {"source": "python"}, {"source": "spandrel"}])
def test_a_header_that_names_code_never_runs_it(tmp_path, header):
    (code := tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'mark')!r}, 'w')")
    name = f"{code}:net"
    header |= {"format_version": "2", "architecture": name, "network": json.dumps({"type": name})}
    safetensors.torch.save_file({"a": torch.ones(1)}, tmp_path / "a.safetensors", header)
    with pytest.raises(SrganError, match=r"a\.safetensors"):
        Upscaler.load(tmp_path / "a.safetensors")
    assert not (tmp_path / "mark").exists()


def test_the_worked_architecture_and_loss_each_take_one_line(recipe, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "ESPCN", load_object(f"{EXAMPLES}/network.py:EspcnSpec"))
    monkeypatch.setattr(losses, "LOSSES", [load_object(f"{EXAMPLES}/loss.py:ConsistencyLoss")])
    changes = [
        "network_g={type: ESPCN, width: 4}",
        "train:losses=[{type: ConsistencyLoss, side: 2}]",
    ]
    file = train(load_options(recipe, changes))
    assert (read_notes(file)["architecture"], Upscaler.load(file).net.spec.width) == ("ESPCN", 4)
    assert metrics(file.parents[1])[1]["ConsistencyLoss"] > 0


def test_each_loss_has_its_own_weight_start_and_ramp(recipe):
    listed = [
        {"type": "MSELoss", "weight": 3},
        {
            "type": f"{EXAMPLES / 'loss.py'}:consistency",
            "side": 2,
            "weight": 5,
            "start": 0.5,
            "ramp": 0.5,
        },
        {"type": "DistillationLoss", "name": "teacher", "model": "face-x4", "weight": 0.1},
    ]
    changes = [f"train:losses={json.dumps(listed)}", "train:pixel_opt=null", "train:gan_opt=null"]
    run = train(load_options(recipe, changes)).parents[1]
    lines = [line for line in metrics(run) if "loss" in line]
    assert [line["step"] for line in lines if "consistency" in line] == [5, 6, 7, 8]
    for line, strength in zip(lines, [0, 0, 0, 0, 0, 2.5, 5, 5], strict=True):
        total = 3 * line["MSELoss"] + strength * line.get("consistency", 0) + 0.1 * line["teacher"]
        assert line["loss"] == pytest.approx(total, abs=1e-4)
    assert load_options(run / "options.yml") == load_options(recipe, changes)


def test_distillation_alone_brings_a_student_towards_its_teacher(recipe, face):
    changes = [
        "train:losses=[{type: DistillationLoss, model: face-x2-fast}]",
        "train:pixel_opt=null",
    ]
    run = train(
        load_options(recipe, [*changes, "train:total_iter=120", "train:gan_opt=null"])
    ).parents[1]
    small = face.reduce(3)
    taught = Upscaler.load("face-x2-fast")(small)
    start = small.resize(taught.size, Image.Resampling.BILINEAR)
    assert psnr(Upscaler.load(run)(small), taught) > psnr(start, taught) + 0.5


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{type: Nothing}", "one of PSNRLoss"),
        ("{type: L1Loss, wieght: 2}", "unknown key train:losses:wieght"),
        ("{type: L1Loss, name: pixel}", "name pixel is taken"),
    ],
)
def test_a_faulty_loss_is_named(recipe, entry, message):
    with pytest.raises(SrganError, match=message):
        load_options(recipe, [f"train:losses=[{entry}]"])


class Brightening(Network):
    def forward(self, images):
        self.seen = images
        return images + 0.2


def test_a_model_for_aligned_faces_gets_them_and_leaves_no_seam(third_party):
    net = Brightening(SpandrelSpec("Faces", 1, wants_faces=True))
    photo = np.asarray(portraits()["astronaut"].rotate(20, Image.Resampling.BICUBIC)) // 2
    upscaler = Upscaler(net, scale=2)
    change = upscaler(photo).astype(int) - Image.fromarray(photo).resize((1024, 1024))
    change = np.asarray(Image.fromarray(change[..., 1].astype("f")).reduce(8))
    assert (change.max(), abs(change[-1]).max()) == pytest.approx((51, 0), abs=3)
    assert max(abs(np.diff(change, axis=axis)).max() for axis in (0, 1)) < 14
    crop = Image.fromarray((net.seen[0].permute(1, 2, 0) * 510).clamp(0, 255).byte().numpy())
    eyes = upscaler._aligned.detector(crop)[0].landmarks[:2]
    assert eyes == pytest.approx(np.array([[193, 240], [319, 240]]), abs=14)


def test_gfpgan_with_random_weights_changes_the_face_alone(cli, tmp_path, third_party):
    torch.save({"params_ema": archs.GFPGAN.GFPGAN().state_dict()}, tmp_path / "gfpgan.pth")
    (photo := portraits()["astronaut"].reduce(2)).save(tmp_path / "a.png")
    model = ["--model", tmp_path / "gfpgan.pth"]
    assert cli("upscale", tmp_path / "a.png", "-o", tmp_path / "b.png", *model)[0] == 0
    (tmp_path / "gfpgan.pth").unlink()
    changed = (np.asarray(Image.open(tmp_path / "b.png")) != photo).any(2)
    assert changed[50:70, 100:120].mean() > 0.9
    assert not changed[150:].any()


def test_another_tool_is_scored_beside_ours_as_the_judge_scores_it(cli, faces, tmp_path):
    needs_shared()
    esrgan, conditions = SHARED / "models/realesr-general-x4v3.safetensors", ["--condition", "dim"]
    assert cli("evaluate", faces, "-o", tmp_path / "in", "--write-inputs", *conditions)[0] == 0
    theirs = spandrel.ModelLoader().load_from_file(esrgan).eval()
    (results := tmp_path / "theirs/dim").mkdir(parents=True)
    for path in (tmp_path / "in/dim").iterdir():
        large = theirs(torch.tensor(np.asarray(Image.open(path))).permute(2, 0, 1)[None] / 255)
        image = Image.fromarray((large[0].permute(1, 2, 0) * 255).round().byte().numpy())
        image.resize((64, 64), Image.Resampling.LANCZOS).save(results / path.name)
    expected = judge().score(faces, results, 2)["psnr_y"]
    for path in list(results.iterdir()):
        path.rename(path.with_stem(f"{path.stem}_out"))
    options = ["--results", f"Real-ESRGAN={results.parent}", "--no-lpips", "--scale", 2]
    options += ["--model", "face-x2", "--model", esrgan]
    assert cli("evaluate", faces, "-o", tmp_path / "report", *options)[0] == 0
    rows = rows_of(tmp_path / "report/scores.csv")
    for method, tolerance in (("Real-ESRGAN", 1e-3), (esrgan.stem, 0.02)):
        scores = [float(row["psnr_y"]) for row in rows if row["method"] == method]
        assert np.mean(scores) == pytest.approx(expected, abs=tolerance)
    (results / "b_out.png").unlink()
    assert (
        "no single result for b.png"
        in cli("evaluate", faces, "-o", tmp_path / "report", *options)[1]
    )
