"""Tuning an upscaler for a classifier, and what makes a classifier's probabilities hold."""

import shutil

import pytest
import torch
from helpers import metrics

from srgan import SrganError
from srgan.classifiers.files import load_classifier
from srgan.fer import options as fer_options
from srgan.fer import training as fer_training
from srgan.media.images import read_rgb
from srgan.media.tensors import to_tensor
from srgan.training.options import load_options
from srgan.training.trainer import train

# Its first score is how much brighter the top of a picture is than the bottom.
OWN = """
import torch
def upright(images):
    score = 30 * (images[:, :, :24].mean((1, 2, 3)) - images[:, :, 24:].mean((1, 2, 3)))
    return torch.stack([score, -score], 1)
def blind(images):
    return upright(images).detach()
"""


def tuned(tmp_path, expressions, *overrides):
    (tmp_path / "own.py").write_text(OWN)
    settings = [
        f"datasets:train={{dataroot_gt: '{expressions}/train', batch_size_per_gpu: 8}}",
        f"path:experiments_root={tmp_path}",
        f"train:task_opt={{classifier: '{tmp_path}/own.py:upright', labels: [sad, happy]}}",
        "train={total_iter: 40, warmup_iter: 0}",
        "logger={print_freq: 10, use_tb_logger: false}",
    ]
    return metrics(train(load_options("tune_for_classifier", [*settings, *overrides])).parents[1])


def test_tuning_with_labels_lowers_the_classifier_s_loss(tmp_path, expressions):
    first, *_, last = tuned(tmp_path, expressions, "train:task_opt:label_share=1")
    assert last["task"] < 0.7 * first["task"]
    assert last["task_share"] == pytest.approx(0.95, abs=0.01)


def test_the_bundled_classifier_tunes_without_labels(tmp_path, expressions):
    own = "train:task_opt={classifier: fer-small, labels: null}"
    assert tuned(tmp_path, expressions, own, "train:total_iter=3")[-1]["task"] > 0


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("train:task_opt:classifier={}/own.py:blind", "no gradients"),
        ("train:task_opt:labels=null", "give its labels"),
        ("train:task_opt={{labels: [sad, angry], label_share: 1}}", "in no folder named"),
    ],
)
def test_what_cannot_be_tuned_for_is_refused(tmp_path, expressions, override, complaint):
    with pytest.raises(SrganError, match=complaint):
        tuned(tmp_path, expressions, override.format(tmp_path))


def test_the_temperature_undoes_overconfidence():
    logits = torch.randn(4000, 5)
    classes = torch.multinomial(logits.softmax(1), 1)[:, 0]
    assert fer_training._temperature(2.5 * logits, classes) == pytest.approx(2.5, rel=0.1)


def test_a_student_learns_with_mixup_and_keeps_its_temperature(fer_recipe):
    teacher = fer_training.train(fer_options.load_options(fer_recipe))
    more = [
        "name=student",
        f"train:teachers=[{teacher}, {teacher}]",
        "network:width=8",
        "augmentation={mixup: 0.4, faceless_share: 0.5}",
    ]
    student = load_classifier(fer_training.train(fer_options.load_options(fer_recipe, more)))
    faces = torch.rand(3, 1, 48, 48)
    assert student.temperature != 1
    expected = (student(faces) / student.temperature).softmax(1)
    torch.testing.assert_close(student.probabilities(faces), expected)
    with pytest.raises(SrganError, match="its classes are not"):
        fer_training.train(fer_options.load_options(fer_recipe, ["train:teachers=[fer-small]"]))


@pytest.mark.parametrize("once", [False, True])
def test_a_student_believes_its_teacher_over_the_labels(fer_recipe, expressions, tmp_path, once):
    def trained(*overrides):
        quick = ["network:width=4", "train={total_iter: 40, ema_decay: 0, optim: {lr: 1e-2}}"]
        return fer_training.train(fer_options.load_options(fer_recipe, [*quick, *overrides]))

    for label, other in (("happy", "sad"), ("sad", "happy")):
        shutil.copytree(expressions / "train" / label, tmp_path / "swapped/train" / other)
    teacher = trained(f"datasets:train:dataroot={tmp_path / 'swapped'}")
    lessons = f"train={{teachers: ['{teacher}'], teacher_share: 0.9, teach_once: {once}}}"
    student = load_classifier(
        trained("name=student", lessons).with_name("classifier_latest.safetensors")
    )
    happy = [to_tensor(read_rgb(path)) for path in (expressions / "test/happy").iterdir()]
    guesses = student.probabilities(torch.cat(happy)).argmax(1)
    assert {student.labels[guess] for guess in guesses} == {"sad"}


@pytest.fixture
def trained(fer_recipe):
    return lambda *overrides: fer_training.train(fer_options.load_options(fer_recipe, overrides))


def test_a_classifier_starts_from_another_and_remembers_its_faces(trained, expressions, tmp_path):
    first = trained("manual_seed=1")
    shutil.copytree(expressions / "test", tmp_path / "other/train")
    more = [f"train:start_from={first}", f"datasets:train:dataroot={tmp_path / 'other'}"]
    before, after = map(load_classifier, (first, trained("name=b", "train:optim:lr=1e-8", *more)))
    for ours, theirs in zip(after.parameters(), before.parameters(), strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    assert after.seen > before.seen
    with pytest.raises(SrganError, match="its network is not this run's"):
        trained("name=c", "network:type=ResNet", *more)


def test_classifiers_join_as_members_and_bear_8_bits(trained):
    parts = [trained(f"name=seed{seed}", f"manual_seed={seed}") for seed in (1, 2)]
    joining = [f"train:start_from=[{parts[0]}, {parts[1]}]", "train:weight_bits=8"]
    with pytest.raises(SrganError, match="set network:members=2"):
        trained("name=refused", *joining)
    joined = trained("name=joined", "network:members=2", "train:optim:lr=1e-8", *joining)
    assert joined.stat().st_size < 1.05 * parts[0].stat().st_size
    whole, faces = load_classifier(joined), torch.rand(3, 1, 48, 48)
    for member, part in zip(whole.model, map(load_classifier, parts), strict=True):
        for ours, theirs in zip(member.parameters(), part.parameters(), strict=True):
            assert (ours - theirs).abs().max() <= theirs.abs().max() / 250 + 1e-6
    torch.testing.assert_close(whole.model(faces), sum(each(faces) for each in whole.model) / 2)
    again = trained("name=again", "network:members=2", f"train:start_from={joined}")
    assert len(load_classifier(again).model) == 2
