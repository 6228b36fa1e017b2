"""The one verdict: how often it is wrong, what it counts, and how it reads."""

import re
import shutil

import numpy as np
import pytest
from browser import browser_page, keep
from clips import write_clip
from helpers import people, rows_of
from PIL import Image

from srgan.outputs import Outputs
from srgan.studies.classification import ACCURACY, class_tables
from srgan.studies.methods import Method
from srgan.studies.report import ReportFiles, report_on
from srgan.studies.statistics import Verdict
from srgan.studies.study import Measure, Trials
from srgan.studies.wording import Nouns, answer

SCORE = Measure("correct", "PSNR", " dB", 2, 1, "", matters=0.1)
OURS = Method("ours", "ours", "", is_candidate=True)
RIVALS = [Method(name, name, "") for name in ("bicubic", "classical", "rival")]
FAST = ("--model", "face-x2-fast")


def trials_of(scores, units=None, measure=SCORE, methods=None, title="noisy"):
    """`scores` has a row for each method: ours, then its rivals."""
    methods = methods or [OURS, *RIVALS][: len(scores)]
    units = range(len(scores[0])) if units is None else units
    rows = [
        {"method": method.key, "unit": unit, "correct": value, "ms": 10 * (len(methods) - place)}
        for place, (method, own) in enumerate(zip(methods, scores, strict=True))
        for unit, value in zip(units, own, strict=True)
    ]
    return Trials(title, "", rows, methods, [measure])


def simulated(rng, kind, count, rivals, gain):
    sizes = rng.integers(1, 7, count) if "clustered" in kind else np.ones(count, int)
    units = np.repeat(np.arange(count), sizes)
    # Each method suits some people better than others, which is what makes a person the unit.
    scores = rng.normal(0, 1, (1 + rivals, count))[:, units] + rng.normal(
        0, 0.3, (1 + rivals, len(units))
    )
    scores[0] += gain
    if "yes or no" in kind:
        return trials_of((scores > -0.4).astype(int).tolist(), units.tolist(), ACCURACY)
    return trials_of(scores.tolist(), units.tolist())


@pytest.mark.parametrize("kind", ["plain", "clustered", "yes or no", "clustered yes or no"])
def test_chance_is_seldom_declared_and_a_real_gain_is_found(kind):
    rng = np.random.default_rng(0)

    def verdicts(times, *settings):
        return [
            simulated(rng, kind, *settings).findings()[0].difference.verdict for _ in range(times)
        ]

    for count, rivals in (
        (2, 1),
        (3, 3),
        (5, 1),
        (6, 1),
        (10, 1),
        (10, 3),
        (30, 1),
        (30, 3),
        (200, 1),
    ):
        found = verdicts(1000, count, rivals, 0)
        assert found.count(Verdict.BETTER) + found.count(Verdict.WORSE) <= 70, (count, rivals)
    assert verdicts(100, 100 if "yes" in kind else 30, 1, 1).count(Verdict.BETTER) >= 85


@pytest.mark.parametrize(
    ("scores", "measure", "words"),
    [
        (
            [[1] * 9 + [0] * 6, [0] * 2 + [1] * 8 + [0] * 5],
            ACCURACY,
            "15 people there are too few to judge",
        ),
        (
            [[1], [0]],
            ACCURACY,
            "with 1 person there are too few to judge ours against bicubic; about 6",
        ),
        ([[1] * 20] * 2, ACCURACY, "too few to judge ours against bicubic; about 150 would do"),
        ([[1] * 200] * 2, ACCURACY, "Use bicubic: there is no difference that matters"),
        (
            [[30.01, 30.02] * 5, [30] * 10],
            SCORE,
            "no difference that matters between ours and bicubic: under 0.10 dB",
        ),
        (
            [[31, 31.2] * 5, [30] * 10],
            SCORE,
            "Use ours: ours is better than bicubic by 1.10 dB in PSNR (1.02 to 1.18",
        ),
        (
            [[31, 31.2] * 5, [30] * 10, [32] * 10],
            SCORE,
            "Use classical: ours is worse than classical by 0.90 dB",
        ),
        (
            [[1, 1.2] * 5, [2] * 10],
            SCORE._replace(direction=-1),
            "ours is better than bicubic by 0.90",
        ),
    ],
)
def test_the_answer_says_what_the_data_can_tell(scores, measure, words):
    sentences = answer([trials_of(scores, measure=measure)], Nouns())
    assert words in sentences[0]
    assert re.fullmatch(r"For each face, \w+ takes \d+ ms and \w+ takes \d+ ms\.", sentences[1])


def test_three_models_have_one_winner_and_its_exception():
    methods = [*(OURS._replace(key=name, label=name) for name in "abc"), RIVALS[0]]
    noise = np.random.default_rng(0).normal(0, 0.1, (4, 12))
    both = [
        trials_of(noise + np.array(means)[:, None], methods=methods, title=title)
        for title, means in (("noisy", [31, 35, 32, 26]), ("soft", [29, 28, 27, 26]))
    ]
    report = report_on("", "", both, Nouns())
    assert report.answer[0].startswith("Use b: across 2 conditions, b is better than a by 1.")
    assert (report.answer[2], len(report.findings)) == (
        "But it is worse than another method under soft.",
        2,
    )


