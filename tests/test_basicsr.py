"""BasicSR's option files here, and our SwinIR there. BasicSR itself is the reference."""

import subprocess
import sys

import pytest
import torch
import yaml
from helpers import basicsr_module, files_in, metrics, scrambled, small_spec
from PIL import Image

from srgan import SrganError, Upscaler
from srgan.media.images import read_rgb
from srgan.media.tensors import to_array, to_tensor
from srgan.nets.critics import UNetCritic, VggStyleCritic
from srgan.runs.options import Training
from srgan.runs.schedule import Schedule
from srgan.training.adversarial import CriticObjective
from srgan.training.options import (
    GanOptions,
    PerceptualOptions,
    PixelOptions,
    load_options,
)
from srgan.training.trainer import train
from srgan.training.vgg_passes import VggPasses
from srgan.weights.checkpoints import with_derived
from srgan.weights.generators import fingerprint, load_generator

STOCK = """\
name: stock
model_type: SwinIRModel
scale: 2
num_gpu: 0
manual_seed: 0
find_unused_parameters: false
datasets:
  train:
    name: DIV2K
    type: PairedImageDataset
    dataroot_gt: gt
    dataroot_lq: lq
    meta_info_file: meta.txt
    filename_tmpl: '{}x2'
    io_backend: {type: disk}
    gt_size: 32
    use_hflip: true
    use_rot: true
    num_worker_per_gpu: 0
    batch_size_per_gpu: 2
    dataset_enlarge_ratio: 100
    prefetch_mode: ~
  val:
    name: Set5
    type: PairedImageDataset
    dataroot_gt: gt
    dataroot_lq: lq
    filename_tmpl: '{}x2'
    io_backend: {type: disk}
  val_2: {name: Set14, type: PairedImageDataset, dataroot_gt: gt, dataroot_lq: lq,
    filename_tmpl: '{}x2', io_backend: {type: disk}}
network_g: {type: SwinIR, upscale: 2, in_chans: 3, img_size: 16, window_size: 8, img_range: 1.,
  depths: [2, 3], embed_dim: 16, num_heads: [2, 4], mlp_ratio: 2, upsampler: 'pixelshuffledirect',
  resi_connection: '1conv'}
path: {pretrain_network_g: ~, strict_load_g: true, resume_state: ~}
train:
  ema_decay: 0.999
  optim_g: {type: Adam, lr: !!float 2e-4, weight_decay: 0, betas: [0.9, 0.99]}
  scheduler: {type: MultiStepLR, milestones: [2, 3], gamma: 0.5}
  total_iter: 4
  warmup_iter: -1
  pixel_opt: {type: L1Loss, loss_weight: 1.0, reduction: mean}
val:
  val_freq: !!float 5e3
  save_img: true
  pbar: false
  metrics:
    psnr: {type: calculate_psnr, crop_border: 2, test_y_channel: false}
    ssim: {type: calculate_ssim, crop_border: 4, test_y_channel: true}
logger:
  print_freq: 1
  save_checkpoint_freq: !!float 5e3
  use_tb_logger: false
  wandb: {project: ~, resume_id: ~}
dist_params: {backend: nccl, port: 29500}
"""
GAN = [
    "model_type=SRGANModel",
    "network_d={type: UNetDiscriminatorSN, num_in_ch: 3, num_feat: 4, skip_connection: true}",
    "train:optim_d={type: Adam, lr: 1e-4, weight_decay: 0, betas: [0.9, 0.99]}",
    "train:gan_opt={type: GANLoss, gan_type: vanilla, real_label_val: 1.0, loss_weight: 0.1}",
]
GAN_TYPES = ["vanilla", "lsgan", "wgan", "wgan_softplus", "hinge"]


def write_pairs(root, face):
    for folder, side, suffix in (("gt", 128, ""), ("lq", 64, "x2")):
        (root / folder).mkdir()
        for turn, name in enumerate("abc"):
            face.rotate(90 * turn).resize((side, side)).save(root / f"{folder}/{name}{suffix}.png")
    (root / "meta.txt").write_text("a.png (128,128,3)\nb.png (128,128,3)\n")


