"""Head pose, gaze, what hides an iris, blinks, events and calibration."""

import itertools
import runpy

import numpy as np
import pytest
from clips import write_clip
from helpers import ROOT, looking_aside, needs_shared, noisy, reported, rows_of
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from srgan import EyeStream, FaceStream, SrganError, Upscaler
from srgan.eyes.calibration import Calibration
from srgan.eyes.dots import Dots
from srgan.eyes.events import events_of
from srgan.eyes.head import canonical_face, head_of
from srgan.eyes.recordings import Recording
from srgan.media.images import read_rgb
from srgan.media.inputs import Input
from srgan.media.video import Frame, VideoReader

pytestmark = pytest.mark.usefixtures("third_party")


def sample_of(stream, image):
    stream.faces.reset()
    return stream.samples(np.asarray(image))[1]


@pytest.mark.parametrize(
    ("axis", "turn", "angles"),
    [("y", -20, (20, 0, 0)), ("x", 15, (0, 15, 0)), ("z", 30, (0, 0, 30))],
)
def test_a_known_pose_is_recovered(axis, turn, angles):
    points = Rotation.from_euler(axis, turn, degrees=True).apply(canonical_face().points)
    near, far = (head_of(points * zoom + (500, 100, 0), 640, 480) for zoom in (10, 5))
    assert near[:3] == pytest.approx(angles, abs=1e-3)
    assert (near.z, far.z) == pytest.approx((55.4, 110.9), abs=0.1)
    assert near.x > 0 > near.y


def test_a_mirror_changes_the_signs_that_it_should(raw, sharp):
    turned = Image.fromarray(looking_aside(sharp, raw.still(sharp)[1].irises, 4)).rotate(-10)
    image = np.pad(np.asarray(turned), ((0, 0), (90, 0), (0, 0)), mode="edge")
    plain, mirrored, ahead = (sample_of(raw, each) for each in (image, image[:, ::-1], sharp))
    assert plain.gaze[0] > ahead.gaze[0] + 5
    assert plain.head.roll == pytest.approx(ahead.head.roll + 10, abs=2)
    assert plain.head.x > 1
    assert mirrored.gaze == pytest.approx(np.multiply(plain.gaze, (-1, 1)), abs=2)
    signs = -1, 1, -1, -1, 1, 1
    assert list(mirrored.head) == pytest.approx(np.multiply(plain.head, signs), abs=1.5)


def test_a_turned_head_that_looks_into_the_camera_has_no_gaze_aside(raw):
    """Portraits look into the camera, whichever way the head is turned."""
    paths = sorted((needs_shared() / "faces/val").glob("congress*"))
    paths += sorted((needs_shared() / "wild/val").iterdir())[::3]
    samples = [each for path in paths if (each := sample_of(raw, read_rgb(path))) and each.gaze]
    turned = [each for each in samples if abs(each.head.yaw) > 6]
    assert len(turned) >= 4
    gaze, yaw = np.median([(abs(each.gaze[0]), abs(each.head.yaw)) for each in turned], axis=0)
    assert gaze < 0.6 * yaw


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("eyes_covered.png", "eyes_hidden"),
        ("half_a_face.png", "one_eye"),
        ("narrow_eyes.jpg", "ok"),
    ],
)
def test_an_iris_is_given_only_where_it_is_seen(cli, tmp_path, name, status):
    assert cli("eyes", "track", reported(name), "-o", tmp_path / "a.csv")[0] == 0
    (row,) = rows_of(tmp_path / "a.csv")
    irises = sum(bool(row[f"{side}_iris_x_px"]) for side in ("left", "right"))
    assert (row["status"], row["blink"]) == (status, "0")
    assert irises == {"eyes_hidden": 0, "one_eye": 1, "ok": 2}[status]
    assert (float(row["confidence"]) >= 0.5) == bool(row["gaze_x_deg"]) == (status == "ok")


