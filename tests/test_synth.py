import json
import os
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from helpers import files_in, needs_shared, rows_of
from PIL import Image, ImageEnhance, ImageFilter

from srgan.fer import training
from srgan.fer.options import TrainingFaces
from srgan.fer.sets import read_set
from srgan.fer.synth import realism
from srgan.fer.synth.prompts import FACTORS, prompt_grid


@pytest.fixture(scope="module")
def tiny_sdxl(tmp_path_factory):
    """SDXL's real classes with random weights, saved as a pipeline's folder."""
    import diffusers
    import transformers

    folder, letters = tmp_path_factory.mktemp("sdxl"), "abcdefghijklmnopqrstuvwxyz,-"
    words = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{each}</w>" for each in letters)]
    (folder / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(words)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer.from_pretrained(folder, model_max_length=300)
    text = transformers.CLIPTextConfig(
        vocab_size=len(words),
        max_position_embeddings=300,
        **dict.fromkeys(("hidden_size", "intermediate_size", "projection_dim"), 8),
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=0,
        eos_token_id=1,
    )
    unet = diffusers.UNet2DConditionModel(
        sample_size=16,
        block_out_channels=(8, 8),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        norm_num_groups=2,
        attention_head_dim=2,
        cross_attention_dim=16,
        addition_embed_type="text_time",
        addition_time_embed_dim=2,
        projection_class_embeddings_input_dim=6 * 2 + 8,
    )
    vae = diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=2)
    encoders = transformers.CLIPTextModel(text), transformers.CLIPTextModelWithProjection(text)
    diffusers.StableDiffusionXLPipeline(
        vae, *encoders, tokenizer, tokenizer, unet, diffusers.EulerDiscreteScheduler()
    ).save_pretrained(folder / "pipeline")
    return folder / "pipeline"


