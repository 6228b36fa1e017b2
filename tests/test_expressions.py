import pickle
import shutil
import tarfile

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
import torchvision
from helpers import ROOT, metrics, needs_shared, rows_of
from PIL import Image
from torchvision import transforms

from srgan import Bridge, Enhance, SrganError, Upscaler
from srgan.classifiers.files import load_classifier
from srgan.classifiers.networks import ClassifierSpec, build_network
from srgan.data.labels import EXPRESSIONS
from srgan.fer import inputs
from srgan.fer.augmentation import augment
from srgan.fer.options import Augmentation, load_options
from srgan.fer.training import train
from srgan.media.tensors import IMAGENET_MEAN, IMAGENET_STD
from srgan.runs.run_folder import RunFolder


@pytest.fixture(scope="module")
def upscaler():
    return Upscaler.load("face-x2-fast", device="cpu")


@pytest.fixture(scope="module")
def fer2013(tmp_path_factory):
    """Every sixth face of the test folder."""
    root = tmp_path_factory.mktemp("fer2013")
    with tarfile.open(needs_shared() / "fer2013.tar.xz") as archive:
        tested = [each for each in archive if each.isfile() and "/test/" in each.name]
        archive.extractall(root, tested[::6], filter="data")
    return root / "fer2013/test"


@pytest.mark.parametrize(
    "build",
    [
        lambda: torchvision.models.squeezenet1_1(num_classes=7),
        lambda: timm.create_model("resnet10t", num_classes=7),
    ],
    ids=["torchvision", "timm"],
)
def test_the_bridge_feeds_a_foreign_classifier_as_it_expects(upscaler, build):
    model, grey = build().eval(), torch.rand(2, 1, 24, 24)
    side = getattr(model, "pretrained_cfg", {"input_size": [224]})["input_size"][-1]
    resized = F.interpolate(upscaler(grey), side, mode="bicubic", antialias=True).clamp(0, 1)
    by_hand = transforms.Normalize(IMAGENET_MEAN, IMAGENET_STD)(resized.repeat(1, 3, 1, 1))
    scores = Bridge(upscaler, model)(grey)
    torch.testing.assert_close(scores, model(by_hand))
    scores.sum().backward()
    assert next(model.parameters()).grad.any()


def test_a_function_gets_grey_at_its_size_and_its_probabilities_are_kept(upscaler):
    seen = []

    def function(batch):
        seen.append(batch)
        return np.tile([0.25, 0.75], (len(batch), 1))

    settings = {"labels": ["Sadness", "happy"], "size": 20, "channels": 1, "mean": 0.5, "std": 0.5}
    bridge = Bridge(upscaler, function, **settings)
    assert bridge.probabilities(torch.full((1, 3, 9, 13), 0.25)).tolist() == [[0.25, 0.75]]
    assert bridge.labels == ["sad", "happy"]
    torch.testing.assert_close(seen[0], torch.full((1, 1, 20, 20), -0.5), atol=0.03, rtol=0)
    with pytest.raises(SrganError, match="2 scores a face, for 7 labels"):
        Bridge(None, function, labels=EXPRESSIONS).probabilities(torch.rand(1, 3, 8, 8))


def test_the_transform_composes_and_travels_to_a_worker(face):
    enhance = Enhance(Upscaler.load("face-x2-fast", engine="openvino", device="cpu"))
    steps = pickle.loads(pickle.dumps(transforms.Compose([enhance, transforms.ToTensor()])))
    small = face.resize((24, 24)).convert("L")
    torch.testing.assert_close(
        steps(small), enhance(transforms.ToTensor()(small)), atol=0.01, rtol=0
    )


