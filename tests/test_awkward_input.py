"""Images, faces and tables as cameras and other programs save them."""

import io
import shutil
import struct
import unicodedata
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
import torch
from helpers import files_in, psnr, reported, rows_of
from PIL import Image

from srgan import Bridge, SrganError, Upscaler
from srgan.data.portraits import portrait_faces, portraits
from srgan.evaluation.groups import read_groups
from srgan.eyes.pupils import read_pupils
from srgan.faces.detection import FaceDetector
from srgan.media.images import Picture, read_image, read_rgb, read_size
from srgan.training.options import load_options
from srgan.upscaling.photos import enhance_faces

FAST = ("--model", "face-x2-fast")


def test_any_format_of_pillow_s_is_read_and_the_rest_is_named(cli, tmp_path, face):
    (folder := tmp_path / "in").mkdir()
    small, suffixes = face.resize((32, 32)), ("avif", "jp2", "ppm", "tga", "qoi", "pcx")
    for suffix in suffixes:
        small.save(folder / f"{suffix}.{suffix}")
    small.save(folder / "bare", "JPEG")
    small.save(folder / ".hidden.png")
    (folder / "notes.docx").write_bytes(b"PK")
    status, said = cli("upscale", folder, "-o", tmp_path / "out", *FAST)
    assert (status, "2 left out" in said, ".hidden.png, notes.docx" in said) == (0, True, True)
    assert files_in(tmp_path / "out") == sorted(f"{name}.png" for name in (*suffixes, "bare"))
    assert all(psnr(read_rgb(path).reduce(2), small) > 22 for path in tmp_path.glob("out/*.png"))


def test_several_inputs_keep_apart(cli, faces, tmp_path):
    sources = [shutil.copytree(faces, tmp_path / day / "cam") for day in ("day1", "day2")]
    assert cli("upscale", *sources, "-o", tmp_path / "out", *FAST)[0] == 0
    assert files_in(tmp_path / "out")[2:4] == ["day1/cam/c.png", "day2/cam/a.png"]
    assert cli("fer", "predict", sources[0], faces / "a.png", "-o", tmp_path / "a.csv")[0] == 0
    assert [row["file"] for row in rows_of(tmp_path / "a.csv")][2:] == ["cam/c.png", "a.png"]


@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixel(tmp_path, face, settings):
    face.save(path := tmp_path / "a.jpg", **settings)
    whole, expected = path.read_bytes(), read_image(path).pixels
    path.write_bytes(whole[:-2])
    assert np.array_equal(read_image(path).pixels, expected)
    for missing in (8, 60, 2000):
        path.write_bytes(whole[:-missing])
        with pytest.raises(SrganError, match="cannot be read"):
            read_image(path)


@pytest.mark.parametrize("written", [".jpg", ".png", ".tif", ".bmp"])
@pytest.mark.parametrize("read", [".jpg", ".png", ".tif"])
def test_a_result_prints_at_the_same_size(cli, tmp_path, face, read, written):
    face.resize((16, 16)).save(tmp_path / f"a{read}", dpi=(300, 150))
    cli("upscale", tmp_path / f"a{read}", "-o", tmp_path / f"b{written}", *FAST)
    assert Image.open(tmp_path / f"b{written}").info["dpi"] == pytest.approx((600, 300), abs=0.1)


@pytest.mark.parametrize(
    ("stored", "settings", "shown"),
    [
        (np.uint16([4095]), {"bitspersample": 12}, [65535]),
        (np.uint16([1000]), {"photometric": "miniswhite"}, [64535]),
        (np.uint8([55]), {"photometric": "miniswhite"}, [200]),
        (
            np.uint16([100, 200, 300, 13107]),
            {"extrasamples": ["assocalpha"]},
            [500, 1000, 1500, 13107],
        ),
        (np.uint8([20, 51]), {"extrasamples": ["assocalpha"]}, [100, 51]),
        (np.uint16([7, 9]), {"extrasamples": ["unassalpha"]}, [7, 9]),
    ],
)
def test_a_tiff_is_read_as_a_viewer_shows_it(tmp_path, stored, settings, shown):
    settings = {"photometric": "rgb" if len(stored) > 2 else "minisblack"} | settings
    if settings.get("bitspersample"):  # The writer cannot pack 12 bits, so it gets packed bytes.
        tifffile.imwrite(tmp_path / "a.tif", np.full((6, 8), 65535, np.uint16))
        with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
            file.pages[0].tags["BitsPerSample"].overwrite(12)
    else:
        tifffile.imwrite(tmp_path / "a.tif", np.tile(stored, (6, 8, 1)).squeeze(), **settings)
    assert read_image(tmp_path / "a.tif").pixels[3, 3].tolist() == shown