@pytest.mark.parametrize("light", [0.1, 0.2])
def test_sunglasses_hide_the_irises(raw, sharp, light):
    lenses = Image.new("1", (256, 256))
    for iris in raw.still(sharp)[1].irises:
        ImageDraw.Draw(lenses).circle(tuple(iris), 25, 1)
    shaded = np.where(np.asarray(lenses)[..., None], light * sharp, sharp).astype(np.uint8)
    assert (sample_of(raw, shaded).status, sample_of(raw, sharp // 4).status) == (
        "eyes_hidden",
        "ok",
    )


def test_closed_eyes_have_no_iris(raw):
    sample = sample_of(raw, read_rgb(needs_shared() / "eyes/pexels0104.jpg"))
    assert (sample.status, sample.blink, sample.gaze) == ("eyes_closed", True, None)


def test_blinks_are_told_from_lids_that_stay_down(cli, tmp_path):
    with VideoReader(needs_shared() / "videos/WolfgangLanger_Pexels.mp4") as reader:
        frames = [
            np.asarray(Image.fromarray(f.pixels).reduce(2))
            for f in itertools.islice(reader, 0, 256)
        ]
    kept = [*range(0, 140, 4), *range(140, 160), *range(190, 208), *range(236, 256)]
    clip = write_clip(tmp_path / "a.mkv", [frames[number] for number in kept])
    files = "-o", tmp_path / "a.csv", "--events", tmp_path / "e.csv", "--report", tmp_path / "r"
    status, said = cli("eyes", "track", clip, *files)
    assert (status, "without gaze" in said, "precision" in said) == (0, True, True)
    blinking = {
        kept[int(row["frame"])] for row in rows_of(tmp_path / "a.csv") if row["blink"] == "1"
    }
    assert [row["frame"] for row in rows_of(tmp_path / "a.csv")] == list(map(str, range(len(kept))))
    assert {153, 202, 248} <= blinking
    assert not blinking & set(range(80, 152))
    events = [
        (row["event"], kept[round(25 * float(row["start_s"]))])
        for row in rows_of(tmp_path / "e.csv")
    ]
    assert [start for name, start in events if name == "blink"] == pytest.approx(
        [153, 202, 248], abs=1
    )
    assert {"eyes_closed", "fixation"} <= {name for name, _ in events}
    assert "data:image/png" in (tmp_path / "r/report.html").read_text()
    assert 0.3 < float(rows_of(tmp_path / "r/summary.csv")[0]["gaze_lost"]) < 0.6


def test_events_of_a_known_gaze():
    recording, rng = Recording(), np.random.default_rng(0)
    for frame, x in enumerate([0] * 15 + [5] + [10] * 14 + [None] * 4 + [10] * 10):
        row = {
            "frame": frame,
            "time_s": frame / 30,
            "track": 1,
            "status": "eyes_closed",
            "blink": 1,
        }
        if x is not None:
            row |= {"status": "ok", "blink": 0}
            row |= {"gaze_x_deg": rng.normal(x, 0.2), "gaze_y_deg": rng.normal(0, 0.2)}
        recording.add(row)
    events = events_of(recording.tracks[1])
    spans = [(e["event"], round(30 * e["start_s"]), round(30 * e["end_s"])) for e in events]
    assert spans == [
        ("fixation", 0, 15),
        ("saccade", 15, 16),
        ("fixation", 16, 30),
        ("blink", 30, 34),
        ("fixation", 34, 44),
    ]
    assert events[1]["amplitude_deg"] == pytest.approx(10, abs=0.3)
    assert recording.summary()["gaze_lost"] == pytest.approx(4 / 44)


def test_a_clean_face_is_left_as_it_is_and_a_noisy_one_is_not(cli, tmp_path, raw, sharp):
    clip, tables = needs_shared() / "videos/thanks.mkv", [tmp_path / "a.csv", tmp_path / "b.csv"]
    for table, model in zip(tables, ([], ["--model", "none"]), strict=True):
        assert cli("eyes", "track", clip, "-o", table, *model)[0] == 0
    assert rows_of(tables[0]) == rows_of(tables[1])
    assert {row["enhanced"] for row in rows_of(tables[0])} == {"0"}
    faces = FaceStream(Upscaler.load("face-x2-video"), raw.faces.detector, only_noisy=True)
    assert sample_of(EyeStream(faces), noisy(sharp[::2, ::2], 8, 0)).is_enhanced


def test_the_example_s_recording_calibrates_and_is_compared(cli, tmp_path, monkeypatch, raw, sharp):
    monkeypatch.chdir(tmp_path)
    example, irises = (
        runpy.run_path(str(ROOT / "examples/calibration_dots.py")),
        raw.still(sharp)[1].irises,
    )
    frames = [Frame(number, 7 + number, np.zeros_like(sharp)) for number in range(16)]
    unseen = iter(frames)

    def look_at(x, y):
        image = looking_aside(sharp, irises, (x - 50) / 12).swapaxes(0, 1)
        next(unseen).pixels[:] = looking_aside(image, irises[:, ::-1], (y - 50) / 20).swapaxes(0, 1)
        return True

    monkeypatch.setattr("random.sample", lambda places, _: places[1::2])
    example["record"](frames, look_at)
    status, said = cli("eyes", "track", "dots.mkv", "-o", "a.csv", "--calibration", "dots.csv")
    assert (status, "Calibrated on 8 dots" in said) == (0, True)
    points = [[float(row[f"screen_{a}"]) for a in "xy"] for row in rows_of(tmp_path / "a.csv")[::2]]
    assert np.abs(np.subtract(points, example["PLACES"][1::2])).mean() < 10
    status, said = cli("eyes", "compare", "dots.mkv", "-o", "r", "--calibration", "dots.csv")
    assert (status, "screen error" in said, "as they are" in said) == (0, True, True)
    assert "added damage" not in (tmp_path / "r/report.html").read_text()


def test_a_calibration_that_fails_keeps_the_table(cli, tmp_path, sharp):
    clip, dots = write_clip(tmp_path / "a.mkv", [sharp] * 2), tmp_path / "dots.csv"
    dots.write_text(
        "x,y,start_s,end_s\n" + "".join(f"{n},{n % 2},{n + 9},{n + 10}\n" for n in range(6))
    )
    status, said = cli("eyes", "track", clip, "-o", tmp_path / "a.csv", "--calibration", dots)
    assert (status, "seen at 0 of its places" in said) == (1, True)
    assert [(row["status"], row["screen_x"]) for row in rows_of(tmp_path / "a.csv")] == [
        ("ok", "")
    ] * 2


def test_the_error_is_of_dots_that_were_left_out(tmp_path):
    (dots := tmp_path / "dots.csv").write_text(
        "Dots\n\nFile;X;Y\n" + "".join(f"{n}.PNG;-{n},5;{n % 3}\n" for n in range(9))
    )
    inputs = [Input(f"{n}.png", f"{n}.png", "image", "") for n in range(9)]
    rows = [{"file": each.name, "frame": 0, "status": "ok"} for each in inputs]
    for number, row in enumerate(rows):
        for side in ("left", "right"):
            row[f"{side}_gaze_x_eye_widths"] = 0.01 * (40 if number == 8 else number)
            row[f"{side}_gaze_y_eye_widths"] = 0.01 * (number % 3)
    fit = Calibration(Dots(dots, inputs), rows)
    assert fit.errors[-8.5, 2] == pytest.approx(32, rel=0.1)
    assert abs(fit.point(rows[8])[0] + 8.5) < 3


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("x,y\n1,2\n", "no header names"),
        ("x,y,file\n1,2,a\n", "has 1 places"),
        ("x,y,start_s,end_s\n1,2,3,2\n", "line 2: end_s is not after"),
        ("x,y,file\n1,left,a\n", "line 2: y is 'left'"),
        ("x,y,file\n" + "".join(f"{n},{n},b{n}\n" for n in range(5)), "no input is named b0"),
        ("x,y,file\n" + "".join(f"{n},{n},{n}.png\n" for n in range(5)), "could be"),
        ("x,y,start_s,end_s\n" + "".join(f"{n},{n},{n},9\n" for n in range(5)), "0 videos"),
    ],
)
def test_unclear_dots_are_refused(tmp_path, text, complaint):
    (tmp_path / "dots.csv").write_text(text)
    inputs = [Input(name, name, "image", "") for name in ("a/0.png", "b/0.png")]
    with pytest.raises(SrganError, match=complaint):
        Dots(tmp_path / "dots.csv", inputs)


def test_no_webcam_clip_is_enhanced_by_default(raw):
    faces = FaceStream(Upscaler.load("face-x2-video"), raw.faces.detector, only_noisy=True)
    for path in sorted(needs_shared().glob("videos/*.mkv")):
        faces.reset()
        with VideoReader(path) as reader:
            assert {face.is_enhanced for frame in reader for face in faces(frame.pixels)} == {False}


def test_a_still_face_takes_two_looks_a_frame_and_a_moved_one_is_found_at_once(sharp, monkeypatch):
    stream, looks = EyeStream(FaceStream(None)), []
    look = stream.tracker._look
    monkeypatch.setattr(stream.tracker, "_look", lambda *given: looks.append(1) or look(*given))
    frame = np.pad(np.asarray(sharp), ((40, 40), (40, 40), (0, 0)), mode="edge")
    first, *_, last = (stream(frame)[1].irises for _ in range(6))
    assert len(looks) <= 3 + 3 + 4 * 2
    np.testing.assert_allclose(last, first, atol=0.5)
    for shift in (2, 9, 30):
        moved = stream(np.roll(frame, shift, axis=1))[1].irises
        np.testing.assert_allclose(moved - (shift, 0), first, atol=0.7)
