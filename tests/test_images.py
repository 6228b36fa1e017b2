import io
import shutil
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import SHARED, files_in, interpolator, needs_shared, psnr, save_generator
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from srgan import SrganError, Upscaler
from srgan.media.images import Picture, from_pil, read_image, read_rgb, read_size, write_image
from srgan.nets.compact import CompactSpec

AWKWARD = SHARED / "data/awkward"


@given(
    st.sampled_from([".png", ".tif"]),
    st.integers(1, 4),
    st.sampled_from([np.uint8, np.uint16]),
    st.integers(1, 5),
    st.integers(1, 5),
)
def test_lossless_formats_round_trip(tmp_path_factory, suffix, channels, dtype, height, width):
    pixels = np.random.default_rng(0).integers(
        np.iinfo(dtype).max, size=(height, width, channels), dtype=dtype
    )
    path = tmp_path_factory.mktemp("trip") / f"a{suffix}"
    write_image(path, Picture(pixels))
    np.testing.assert_array_equal(read_image(path).pixels, pixels, strict=True)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(tmp_path, face, orientation, suffix):
    stored, exif = face.crop((0, 0, 96, 64)), Image.Exif()
    exif[0x0112] = orientation
    stored.copy().save(path := tmp_path / f"a{suffix}", exif=exif.tobytes())
    stored.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(stored)
    assert read_size(path) == upright.size
    assert psnr(read_rgb(path), upright) > 25


def test_deep_tiffs_are_turned_too(tmp_path):
    import tifffile

    pixels = np.random.default_rng(0).integers(65535, size=(6, 8, 3), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extratags=[(0x0112, "H", 1, 6)])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, np.rot90(pixels, -1))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".heic"])
def test_outputs_keep_the_profile_but_not_location_or_orientation(cli, tmp_path, face, suffix):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x0112], exif[0x8825] = 6, {1: "N", 2: (51.0, 30.0, 0.0)}
    face.crop((0, 0, 48, 32)).save(tmp_path / "a.jpg", exif=exif, icc_profile=profile)
    assert cli("upscale", tmp_path / "a.jpg", "-o", tmp_path / f"b{suffix}")[0] == 0
    with Image.open(tmp_path / f"b{suffix}") as result:
        assert (result.size, result.info["icc_profile"]) == ((64, 96), profile)
        assert not result.getexif().keys() & {0x0112, 0x8825}


def test_a_dark_16_bit_image_stays_deep_and_dark(cli, tmp_path):
    ramp = np.linspace(0, 200, 16 * 16 * 3).reshape(16, 16, 3).astype(np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(ramp))
    cli("upscale", tmp_path / "a.png", "-o", tmp_path / "b.png")
    result = imagecodecs.png_decode((tmp_path / "b.png").read_bytes())
    assert (result.dtype, result.shape) == (np.uint16, (32, 32, 3))
    assert result.mean() < 500


@pytest.mark.parametrize(
    ("mode", "expected"), [("L", "L"), ("LA", "LA"), ("P", "RGB"), ("RGBA", "RGBA"), ("1", "L")]
)
def test_modes_survive(cli, tmp_path, face, mode, expected):
    face.resize((16, 16)).convert(mode).save(tmp_path / "a.png")
    cli("upscale", tmp_path / "a.png", "-o", tmp_path / "b.png")
    assert Image.open(tmp_path / "b.png").mode == expected


def test_transparency_leaves_no_dark_fringe():
    pixels = np.zeros((32, 32, 4), np.uint8)
    pixels[8:24, 8:24] = (230, 200, 180, 255)
    result = Upscaler.load()(pixels)
    assert (result[0, 0, 3], result[32, 32, 3]) == (0, 255)
    assert np.abs(result[result[..., 3] > 0][:, :3] - np.array([230, 200, 180])).max() <= 4


def test_transparency_is_not_dropped_in_silence(tmp_path):
    with pytest.raises(SrganError, match="transparency"):
        write_image(tmp_path / "a.jpg", Picture(np.zeros((4, 4, 4), np.uint8)))