class Keras(torch.nn.Module):
    """Channels last, and probabilities out: happy if the top is brighter than the bottom."""

    def forward(self, images):
        halves = [part.mean((1, 2, 3)) for part in images.chunk(2, 1)]
        return (100 * torch.stack(halves, 1)).softmax(1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_onnx_and_python_classifiers_work_from_the_command_line(cli, expressions, tmp_path):
    torch.onnx.export(Keras(), torch.rand(5, 32, 32, 1), tmp_path / "net.onnx", dynamo=False)
    (tmp_path / "mine.py").write_text(
        "import torch\ndef scores(x):\n"
        "    return torch.stack([h.mean((1, 2, 3)) for h in x.chunk(2, 2)], 1)"
    )
    predict = ["fer", "predict", expressions / "test", "-o", tmp_path / "a.csv", "--model", "none"]
    assert "--labels" in cli(*predict, "--classifier", tmp_path / "net.onnx")[1]
    expected = [
        ["down", "up"][int(pixels[:24].mean() > pixels[24:].mean())]
        for pixels in (
            np.asarray(Image.open(path)) for path in sorted(expressions.glob("test/*/*"))
        )
    ]
    for name in ("net.onnx", "mine.py:scores"):
        assert cli(*predict, "--classifier", tmp_path / name, "--labels", "up", "down")[0] == 0
        assert [row["label"] for row in rows_of(tmp_path / "a.csv")] == expected


def test_predict_gives_every_file_a_row_that_stays_text(cli, face, tmp_path):
    (folder := tmp_path / "in").mkdir()
    face.resize((30, 40)).save(folder / "=1+1.png")
    (folder / "b.jpg").write_bytes(b"broken")
    face.save(folder / "c.png")
    status, said = cli("fer", "predict", folder, "-o", tmp_path / "out.csv")
    assert (status, "b.jpg" in said) == (1, True)
    first, broken, last = rows_of(tmp_path / "out.csv")
    assert [first["file"], broken["status"], broken["label"]] == ["'=1+1.png", "unreadable", ""]
    assert sum(float(last[label]) for label in EXPRESSIONS) == pytest.approx(1, abs=1e-4)
    assert last["label"] == max(EXPRESSIONS, key=lambda label: float(last[label]))


def test_faces_in_photos_are_found_and_classified(third_party, cli, face, tmp_path):
    (folder := tmp_path / "in").mkdir()
    Image.new("RGB", (99, 99)).save(folder / "empty.png")
    Image.fromarray(np.hstack([np.asarray(face.resize((200, 200)))] * 2)).save(folder / "two.png")
    assert cli("fer", "predict", folder, "-o", tmp_path / "out.csv", "--faces")[0] == 0
    rows = rows_of(tmp_path / "out.csv")
    assert [(row["status"], row["label"]) for row in rows] == [
        ("no_face", ""),
        *[("ok", "happy")] * 2,
    ]
    assert abs(int(rows[1]["left_px"]) - int(rows[2]["left_px"])) == pytest.approx(200, abs=5)


def test_the_bundled_classifier_is_small_accurate_and_helped_by_enhancement(cli, fer2013, tmp_path):
    assert (ROOT / "srgan/classifiers/fer-small.safetensors").stat().st_size <= 10**7
    status, said = cli("fer", "compare", fer2013, "-o", tmp_path, "--condition", "harsh")
    assert (status, "face-x2-fer" in said) == (0, True)
    rows = rows_of(tmp_path / "scores.csv")
    native, bicubic, enhanced = (
        np.mean([int(row["correct"]) for row in rows if row["method"] == method])
        for method in ("native", "bicubic", "enhanced")
    )
    assert native > 0.65  # A sixth of the faces leaves two points of standard error.
    assert enhanced > max(0.53, bicubic + 0.08)
    assert enhanced > (native + bicubic) / 2


def test_the_tuned_upscaler_is_the_default_before_the_bundled_classifier_alone():
    assert Bridge().upscaler.name == "face-x2-fer"
    assert Bridge().enhanced(torch.rand(2, 3, 24, 24)).shape == (2, 1, 48, 48)
    assert Bridge(classifier=ROOT / "tests/released/v1").upscaler.name == "face-x2"


def test_the_bundled_classifier_is_unsure_of_a_picture_with_no_face():
    noise = torch.rand(8, 1, 48, 48, generator=torch.Generator().manual_seed(0))
    ramp = torch.linspace(0.2, 0.8, 48).expand(1, 1, 48, 48)
    assert Bridge().probabilities(torch.cat([noise, ramp, ramp.mT])).max() < 0.5


def test_a_classifier_of_format_1_gives_what_it_gave():
    stripes = (0.5 + 0.4 * (torch.arange(48) / 2).sin()).expand(1, 1, 48, 48)
    found = load_classifier(ROOT / "tests/released/v1").probabilities(
        torch.cat([stripes, stripes.mT, (stripes + stripes.mT) / 2])
    )
    assert found[:, 0].tolist() == pytest.approx([1, 0, 0.04104], abs=1e-3)


@pytest.mark.curves
def test_training_learns_and_compare_leaves_out_training_faces(
    cli, fer_recipe, expressions, tmp_path
):
    status, said = cli("fer", "train", "-opt", fer_recipe, "--force_yml", "train:epochs=4")
    assert status == 0
    assert "100.0 on 12 faces; 100.0 without the 1 duplicates" in said
    run = tmp_path / "runs/quick"
    assert metrics(run)[-1] == {"step": 32, "accuracy": 1}
    options = ["--classifier", run, "--rival", run, "--condition", "untouched"]
    status, said = cli("fer", "compare", expressions, "-o", tmp_path / "out", *options)
    assert "with 11 distinct faces there are too few to judge" in said
    rows = rows_of(tmp_path / "out/scores.csv")
    assert {row["method"] for row in rows} == {"native", "rival", "enhanced"}
    assert {row["duplicate_of"] for row in rows} == {"", "train/sad/0.png"}
    page = (tmp_path / "out/report.html").read_text()
    assert all(each in page for each in ("With duplicates", "Precision", "Confusions: face-x2"))


def test_a_stopped_run_resumes_to_the_same_bits_from_cached_faces(fer_recipe, monkeypatch):
    changes = ["upscaler=face-x2-fast", "datasets:train:degraded_share=0.5", "train:total_iter=4"]
    options = load_options(fer_recipe, [*changes, "logger:save_checkpoint_freq=2"])
    folder = RunFolder(train(options).parents[1])
    unbroken = folder.newest_state()["learner"]
    (folder.states / "4.state").unlink()
    monkeypatch.setattr(inputs, "each_of", None)
    train(options, auto_resume=True)
    resumed = folder.newest_state()["learner"]
    assert {"step": 2, "resumed": True} in metrics(folder.path)
    for key in ("classifier", "average"):
        torch.testing.assert_close(resumed[key], unbroken[key], atol=0, rtol=0)


@pytest.mark.parametrize("name", ["fer_paper", "fer_cpu", "fer_gpu"])
def test_every_recipe_takes_a_step_and_its_file_describes_itself(name, expressions, tmp_path):
    root = shutil.copytree(expressions, tmp_path / "set", ignore=shutil.ignore_patterns("[2-9]*"))
    changes = [
        f"datasets:train={{dataroot: '{root}', batch_size_per_gpu: 2}}",
        "train:total_iter=1",
    ]
    changes += [f"path:experiments_root={tmp_path}", "train:pretrained=false"]
    options = load_options(name, changes)
    classifier = load_classifier(train(options))
    assert metrics(tmp_path / name)[1]["skipped"] == 0
    assert (classifier.labels, classifier.size) == (["happy", "sad"], (options.network.size,) * 2)
    assert tuple(classifier.preprocessing) == options.network.preprocessing


@pytest.mark.parametrize(
    "name", ["VGG19", "AlexNet", "GoogLeNet", "ResNet", "mobilenetv3_small_050"]
)
def test_each_network_gives_a_score_for_each_class(name):
    net = build_network(ClassifierSpec(name, size=64), 5)
    assert net(torch.rand(2, 3, 64, 64)).shape == (2, 5)


def test_wrong_names_and_files_are_errors(cli, fer_recipe, recipe):
    with pytest.raises(SrganError, match="No network hf-hub:a/b"):
        build_network(ClassifierSpec("hf-hub:a/b"), 7)
    with pytest.raises(SrganError, match="not a classifier"):
        load_classifier(ROOT / "srgan/weights/bundled/face-x2.safetensors")
    with pytest.raises(SrganError, match="an expression classifier"):
        Upscaler.load(ROOT / "srgan/classifiers/fer-small.safetensors")
    assert (
        "no such data set"
        in cli("fer", "train", "-opt", fer_recipe, "--force_yml", "datasets:train:dataroot=x")[1]
    )


def test_augmentation_at_zero_changes_nothing():
    images, still = torch.rand(3, 1, 16, 16), {"rotation": 0, "zoom": (1, 1), "shift": 0}
    same = augment(images, Augmentation(use_hflip=False, **still), np.random.default_rng(0))
    torch.testing.assert_close(same, images, atol=1e-5, rtol=0)
    assert not torch.allclose(augment(images, Augmentation(), np.random.default_rng(0)), images)