@pytest.fixture
def stock(tmp_path, face, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs(tmp_path, face)
    (tmp_path / "stock.yml").write_text(STOCK)
    return tmp_path / "stock.yml"


def run(recipe, *overrides):
    return train(load_options(recipe, overrides)).parents[1]


@pytest.fixture(scope="module")
def vgg19(tmp_path_factory):
    from torchvision.models import vgg

    features = vgg.make_layers(vgg.cfgs["E"])
    for layer in features:
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    path = tmp_path_factory.mktemp("vgg") / "random.pth"
    torch.save(features.state_dict(prefix="features."), path)
    return features, path


def test_a_stock_file_runs_as_it_is_with_basicsrs_own_scores(cli, stock):
    status, said = cli("train", "-opt", stock, "--launcher", "none")
    assert status == 0
    assert "2 images" in said
    assert "datasets:train:dataset_enlarge_ratio" in said
    folder = stock.parent / "experiments/stock"
    lines = metrics(folder)
    assert [line["lr"] for line in lines if "lr" in line] == [2e-4, 2e-4, 1e-4, 5e-5]
    assert "visualization/val_2/4/c.png" in files_in(folder)
    theirs, upscaler, scores = basicsr_module("metrics"), Upscaler.load(folder), []
    for name in "abc":
        result = to_array(upscaler(to_tensor(Image.open(f"lq/{name}x2.png"))))[..., ::-1]
        pair = result, to_array(to_tensor(Image.open(f"gt/{name}.png")))[..., ::-1]
        psnr = theirs.calculate_psnr(*pair, 2)
        scores.append([psnr, theirs.calculate_ssim(*pair, 4, test_y_channel=True)])
    expected = torch.tensor(scores).mean(0).tolist()
    assert [lines[-1]["psnr"], lines[-1]["val_2/ssim"]] == pytest.approx(expected, abs=1e-3)
    assert load_options(folder / "options.yml") == load_options(stock)


@pytest.mark.parametrize("workers", [0, 1])
def test_lmdb_gives_the_same_weights_as_folders(stock, workers):
    make = basicsr_module("utils.lmdb_util").make_lmdb_from_imgs
    make("gt", "gt.lmdb", ["a.png", "b.png"], ["a", "b"])
    make("lq", "lq.lmdb", ["ax2.png", "bx2.png"], ["a", "b"])
    from_folders = fingerprint(load_generator(run(stock)))
    databases = "{dataroot_gt: gt.lmdb, dataroot_lq: lq.lmdb, io_backend: {type: lmdb}}"
    changes = f"datasets:train={databases}", f"datasets:train:num_worker_per_gpu={workers}"
    assert fingerprint(load_generator(run(stock, *changes))) == from_folders


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("model_type=RealESRGANModel", "model_type is 'RealESRGANModel'"),
        ("datasets:train:type=RealESRGANDataset", "datasets:train:type"),
        ("datasets:train:io_backend:type=memcached", "io_backend:type"),
        ("datasets:train:mean=[0.5, 0.5, 0.5]", "datasets:train:mean"),
        ("logger:wandb:project=mine", "logger:wandb:project"),
        ("network_g:drop_path_rate=0.1", "network_g:drop_path_rate"),
        ("train:optim_g:momentum=0.9", "momentum is for SGD"),
        ("train:scheduler:eta_min=1e-7", "eta_min"),
        ("train:ldl_opt={type: L1Loss}", "train:ldl_opt"),
        ("train:gan_opt={gan_type: hinge}", "SRGANModel"),
        ("val:metrics:niqe={type: calculate_niqe}", "calculate_niqe"),
    ],
)
def test_a_key_that_cannot_be_honoured_is_refused_by_name(stock, change, named):
    with pytest.raises(SrganError, match=named):
        load_options(stock, [change])


@pytest.mark.parametrize("gan_type", GAN_TYPES)
def test_gan_files_train_and_their_losses_are_basicsrs(stock, gan_type):
    changes = f"train:gan_opt:gan_type={gan_type}", "train:net_d_iters=2", "datasets:val_2=null"
    lines = metrics(run(stock, *GAN, *changes, "train:net_d_init_iters=2"))
    assert [line["step"] for line in lines if "critic_loss" in line] == [1, 2, 3, 4]
    assert [line["step"] for line in lines if "pixel" in line] == [4]
    theirs = basicsr_module("losses.gan_loss").GANLoss(gan_type, 0.9, 0.1)
    options = GanOptions(
        gan_type=gan_type, real_label_val=0.9, fake_label_val=0.1, penalty_weight=0
    )
    ours, (real, fake) = CriticObjective(lambda x: x, options), torch.randn(2, 3, 1, 4, 4)
    expected = theirs(real, True, is_disc=True) + theirs(fake, False, is_disc=True)
    torch.testing.assert_close(ours(real, fake, None)["loss"], expected)
    torch.testing.assert_close(ours.generator_loss(fake), theirs(fake, True))


def test_the_critics_are_basicsrs():
    archs = basicsr_module("archs.discriminator_arch")
    for ours, theirs, side in [
        (UNetCritic(4), archs.UNetDiscriminatorSN(3, 4), 32),
        (UNetCritic(4, False), archs.UNetDiscriminatorSN(3, 4, False), 32),
        (VggStyleCritic(2), archs.VGGStyleDiscriminator(3, 2), 128),
        (VggStyleCritic(2, 256), archs.VGGStyleDiscriminator(3, 2, 256), 256),
    ]:
        ours.load_state_dict(theirs.state_dict())
        images = torch.rand(2, 3, side, side)
        torch.testing.assert_close(ours(images), theirs(images))


