import runpy
import signal

import numpy as np
import pytest
from clips import frames_of, write_clip
from helpers import ROOT, damaged, looking_aside, needs_shared, noisy, people, rows_of
from PIL import Image

from srgan import EyeStream, FaceStream, SrganError, Upscaler
from srgan.data.portraits import portrait_faces
from srgan.eyes.geometry import Eye, Eyes
from srgan.eyes.pupils import read_pupils
from srgan.media.images import read_rgb
from srgan.media.video import Frame

pytestmark = pytest.mark.usefixtures("third_party")


@pytest.fixture(scope="module")
def enhanced(third_party):
    return EyeStream(FaceStream(Upscaler.load("face-x2-fast")))


def test_irises_lie_on_labelled_pupils_with_and_without_enhancement(raw, enhanced):
    folder = needs_shared() / "eyes"
    pupils = read_pupils(folder / "pupils.csv")
    for name in ("london027.jpg", "london030.jpg", "london066.jpg"):
        image = np.asarray(read_rgb(folder / name).reduce(4))
        truth = (pupils.get(name)[::-1] - 1.5) / 4  # The file has the person's right eye first.
        plain, better = (stream.still(image)[1].irises for stream in (raw, enhanced))
        assert max(np.abs(plain - truth).max(), np.abs(better - truth).max()) < 0.03 * np.ptp(
            truth[:, 0]
        )


def test_quarter_pixel_steps_of_an_iris_survive_enhancement(raw, sharp):
    irises, upscaler = raw.still(sharp)[1].irises, Upscaler.load("face-x2")
    x, y = irises[0].round().astype(int)
    eye, shifts = (slice(y - 4, y + 5), slice(x - 8, x + 9)), np.arange(0, 2.1, 0.125)
    references = [looking_aside(sharp, irises, shift) for shift in shifts]
    last = -1
    for step in range(0, len(shifts), 4):  # Half a pixel here is a quarter in the input.
        result = np.asarray(upscaler(damaged(Image.fromarray(references[step]), "clean")), float)
        closest = np.argmin(
            [np.square(result[eye] - reference[eye]).mean() for reference in references]
        )
        assert abs(closest - step) <= 2  # An eighth of an input pixel.
        assert closest > last
        last = closest


def test_a_face_far_larger_than_the_network_s_view_is_not_enhanced(raw, enhanced, sharp):
    huge = np.asarray(Image.fromarray(sharp).resize((1500, 1500)))
    for stream in (raw, enhanced):  # Now both detectors are on OpenVINO, and round alike.
        stream.still(huge)
    assert np.array_equal(raw.still(huge)[1].irises, enhanced.still(huge)[1].irises)


def test_closed_eyes_stay_closed(raw, enhanced):
    image = np.asarray(read_rgb(needs_shared() / "eyes/pexels0104.jpg"))
    assert raw.still(image)[1].blink
    small = damaged(Image.fromarray(image), "noisy")
    assert enhanced.still(np.asarray(small))[1].blink


def test_the_crop_holds_still_through_noise_and_a_saccade_that_is_not_smoothed(raw, sharp):
    aside, regions, gaze = looking_aside(sharp, raw.still(sharp)[1].irises, 3), set(), []
    faces = FaceStream(None, raw.faces.detector)
    raw.faces.reset()
    for number in range(30):
        frame = noisy(sharp if number < 15 else aside, 2, number)
        regions.add(faces(frame)[0].region)
        gaze.append(raw(frame)[1].left.iris_offset[0])
    assert len(regions) == 1
    jump = np.mean(gaze[15:]) - np.mean(gaze[:15])
    assert jump > 0.04
    assert gaze[15] - gaze[14] == pytest.approx(jump, rel=0.25)


def test_the_crop_follows_a_moving_face_between_detections(raw, sharp):
    scene, detector, calls = (
        np.pad(sharp, ((0, 0), (0, 200), (0, 0)), mode="edge"),
        raw.faces.detector,
        [],
    )
    faces = FaceStream(None, lambda image: calls.append(None) or detector(image))
    tracked = [faces(np.roll(scene, 3 * number, axis=1))[0] for number in range(30)]
    assert {face.track for face in tracked} == {1}
    assert tracked[-1].region.left - tracked[0].region.left == pytest.approx(87, abs=12)
    assert len(calls) < 10


def test_a_mirror_changes_the_sign_of_horizontal_gaze_only(raw, sharp):
    image = looking_aside(sharp, raw.still(sharp)[1].irises, 3)
    plain, mirrored = (raw.still(each)[1] for each in (image, image[:, ::-1]))
    gazes = [(eyes.left.iris_offset + eyes.right.iris_offset) / 2 for eyes in (plain, mirrored)]
    assert plain.left.iris[0] > plain.right.iris[0]
    assert gazes[0][0] > 0.04
    assert gazes[1] == pytest.approx(gazes[0] * (-1, 1), abs=0.025)
    assert mirrored.irises[::-1] * (-1, 1) + (255, 0) == pytest.approx(plain.irises, abs=1)