@pytest.mark.parametrize("first", [True, False])
def test_a_tiff_s_thumbnail_is_passed_over(tmp_path, face, first):
    pages = [(np.asarray(face.reduce(4)), 1), (np.asarray(face), 0)]
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for pixels, kind in pages if first else pages[::-1]:
            file.write(pixels, subfiletype=kind, metadata=None)
    assert read_size(tmp_path / "a.tif") == face.size
    assert read_rgb(tmp_path / "a.tif").tobytes() == face.tobytes()


def with_chunk(image, name, content, before):
    image.save(file := io.BytesIO(), "PNG")
    place = file.getvalue().index(before) - 4
    chunk = (
        struct.pack(">I", len(content))
        + name
        + content
        + struct.pack(">I", zlib.crc32(name + content))
    )
    return file.getvalue()[:place] + chunk + file.getvalue()[place:]


def test_exif_after_a_png_s_pixels_is_applied(tmp_path, face):
    exif, stored = Image.Exif(), face.crop((0, 0, 40, 20))
    exif[0x0112] = 6
    (tmp_path / "a.png").write_bytes(with_chunk(stored, b"eXIf", exif.tobytes()[6:], b"IEND"))
    assert read_size(tmp_path / "a.png") == (20, 40)
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, np.rot90(stored, -1))


@pytest.mark.parametrize("source", ["a.png", "a.heic", "a.avif"])
def test_hdr_colours_are_kept_or_converted(cli, tmp_path, source):
    grey = Image.new("RGB", (32, 32), (97,) * 3)  # 26 nits in PQ: a mid grey beside 203 for white.
    (tmp_path / "a.png").write_bytes(with_chunk(grey, b"cICP", bytes([9, 16, 0, 1]), b"IDAT"))
    stated = {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9}
    pillow_heif.from_pillow(grey).save(tmp_path / "a.heic", save_nclx_profile=True, **stated)
    deep = np.asarray(grey, np.uint16) * 4
    (tmp_path / "a.avif").write_bytes(
        imagecodecs.avif_encode(deep, bitspersample=10, primaries=9, transfer=16)
    )
    for name in ("b.png", "b.heic", "b.jpg"):
        assert cli("upscale", tmp_path / source, "-o", tmp_path / name, *FAST)[0] == 0
        assert read_rgb(tmp_path / name).getpixel((30, 30)) == pytest.approx((101,) * 3, abs=4)
    assert b"cICP\x09\x10" in (tmp_path / "b.png").read_bytes()
    assert (
        pillow_heif.open_heif(tmp_path / "b.heic").info["nclx_profile"]["transfer_characteristics"]
        == 16
    )


def test_the_reported_images_are_read():
    assert read_size(reported("face.avif")) == read_rgb(reported("face.avif")).size
    assert np.asarray(read_rgb(reported("no_end_marker.jpg")))[-1].std() > 1
    assert read_image(reported("300dpi.jpg")).dpi == (300, 300)


@pytest.fixture(scope="module")
def detector(third_party):
    return FaceDetector()


def test_the_five_small_faces_are_found(detector):
    assert len(detector(read_rgb(reported("small_faces_12mp.jpg")))) == 5