@pytest.mark.parametrize("suffix", [".gif", ".tiff", ".png", ".webp"])
def test_several_frames_are_refused_by_name(tmp_path, face, suffix):
    face.save(tmp_path / f"film{suffix}", save_all=True, append_images=[face.rotate(90)])
    with pytest.raises(SrganError, match=f"film{suffix}: holds several frames"):
        read_image(tmp_path / f"film{suffix}")


@pytest.mark.parametrize("side", [20_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(cli, tmp_path, side):
    Image.new("L", (1, 1)).save(buffer := io.BytesIO(), "PNG")
    data = bytearray(buffer.getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    said = cli("upscale", tmp_path / "huge.png", "-o", tmp_path / "out.png")[1]
    assert "huge.png: over the limit of 300 megapixels" in said
    with pytest.raises(SrganError, match=r"huge\.png: over the limit .*MAX_IMAGE_PIXELS"):
        read_image(tmp_path / "huge.png")


def as_a_viewer_shows(path):
    """By Pillow alone: upright, in sRGB, on grey."""
    image = ImageOps.exif_transpose(Image.open(path))
    profile, gamma = image.info.get("icc_profile"), image.info.get("gamma")
    if path.suffix == ".png":  # Pillow misreads the transparent colour of 4-bit and 16-bit files.
        pixels = imagecodecs.png_decode(path.read_bytes())
        image = Image.fromarray((pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8))
    if profile and image.mode in ("RGB", "CMYK"):
        image = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    return Image.alpha_composite(
        Image.new("RGBA", image.size, "grey"), image.convert("RGBA")
    ).convert("RGB"), gamma


def test_every_awkward_file_comes_out_looking_like_its_input(cli, tmp_path):
    needs_shared()
    # The six photos have 23 megapixels, which a real model would take a minute over.
    plain = save_generator(
        tmp_path / "plain.safetensors", interpolator(CompactSpec(num_feat=4, num_conv=1))
    )
    results = tmp_path / "results"
    for path in filter(Path.is_file, AWKWARD.rglob("*")):
        is_photo = path.parent.name == "exif" or path.name == "arrow.heic"
        copy = tmp_path / ("photos" if is_photo else "rest") / path.relative_to(AWKWARD)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    assert cli("upscale", tmp_path / "photos", "-o", results, "--model", plain)[0] == 0
    status, said = cli("upscale", tmp_path / "rest", "-o", results, "--model", "face-x2-fast")
    assert status == 1
    assert "chi.gif: holds several frames" in said
    assert files_in(results) == [name for name in files_in(AWKWARD) if name != "other/chi.gif"]
    for name in files_in(results):
        (before, gamma), (after, gamma_after) = (
            as_a_viewer_shows(root / name) for root in (AWKWARD, results)
        )
        assert (after.size, gamma_after) == ((2 * before.width, 2 * before.height), gamma), name
        # In the small test cards, the model takes lone pixels of pure colour for noise.
        assert psnr(before.reduce(4), after.reduce(8)) > (30 if before.width > 32 else 15), name
        assert read_image(results / name).pixels.dtype == read_image(AWKWARD / name).pixels.dtype, (
            name
        )


def test_every_test_card_survives_reading_and_writing_exactly(tmp_path):
    for path in sorted((needs_shared() / "awkward/pngsuite").glob("*.png")):
        write_image(tmp_path / "copy.png", read_image(path))
        assert (
            as_a_viewer_shows(tmp_path / "copy.png")[0].tobytes()
            == as_a_viewer_shows(path)[0].tobytes()
        )


def test_a_grey_pil_image_and_deep_grey_with_alpha_are_written_whole(tmp_path):
    write_image(tmp_path / "a.png", from_pil(Image.new("L", (5, 3), 9)))
    assert read_image(tmp_path / "a.png").pixels.tolist() == [[[9]] * 5] * 3
    pixels = np.random.default_rng(0).integers(2**16, size=(3, 5, 2), dtype=np.uint16)
    for name in ("b.png", "b.tif"):
        write_image(tmp_path / name, Picture(pixels))
        assert np.array_equal(imagecodecs.imread(tmp_path / name), pixels)


def test_wide_gamut_photos_are_converted_for_training():
    path = needs_shared() / "awkward/other/arrow.heic"  # Display P3
    assert psnr(read_rgb(path), as_a_viewer_shows(path)[0]) > 60
    assert psnr(read_rgb(path), Image.open(path)) < 55