@pytest.mark.parametrize("names", ["p{}.png", "ann_{}.png"])
def test_copies_and_photos_of_one_person_count_once(cli, tmp_path, face, names):
    for number in range(8):
        turn = 0 if names[0] == "p" else 25 * number
        face.rotate(turn).resize((64 + 2 * number,) * 2).save(tmp_path / names.format(number))
    command = [
        "evaluate",
        tmp_path,
        "-o",
        tmp_path / ".out",
        *FAST,
        "--condition",
        "noisy",
        "--no-lpips",
    ]
    assert "with 1 person there are too few to judge" in cli(*command)[1]
    assert ("is better than classical" in cli(*command, "--independent")[1]) == (names[0] != "p")


def test_a_video_is_one_recording(cli, tmp_path, face, third_party):
    clip = write_clip(
        tmp_path / "a.mkv", [np.asarray(face.resize((128, 128)))] * 8, list(range(0, 8000, 1000))
    )
    said = cli("eyes", "compare", clip, "-o", tmp_path / "out", "--condition", "harsh")[1]
    assert "with 1 recording there are too few to judge face-x2-video against raw" in said
    assert re.search(
        r"Faces lost, %.*face-x2-video", (tmp_path / "out/report.html").read_text(), re.DOTALL
    )


def test_a_classifier_is_not_scored_on_its_own_training_faces(
    cli, fer_recipe, expressions, tmp_path
):
    unsplit = shutil.copytree(expressions / "train", tmp_path / "set")
    cli("fer", "train", "-opt", fer_recipe, "--force_yml", f"datasets:train:dataroot={unsplit}")
    options = ["--classifier", tmp_path / "runs/quick", "--condition", "untouched", *FAST]
    compare = [
        "fer",
        "compare",
        unsplit.rename(tmp_path / "renamed"),
        "-o",
        tmp_path / "out",
        *options,
    ]
    assert "27 faces are left out" in cli(*compare)[1]
    assert len(rows_of(tmp_path / "out/scores.csv")) == 2 * 5
    assert "27 of the faces are training faces" in cli(*compare, "--split", "all")[1]


@pytest.mark.parametrize("noise", [0, 2, 8])
def test_a_still_clip_has_no_apex(cli, tmp_path, third_party, noise):
    rng, face = np.random.default_rng(0), people(1)[0]
    frames = [
        (face + rng.normal(0, noise, (256, 256, 3))).clip(0, 255).astype(np.uint8)
        for _ in range(30)
    ]
    said = cli("micro", "spot", write_clip(tmp_path / "a.mp4", frames), "-o", tmp_path / "a.csv")[1]
    (row,) = rows_of(tmp_path / "a.csv")
    assert ("no apex" in said, row["apex_frame"], row["status"]) == (True, "", "no_motion")


LAYOUT = """() => {
    const boxes = (selector) => [...document.querySelectorAll(selector)]
        .map((each) => each.getBoundingClientRect());
    const overlap = (a, b) => a !== b && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    const blocks = boxes("img, figcaption, h2, h3, svg");
    return {
        spills: document.documentElement.scrollWidth > innerWidth,
        overlaps: blocks.some((a) => blocks.some((b) => overlap(a, b))),
        tallestName: Math.max(...boxes("tbody th span").map((box) => box.height)),
        paper: getComputedStyle(document.body).backgroundColor,
    };
}"""


def test_reports_read_well_narrow_dark_and_in_print(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for number, face in enumerate(people(8)):
        face.resize((96, 96), Image.Resampling.LANCZOS).save(
            tmp_path / f"in/a-rather-long-file-name{number}.png"
        )
    options = [
        *FAST,
        "--model",
        "face-x2",
        "--condition",
        "noisy",
        "--condition",
        "call",
        "--no-lpips",
    ]
    said = cli("evaluate", tmp_path / "in", "-o", tmp_path / "a", *options)[1]
    rng, labels = (
        np.random.default_rng(0),
        ["angry", "disgust", "fear", "happy", "neutral", "sad", "surprise"],
    )
    trials = trials_of(rng.random((3, 350)) < [[0.8], [0.5], [0.6]], measure=ACCURACY)
    for row in trials.rows:
        row |= {
            "truth": labels[row["unit"] % 7],
            "label": labels[(row["unit"] + (not row["correct"])) % 7],
        }
    trials.parts += class_tables(trials)
    ReportFiles(tmp_path / "b", Outputs("test", [])).write(
        [], report_on("Classes", "", [trials], Nouns())
    )
    with browser_page() as page:
        for name, marked in (("b", "td.shaded"), ("a", "td.best")):
            page.goto((tmp_path / name / "report.html").as_uri())
            assert page.locator(marked).count() > 1
            assert page.locator("svg").count() >= 1
            for width, media, scheme in (
                (1200, "screen", "light"),
                (390, "screen", "dark"),
                (700, "print", "dark"),
            ):
                page.set_viewport_size({"width": width, "height": 900})
                page.emulate_media(media=media, color_scheme=scheme)
                layout = page.evaluate(LAYOUT)
                keep(page, f"report_{name}_{width}")
                assert (layout["spills"], layout["overlaps"]) == (False, False), (name, width)
                assert layout["tallestName"] < 50
                assert (layout["paper"] == "rgb(255, 255, 255)") == (width != 390)
        assert page.locator("h1 + .answer").inner_text() == said.splitlines()[0]