def test_a_face_then_none_then_two(cli, tmp_path):
    first, second = (np.asarray(face) for face in portrait_faces().values())
    wall = np.full_like(first, 120)
    scenes = [
        np.hstack(pair) for pair in ((first, wall), (wall, wall), (first, second)) for _ in range(3)
    ]
    source = write_clip(tmp_path / "in.mkv", scenes)
    assert (
        cli("eyes", "track", source, "-o", tmp_path / "a.csv", "--overlay", tmp_path / "a.mp4")[0]
        == 0
    )
    rows = rows_of(tmp_path / "a.csv")
    expected = [(n, "1", "ok") for n in range(3)] + [(n, "", "no_face") for n in range(3, 6)]
    expected += [(n, track, "ok") for n in range(6, 9) for track in "12"]
    assert [(int(row["frame"]), row["track"], row["status"]) for row in rows] == expected
    assert (rows[3]["time_s"], rows[3]["left_iris_x_px"]) == ("0.12", "")
    assert float(rows[-2]["left_iris_x_px"]) < 192 < float(rows[-1]["right_iris_x_px"])
    assert len(frames_of(tmp_path / "a.mp4")) == 9


def test_faces_hidden_by_noise_are_found_after_enhancement(raw, enhanced):
    images = [damaged(face, "harsh") for face in people(8)]
    images = [noisy(image, 60, 0) for image in images]
    found = [
        sum(bool(stream.still(image).get(1)) for image in images) for stream in (raw, enhanced)
    ]
    assert found[0] < found[1] == len(images)


def test_a_folder_has_a_row_for_every_file(cli, tmp_path, face):
    face.save(tmp_path / "=a.png")
    Image.new("L", (1, 1)).save(tmp_path / "dot.png")
    (tmp_path / "junk.jpg").write_text("junk")
    status, said = cli("eyes", "track", tmp_path, "-o", tmp_path / "a.csv", "--model", "none")
    assert status == 1
    assert "junk.jpg" in said
    statuses = {row["file"]: row["status"] for row in rows_of(tmp_path / "a.csv")}
    assert statuses == {"'=a.png": "ok", "dot.png": "no_face", "junk.jpg": "unreadable"}


def test_a_camera_is_recorded_until_ctrl_c(cli, tmp_path, face, monkeypatch):
    class Camera:
        frames = 0

        def read(self):
            self.frames += 1
            if self.frames == 4:
                signal.raise_signal(signal.SIGINT)
            return True, np.asarray(face)[..., ::-1]

        def release(self):
            pass

    monkeypatch.setattr("cv2.VideoCapture", lambda _: Camera())
    assert (
        cli("eyes", "track", "0", "-o", tmp_path / "a.csv", "--overlay", tmp_path / "a.mkv")[0] == 0
    )
    assert [row["status"] for row in rows_of(tmp_path / "a.csv")] == ["ok"] * 3
    assert len(frames_of(tmp_path / "a.mkv")) == 3


def test_a_user_s_own_tracker_is_mapped_back_to_the_frame(enhanced, raw, face):
    def rough(_, found):
        return Eyes(*(Eye(*[point] * 5) for point in found.landmarks[1::-1]))

    eyes = EyeStream(enhanced.faces, rough).still(np.asarray(face))[1]
    assert eyes.irises == pytest.approx(raw.faces.detector(face)[0].landmarks[1::-1], abs=1e-3)


def test_the_webcam_example_finds_a_pupil(raw, sharp, capsys):
    runpy.run_path(str(ROOT / "examples/webcam_to_tracker.py"))["follow"]([Frame(0, 0.0, sharp)])
    pupil = np.array(capsys.readouterr().out.split()[-2:], float)
    assert pupil == pytest.approx(raw.still(sharp)[1].right.iris, abs=2)


def test_compare_gives_a_verdict(cli, tmp_path, raw):
    labels = ["file;x1;y1;x2;y2"]
    for number, image in enumerate(people(4)):
        image.save(path := tmp_path / f"{number}.png")
        labels.append(
            ";".join(
                [
                    path.name,
                    *(
                        f"{v:.1f}".replace(".", ",")
                        for v in raw.still(np.asarray(image))[1].irises.flat
                    ),
                ]
            )
        )
    (tmp_path / "pupils.csv").write_text("\n".join(labels))
    status, said = cli(
        "eyes",
        "compare",
        tmp_path,
        "-o",
        tmp_path / "out",
        "--condition",
        "noisy",
        "--pupils",
        tmp_path / "pupils.csv",
    )
    assert status == 0
    assert "too few to judge face-x2-video against" in said
    rows = [row for row in rows_of(tmp_path / "out/scores.csv") if row["method"] == "enhanced"]
    assert len(rows) == 4
    assert all(
        0 < float(row[name]) < 2 for row in rows for name in ("error", "pupil_error", "jitter")
    )
    assert "Blinks agree" in (tmp_path / "out/report.html").read_text()


def test_the_pupils_of_a_face_on_its_side_are_paired_with_the_right_eyes(cli, tmp_path):
    folder = needs_shared() / "eyes"
    labels = ("--pupils", folder / "pupils.csv", "--condition", "noisy")
    assert cli("eyes", "compare", folder / "pexels0072.jpg", "-o", tmp_path, *labels)[0] == 0
    assert float(rows_of(tmp_path / "scores.csv")[0]["original_pupil_error"]) < 10


@pytest.mark.parametrize("cell", ["", "n/a", '"1,234"'])
def test_an_unclear_pupil_is_refused_by_line(tmp_path, cell):
    (tmp_path / "p.csv").write_text(f"file,x1,y1,x2,y2\na.png,{cell},2,3,4\n")
    with pytest.raises(SrganError, match="line 2: x1"):
        read_pupils(tmp_path / "p.csv")
