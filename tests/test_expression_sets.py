import shutil

import numpy as np
import pytest
from helpers import rows_of
from PIL import Image

from srgan import SrganError
from srgan.fer import splits
from srgan.fer.sets import read_set

PIXELS = " ".join(["7"] * 2304)
USAGES = {"train": "Training", "test": "PublicTest"}


def as_csv(examples, path, header="emotion,pixels,Usage", line="{code},{pixels},{usage}"):
    lines = [
        line.format(
            code={"happy": 3, "sad": 4}[each.label],
            pixels=" ".join(map(str, each.load()[..., 0].ravel())),
            usage=USAGES[each.split],
        )
        for each in examples
    ]
    path.write_bytes("\n".join([header, *lines, ""]).encode())
    return path


def contents(examples):
    return [(each.label, each.split, splits.digest(each.load())) for each in examples]


def images(root, names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), number).save(root / name)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("emotion,pixels,Usage", "{code},{pixels},{usage}"),
        ("emotion, Usage, pixels", "{code}, {usage}, {pixels}"),
        ("\ufeffEMOTION;Pixels;usage\r\n;;\r", '{code};"{pixels}";{usage}\r\n\r'),
        ("FER2013\n\nemotion\tpixels\tUsage", "{code}\t{pixels}\t{usage}"),
    ],
)
def test_a_csv_however_saved_is_the_same_set_as_folders(expressions, tmp_path, header, line):
    examples = read_set(expressions)
    assert contents(read_set(as_csv(examples, tmp_path / "a.csv", header, line))) == contents(
        examples
    )


def test_a_csv_and_folders_give_the_same_scores(cli, expressions, tmp_path):
    results = []
    for source in (expressions, as_csv(read_set(expressions), tmp_path / "fer.csv")):
        options = ["--model", "face-x2-fast", "--condition", "harsh"]
        assert (
            cli("fer", "compare", source, "-o", tmp_path / "out", *options, "--overwrite")[0] == 0
        )
        results.append(
            [(row["truth"], row["label"]) for row in rows_of(tmp_path / "out/scores.csv")]
        )
    assert results[0] == results[1]


def test_codes_follow_the_csv_s_order_and_not_the_folders(tmp_path):
    (path := tmp_path / "train.csv").write_text(
        "emotion,pixels\n" + "".join(f'{code},"{PIXELS}"\n' for code in [*range(7), "Happiness"])
    )
    labels = " ".join(each.label for each in read_set(path))
    assert labels == "angry disgust fear happy sad surprise neutral happy"


def test_an_unlabelled_csv_can_be_classified_but_not_scored(cli, tmp_path):
    (path := tmp_path / "test.csv").write_text(f"pixels\n{PIXELS}\n{PIXELS}\n")
    assert cli("fer", "predict", path, "-o", tmp_path / "out.csv", "--model", "none")[0] == 0
    assert [row["file"] for row in rows_of(tmp_path / "out.csv")] == ["row 1", "row 2"]
    assert "would be lost" in cli("fer", "predict", path, "-o", path)[1]
    with pytest.raises(SrganError, match="no label for row 1"):
        read_set(path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"3,{PIXELS[2:]},Training", "has 2303 pixels"),
        ("3,,Training", "has 0 pixels"),
        (f"3,256{PIXELS[1:]},Training", "a pixel is not"),
        (f"7,{PIXELS},Training", "unknown label '7'"),
        (f"3,{PIXELS},Other", "unknown usage"),
    ],
    ids=range(5),
)
def test_a_faulty_row_is_named(tmp_path, row, message):
    (path := tmp_path / "a.csv").write_text(f"emotion,pixels,Usage\n3,{PIXELS},Training\n{row}\n")
    with pytest.raises(SrganError, match=rf"a\.csv, line 3 \(row 2\): {message}"):
        read_set(path)


def test_fer_plus_votes_join_by_row(tmp_path):
    (faces := tmp_path / "a.csv").write_text("emotion,pixels\n" + f"0,{PIXELS}\n" * 4)
    header = (
        "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"
    )
    votes = [
        "1,9,0,0,0,0,0,0,0,0",
        "0,0,0,0,0,0,0,0,0,10",
        "5,5,0,0,0,0,0,0,0,0",
        "3,0,0,0,0,0,0,7,0,0",
    ]
    (path := tmp_path / "new.csv").write_text("\nTraining,,".join([header, *votes]))
    labelled = [(each.name, each.label) for each in read_set(faces, path)]
    assert labelled == [("row 1", "happy"), ("row 4", "contempt")]
    path.write_text("\nTraining,,".join([header, *votes[1:]]))
    with pytest.raises(SrganError, match="3 rows for 4 faces"):
        read_set(faces, path)


@pytest.mark.parametrize(
    ("name", "label", "person"),
    [
        ("CK+48/sadness/S095_006_00000011.png", "sad", "s095"),
        ("jaffe/KA.SU1.36.tiff", "surprise", "ka"),
        ("Rafd090_07_Caucasian_male_contemptuous_frontal.jpg", "contempt", "07"),
        ("fer2013/Train/Anger/Training_12.jpg", "angry", None),
        ("mine/bored/Ann/1.png", "bored", "ann"),
    ],
)
def test_labels_and_persons_come_from_names(tmp_path, name, label, person):
    images(tmp_path, [name, f"{name.split('/')[0].removesuffix('.jpg')}/z/z.png"])
    example = next(each for each in read_set(tmp_path) if each.name == name)
    assert (example.label, example.person) == (label, person)


def test_ck_plus_as_distributed_gives_the_peak_of_each_labelled_sequence(tmp_path):
    images(
        tmp_path,
        [f"images/S005/{n}/S005_{n}_{f:08}.png" for n in ("001", "002") for f in range(1, 7)],
    )
    (tmp_path / "Emotion/S005/001").mkdir(parents=True)
    (tmp_path / "Emotion/S005/001/S005_001_00000006_emotion.txt").write_text("   3.0000000e+00\n")
    found = [(each.name[-14:-4], each.label) for each in read_set(tmp_path)]
    assert found == [(f"1_{frame:08}", "disgust") for frame in (4, 5, 6)]


@pytest.mark.parametrize("folders", [[""], ["train/", "test/"]], ids=["unsplit", "badly split"])
def test_a_person_is_in_one_split_only(tmp_path, folders):
    names = [
        f"{folders[frame % len(folders)]}{label}/S{person:03}_001_{frame:08}.png"
        for person in range(20)
        for label in ("fear", "happy")
        for frame in range(3)
    ]
    images(tmp_path, names)
    parts = splits.by_split(read_set(tmp_path))
    sides = [
        {each.person for each in side} for side in (*splits.for_training(parts, 0.1), parts["test"])
    ]
    assert [len(side) for side in sides] == [16, 1, 3]
    assert len(set.union(*sides)) == 20


def test_repeats_never_reach_validation_and_duplicates_are_named(expressions, tmp_path):
    root = shutil.copytree(expressions, tmp_path / "set")
    shutil.copytree(
        root / "train/sad",
        root / "train/sad",
        dirs_exist_ok=True,
        copy_function=lambda a, b: shutil.copy(a, b + "_again.png"),
    )
    parts = splits.by_split(read_set(root))
    train, val = splits.for_training(parts, 0.25)
    assert (len(train), len(val)) == (24, 8)
    assert not any(splits.duplicates(val, train))
    assert np.count_nonzero(splits.duplicates(parts["test"], parts["train"])) == 1