@pytest.mark.parametrize("size", [(1000, 700), (4000, 3000)])
def test_faces_of_24_px_are_found_once_also_where_tiles_meet(detector, size):
    photo, places = Image.new("RGB", size, "grey"), [(300, 300), (904, 500)]
    for portrait, (x, y) in zip(portrait_faces().values(), places, strict=True):
        side = round(24 * portrait.width / detector(portrait)[0].side)
        photo.paste(portrait.resize((side, side)), (x - side // 2, y - side // 2))
    assert sorted(face.centre.tolist() for face in detector(photo)) == pytest.approx(
        np.array(places), abs=8
    )


def test_a_plain_photo_is_searched_only_whole(detector, monkeypatch):
    calls, search = [], detector._search
    monkeypatch.setattr(detector, "_search", lambda *given: calls.append(None) or search(*given))
    assert (
        detector(Image.linear_gradient("L").resize((4000, 3000)).convert("RGB")),
        len(calls),
    ) == ([], 1)


def test_a_turned_face_gets_the_upright_one_s_label(cli, tmp_path, third_party):
    for turn in (45, 180, 270):
        read_rgb(reported("upright.jpg")).rotate(turn, fillcolor="white").save(
            tmp_path / f"{turn}.png"
        )
    photos = reported("upright.jpg"), reported("sideways.jpg"), *tmp_path.iterdir()
    assert cli("fer", "predict", *photos, "-o", tmp_path / "a.csv", "--faces")[0] == 0
    assert [row["label"] for row in rows_of(tmp_path / "a.csv")] == ["happy"] * 5


@pytest.mark.parametrize("sigma", [0, 4, 12])
def test_no_smooth_patch_stands_out_round_a_head(detector, sigma):
    photo = Image.new("RGB", (256, 256), (120, 130, 140))
    photo.paste(portraits()["astronaut"].crop((160, 40, 288, 200)).reduce(2), (96, 88))
    noisy = (photo + np.random.default_rng(0).normal(0, sigma, (256, 256, 3))).round().astype(int)
    result, (found,) = enhance_faces(
        Upscaler.load(), detector, Picture(noisy.clip(0, 255).astype(np.uint8))
    )
    left, middle = 2 * found.region.left, found.region.top + found.region.bottom
    grain = [
        result.pixels[middle - 30 : middle + 30, x : x + 10, 1].std()
        for x in (left - 20, left + 12)
    ]
    assert abs(grain[0] - grain[1]) < 1.5


@pytest.mark.parametrize("value", [200.0, float("nan")])
@pytest.mark.parametrize("model", ["face-x2-fast", None])
def test_the_bridge_refuses_floats_out_of_range_at_any_size(model, value):
    with pytest.raises(SrganError, match="Scale them"):
        Bridge(model).probabilities(torch.full((1, 3, 200, 200), value))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_table_in_excel_s_encodings_with_look_alike_text(tmp_path, encoding):
    text = "file\tgroup\r\né.png\tdark skin é\r\nb.png\tdark\u00a0skin é\u00a0\r\n"
    (tmp_path / "g.csv").write_bytes(text.encode(encoding))
    names = [unicodedata.normalize("NFD", "é.png"), "b.png"]
    assert read_groups(tmp_path / "g.csv", names)[0] == dict.fromkeys(names, "dark skin é")


def test_a_table_has_one_decimal_mark(tmp_path):
    assert read_pupils(reported("three_decimals.csv")).get("a.png")[0].tolist() == [101.5, 120.125]
    assert read_pupils(reported("thousands.csv")).get("a.png")[0].tolist() == [1101, 120.5]
    for cells in ("1.101;120;1.260;121", "10.5;120,5;30;40"):
        (tmp_path / "p.csv").write_text(f"file;x1;y1;x2;y2\na.png;{cells}")
        with pytest.raises(SrganError, match=r"line 2: .*one decimal mark"):
            read_pupils(tmp_path / "p.csv")


@pytest.mark.parametrize("name", ["010", "1.10", "no", "2027-01-04", "1e3", "1_000"])
def test_a_name_stays_as_typed(tmp_path, name):
    (tmp_path / "a.yml").write_text(f"name: {name}\ntrain: {{total_iter: 010}}")
    options = load_options(tmp_path / "a.yml", [f"datasets:train:dataroot_gt={name}"])
    assert (options.name, str(options.datasets.train.dataroot_gt), options.train.total_iter) == (
        name,
        name,
        10,
    )


@pytest.mark.parametrize(
    ("name", "text", "tool"),
    [
        (
            "a.json",
            '{\n  "task": "swinir" // a comment\n, "netG": {"net_type": "swinir"}\n}',
            "KAIR",
        ),
        ("a.toml", 'name = "a"\n[network_g]\ntype = "span"\n', "neosr"),
    ],
)
def test_another_trainer_s_options_are_named_for_what_they_are(tmp_path, name, text, tool):
    (tmp_path / name).write_text(text)
    with pytest.raises(SrganError, match=tool):
        load_options(tmp_path / name)