def test_an_esrgan_style_file_starts_from_published_weights(stock, vgg19):
    plain, averaged = (scrambled(small_spec(img_size=16)) for _ in range(2))
    torch.save({"params": with_derived(plain), "params_ema": with_derived(averaged)}, "g.pth")
    torch.save({"params": VggStyleCritic(2).state_dict()}, "d.pth")
    changes = [
        *GAN[:1],
        *GAN[2:],
        "network_d={type: VGGStyleDiscriminator, num_in_ch: 3, num_feat: 2}",
        "datasets:train:gt_size=128",
        f"train:perceptual_opt={{layer_weights: {{conv3_4: 1}}, vgg_weights: '{vgg19[1]}'}}",
        "train:total_iter=1",
        "path={pretrain_network_g: g.pth, pretrain_network_d: d.pth}",
    ]
    folder = run(stock, *changes)
    first = torch.load(folder / "training_states/0.state")["learner"]
    torch.testing.assert_close(first["generator"], plain.state_dict())
    torch.testing.assert_close(first["critic"], torch.load("d.pth")["params"])
    assert metrics(folder)[1]["perceptual"] > 0
    first = torch.load(
        run(stock, *changes, "path:param_key_g=params_ema") / "training_states/0.state"
    )
    torch.testing.assert_close(first["learner"]["generator"], averaged.state_dict())
    with pytest.raises(SrganError, match=r"d\.pth: not the network of network_d"):
        run(stock, *changes, "network_d:num_feat=4")


@pytest.mark.parametrize("criterion", ["l1", "fro"])
def test_the_vgg19_loss_is_basicsrs(vgg19, monkeypatch, criterion):
    vgg = basicsr_module("archs.vgg_arch").vgg
    monkeypatch.setattr(vgg, "vgg19", lambda **_: type("Net", (), {"features": vgg19[0]}))
    settings = {"layer_weights": {"conv1_2": 0.1, "conv5_4": 1}, "style_weight": 1}
    settings |= {"criterion": criterion, "range_norm": True, "vgg_type": "vgg19"}
    theirs = basicsr_module("losses.basic_loss").PerceptualLoss(**settings)
    ours = PerceptualOptions(**settings, vgg_weights=vgg19[1]).as_losses(start=0)
    pair = torch.rand(2, 2, 3, 32, 32)
    values = tuple(loss.build(VggPasses())(None, *pair) for loss in ours)
    torch.testing.assert_close(values, theirs(*pair), rtol=1e-3, atol=0)


@pytest.mark.parametrize("kind", ["L1Loss", "MSELoss", "CharbonnierLoss"])
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_the_pixel_losses_are_basicsrs(kind, reduction):
    theirs = getattr(basicsr_module("losses.basic_loss"), kind)(reduction=reduction)
    pair, options = torch.rand(2, 2, 3, 8, 8), PixelOptions(type=kind, reduction=reduction)
    torch.testing.assert_close(options.between(*pair), theirs(*pair))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("MultiStepRestartLR", {"milestones": [3, 5, 12]}),
        (
            "MultiStepRestartLR",
            {"milestones": [3, 12], "gamma": 0.5, "restarts": [0, 8], "restart_weights": [1, 0.7]},
        ),
        (
            "CosineAnnealingRestartLR",
            {"periods": [6, 9], "restart_weights": [1, 0.5], "eta_min": 0.1},
        ),
    ],
)
def test_the_schedules_are_basicsrs(kind, settings):
    optimiser = torch.optim.SGD([torch.zeros(1)], 2)
    theirs = getattr(basicsr_module("models.lr_scheduler"), kind)(optimiser, **settings)
    ours = Schedule(Training(total_iter=15, warmup_iter=-1, scheduler={"type": kind} | settings))
    for _ in range(15):
        assert ours.learning_rate(2) == pytest.approx(theirs.get_last_lr()[0])
        for advance in (optimiser.step, theirs.step, ours.advance):
            advance()


@pytest.mark.parametrize("kind", ["AdamW", "Adamax", "SGD", "ASGD", "RMSprop", "Rprop"])
def test_each_optimiser_moves_the_weights(recipe, kind):
    folder = run(recipe, f"train:optim_g:type={kind}", "train:total_iter=1", "datasets:val=null")
    before, after = (
        torch.load(folder / f"training_states/{step}.state")["learner"]["generator"]
        for step in (0, 1)
    )
    assert not torch.equal(before["upsample.0.bias"], after["upsample.0.bias"])


def test_one_import_trains_our_swinir_in_basicsr(stock):
    plain = basicsr_module("archs.swinir_arch").SwinIR
    program = "import srgan.basicsr_arch, basicsr.train; basicsr.train.train_pipeline('.')"
    done = subprocess.run(
        [sys.executable, "-c", program, "-opt", stock], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert "Network: SrganSwinIR" in done.stderr
    saved = stock.parent / "experiments/stock/models/net_g_latest.pth"
    reference = plain(**yaml.safe_load(STOCK)["network_g"]).eval()
    reference.load_state_dict(torch.load(saved)["params_ema"])
    image = to_tensor(read_rgb(stock.parent / "lq/ax2.png"))
    torch.testing.assert_close(load_generator(saved)(image), reference(image), atol=1e-4, rtol=0)