def test_the_grid_is_balanced_seeded_and_only_grows(cli, tmp_path):
    assert cli("fer", "synth", "-o", tmp_path, "--prompts-only")[0] == 0
    rows = rows_of(tmp_path / "prompts.csv")
    assert len({row["seed"] for row in rows}) == len(rows) == 7 * 300
    for name, values in FACTORS.items():
        counts = Counter((row["label"], row[name]) for row in rows)
        assert set(counts.values()) == {300 // len(values)}
        assert all(row[name] in row["prompt"] for row in rows)
    assert [row["prompt"] for row in rows[:35]] == [each.text for each in prompt_grid(5)]
    assert prompt_grid(5) != prompt_grid(5, seed=1)


def test_generation_resumes_to_the_same_pictures(third_party, cli, tiny_sdxl, tmp_path):
    synth = ["fer", "synth", "-o", tmp_path, "--pipeline", tiny_sdxl, "--per-class", 1, "--steps"]
    status, said = cli(*synth, 2)
    assert (status, "7 new pictures" in said) == (0, True)
    assert {row["status"] for row in rows_of(tmp_path / "filters.csv")} == {"no_face"}
    pictures = {path: path.read_bytes() for path in tmp_path.glob("generated/*/*.png")}
    assert len(set(pictures.values())) == 7
    (tmp_path / "generated/sad/00000.png").unlink()
    assert "1 new pictures" in cli(*synth, 2)[1]
    assert pictures == {path: path.read_bytes() for path in pictures}
    assert "other settings" in cli(*synth, 3)[1]


def test_each_filter_drops_its_own(third_party, cli, expressions, tmp_path, monkeypatch):
    monkeypatch.setattr(realism, "STEPS", 5)
    paths = sorted((needs_shared() / "faces/val").iterdir())
    for label in ("happy", "sad"):
        (tmp_path / "in" / label).mkdir(parents=True)
    for path in paths[:4]:
        shutil.copy(path, tmp_path / "in/happy")
    Image.open(paths[0]).resize((200, 200)).save(tmp_path / "in/sad/again.jpg")
    Image.new("RGB", (99, 99), "red").save(tmp_path / "in/sad/wall.png")
    ImageEnhance.Contrast(Image.open(paths[5])).enhance(0.25).save(tmp_path / "in/sad/flat.png")
    synth = [
        "fer",
        "synth",
        "--images",
        tmp_path / "in",
        "-o",
        tmp_path / "out",
        "--min-entropy",
        6,
    ]
    status, said = cli(*synth)
    assert status == 0, said
    assert len(files_in(tmp_path / "out/faces")) == 4
    assert cli(*synth, "--real", expressions, "--drop", 0.25)[0] == 0
    statuses = [row["status"] for row in rows_of(tmp_path / "out/filters.csv")]
    assert sorted(statuses[:4]) == ["kept", "kept", "kept", "unrealistic"]
    assert statuses[4:] == ["near_duplicate", "low_entropy", "no_face"]
    faces = [Image.open(path) for path in tmp_path.glob("out/faces/happy/*")]
    assert [(face.mode, face.size) for face in faces] == [("L", (48, 48))] * 3
    shutil.copy(paths[0], tmp_path / "out/faces/happy/mine.png")
    assert "mine.png: exists, and srgan has no record" in cli(*synth)[1]


def test_the_critic_scores_faces_like_the_real_ones_higher():
    paths = sorted((needs_shared() / "faces/test").iterdir())
    sharp = [Image.open(path).convert("L").resize((48, 48)) for path in paths]
    waxy = [face.filter(ImageFilter.MedianFilter()) for face in sharp]
    sharp, waxy = (torch.from_numpy(np.stack(faces))[:, None] for faces in (sharp, waxy))
    score = realism.train_critic(sharp[::2], waxy[::2], 0)
    assert (score(sharp[1::2]) > score(waxy[1::2])).all()


def test_synthetic_faces_reach_training_alone_at_their_share(expressions, tmp_path):
    synthetic = shutil.copytree(expressions / "test", tmp_path / "synthetic")
    Image.new("L", (48, 48), 9).save(synthetic / "sad/new.png")
    plain = training._choose_faces(TrainingFaces(dataroot=expressions))
    real, extra, val = training._choose_faces(
        TrainingFaces(dataroot=expressions, synthetic=synthetic)
    )
    assert [each.name for each in extra] == ["sad/new.png"]
    assert [each.name for each in real + val] == [each.name for each in plain[0] + plain[2]]
    assert (training._pool(90, 7, 0.25, 0) >= 90).mean() == 0.25


def test_the_study_pairs_seeds_and_reuses_finished_runs(cli, fer_recipe, expressions, tmp_path):
    for example in read_set(expressions)[::6]:
        (path := tmp_path / "made" / example.name.split("/", 1)[1]).parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(255 - example.load()).save(path)
    study = [
        "fer",
        "study",
        tmp_path / "made",
        "-opt",
        fer_recipe,
        "-o",
        tmp_path / "out",
        "--seeds",
        2,
    ]
    status, said = cli(*study, "--shares", 0.5)
    assert (status, "with 2 seeds there are too few to judge 50% synthetic" in said) == (0, True)
    rows = rows_of(tmp_path / "out/scores.csv")
    assert [(row["share"], row["seed"]) for row in rows] == [
        ("0", "0"),
        ("0.5", "0"),
        ("0", "1"),
        ("0.5", "1"),
    ]
    assert "F1 of sad" in (tmp_path / "out/report.html").read_text()
    assert cli(*study, "--shares", 0.5)[1].count("Resuming") == 4
    assert rows_of(tmp_path / "out/scores.csv") == rows


def test_a_folder_with_no_record_continues_if_it_is_as_the_first_release_left_it(
    cli, tmp_path, monkeypatch
):
    synth = ["fer", "synth", "-o", tmp_path / "out", "--prompts-only", "--per-class", 1]
    for release in ("first", "second"):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / release))
        assert cli(*synth)[0] == 0
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "third"))
    os.utime(table := tmp_path / "out/prompts.csv", (0, table.stat().st_mtime + 60))
    assert "prompts.csv: exists" in cli(*synth)[1]
