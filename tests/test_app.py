"""The web page, in headless Chromium."""

import io
import re
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from browser import browser_page, keep
from clips import frames_of, write_clip
from live_page import write_camera
from PIL import Image
from playwright.sync_api import expect

from srgan import Upscaler
from srgan.data.portraits import portrait_faces
from srgan.process.files import cache_folder

# The server, with any attempt to reach beyond loopback stopped and reported.
WATCHED = """
import sys
def watch(event, arguments):
    host = {"socket.connect": lambda: arguments[1][0], "socket.getaddrinfo": lambda: arguments[0]}
    if event in host and host[event]() not in ("127.0.0.1", "localhost"):
        print("LEFT THE MACHINE", arguments, file=sys.stderr)
        raise OSError("no network in this test")
sys.addaudithook(watch)
from srgan.cli.main import run
run(["app"])
"""
PATIENCE = {"timeout": 90_000}


@contextmanager
def serving(log):
    with log.open("w") as errors:
        server = subprocess.Popen(
            [sys.executable, "-c", WATCHED], stdout=subprocess.PIPE, stderr=errors, text=True
        )
    try:
        found = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
        assert found, log.read_text()
        yield server, found[0]
    finally:
        server.kill()
        server.communicate()
    assert not re.search("LEFT THE MACHINE|Traceback", log.read_text())


@pytest.fixture(scope="module")
def address(third_party, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("app") / "log") as (_, address):
        yield address


@pytest.fixture(scope="module")
def browser(tmp_path_factory, face):
    camera = write_camera(tmp_path_factory.mktemp("camera") / "a.y4m", [face.resize((160, 160))], 5)
    with browser_page(camera) as page:
        yield page.context


@pytest.fixture
def page(browser, address):
    page, requested = browser.new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    open_page(page, address)
    yield page
    assert all(url.startswith((address, "blob:")) for url in requested)
    page.close()


def open_page(page, address):
    page.goto(address)
    expect(page.locator("#model")).to_have_value("face-x2")


def encoded(image, kind="PNG"):
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def drop(page, name, data, wanted):
    """With no media type, as a browser gives a HEIC file."""
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            const bytes = Uint8Array.from(text, (each) => each.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], name));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        [name, data.decode("latin-1")],
    )
    expect(page.locator("#status")).to_contain_text(wanted, **PATIENCE)


def downloaded(page):
    with page.expect_download() as download:
        page.locator("#download").click()
    return download.value


def picture(page, selector):
    script = """async (image) => {
        const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
        canvas.getContext("2d").drawImage(image, 0, 0);
        return [...new Uint8Array(await (await canvas.convertToBlob()).arrayBuffer())];
    }"""
    return np.asarray(Image.open(io.BytesIO(bytes(page.locator(selector).first.evaluate(script)))))[
        ..., :3
    ]


@pytest.mark.parametrize(("name", "kind"), [("IMG_0001.HEIC", "HEIF"), ("<b>scan.tif", "TIFF")])
def test_a_file_that_the_browser_cannot_show_is_shown_with_labels(page, face, name, kind):
    drop(page, name, encoded(face.resize((96, 96)), kind), f"{name}, by face-x2. From 96 x 96")
    assert (picture(page, "#slider .before").shape, picture(page, "#slider .after").shape) == (
        (96, 96, 3),
        (192, 192, 3),
    )
    assert (
        page.locator("#slider .before").bounding_box()
        == page.locator("#slider .after").bounding_box()
    )
    for text in ("Before", "After", "open eye", "Face 1, after"):
        expect(page.get_by_text(text).first).to_be_visible()
    expect(page.locator("#faces figcaption")).to_contain_text(["happy", "happy"])
    expect(page.locator("#faces img").first).to_have_css("image-rendering", "pixelated")
    expect(page.locator("#faces circle")).to_have_count(4)
    assert all(len(text.split()) > 4 for text in page.locator("#model option").all_inner_texts())
    keep(page, "photo")


def test_a_result_outlasts_a_wrong_file_and_the_server_which_leaves_nothing(
    browser, third_party, face, tmp_path
):
    face.resize((64, 64)).save(photo := tmp_path / "me.png")
    with serving(tmp_path / "log") as (server, address), browser.new_page() as page:
        open_page(page, address)
        page.locator("#file").set_input_files(photo)
        expect(page.locator("#status")).to_contain_text("to 128 x 128", **PATIENCE)
        held = []
        page.route("**/enhance*", lambda route: held.append(route))
        page.locator("#model").select_option("face-x4")
        expect(page.locator("#download")).to_have_attribute("aria-disabled", "true")
        assert page.locator("#download").get_attribute("href") is None
        page.unroute("**/enhance*")
        expect(page.locator("#status")).to_contain_text("to 256 x 256", **PATIENCE)
        drop(page, "notes.txt", b"Some words.", "notes.txt: not an image or a video")
        expect(page.locator("#slider")).to_be_visible()
        assert not [path for path in cache_folder().glob("app/**/*") if path.is_file()]
        server.send_signal(signal.SIGHUP)
        assert server.wait(60) == 0
        assert not list(cache_folder().glob(f"app/*-{server.pid}-*"))
        download = downloaded(page)
        assert download.suggested_filename == "me_enhanced.png"
        result = np.asarray(Image.open(download.path()), int)
    assert abs(result - np.asarray(Upscaler.load("face-x4")(photo))).max() <= 1


def test_every_face_of_a_large_group_is_shown_as_it_downloads(page):
    group = Image.new("RGB", (2000, 600), "grey")
    for number, face in enumerate([*portrait_faces().values()] * 3):
        group.paste(face.resize((110 - 8 * number,) * 2), (150 + 300 * number, 250))
    drop(page, "group.png", encoded(group), "6 faces")
    expect(page.locator("#faces .face")).to_have_count(6)
    result, cv2 = np.asarray(Image.open(downloaded(page).path())), pytest.importorskip("cv2")
    for whole, side in ((np.asarray(group), "before"), (result, "after")):
        close = np.ascontiguousarray(picture(page, f"#faces img[alt='Face 1, {side}']"))
        left, top = cv2.minMaxLoc(cv2.matchTemplate(whole, close, cv2.TM_SQDIFF))[2]
        assert np.array_equal(whole[top : top + len(close), left : left + close.shape[1]], close)
    keep(page, "group")
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    keep(page, "group_narrow")


def test_what_is_clear_in_a_photo_is_clear_on_both_sides(page):
    pixels = np.zeros((64, 64, 4), np.uint8)
    pixels[..., 0], pixels[24:40, 24:40] = 255, (0, 0, 255, 255)
    drop(page, "clear.png", encoded(Image.fromarray(pixels)), "No face is found")
    shown = np.asarray(Image.open(io.BytesIO(page.locator("#slider").screenshot())))[..., :3]
    below = shown[-100:-5, 5:-5]
    assert (np.ptp(below, axis=2).max(), below.mean() > 190) == (0, True)


def test_a_short_video_is_enhanced_and_a_long_one_refused(page, face, tmp_path):
    clip = write_clip(tmp_path / "a.mkv", [np.asarray(face.resize((96, 96)))] * 4, sound=True)
    drop(page, "a.mkv", clip.read_bytes(), "4 frames")
    expect(page.locator("#video")).to_be_visible()
    expect(page.locator("#faces .face")).to_have_count(1)
    assert [frame.width for frame in frames_of(downloaded(page).path())] == [192] * 4
    long = write_clip(tmp_path / "b.mkv", [np.zeros((16, 16, 3), np.uint8)] * 601)
    drop(page, "b.mkv", long.read_bytes(), "limit of 600 frames")


def start_camera(page):
    page.get_by_role("tab", name="Live").click()
    page.get_by_text("Start the camera").click()
    expect(page.locator("#live-faces figcaption")).to_contain_text(
        ["Face 1, before", "happy"], **PATIENCE
    )
    page.evaluate("window.track = document.querySelector('#camera').srcObject.getTracks()[0]")


def test_the_camera_runs_in_two_tabs_at_once_and_stops_when_it_should(page, browser, address):
    open_page(other := browser.new_page(), address)
    for each in (page, other):
        start_camera(each)
    keep(page, "live")
    sessions = []
    for each in (page, other) * 2:
        with each.expect_response("**/watch*", **PATIENCE) as reply:
            pass
        sessions.append(reply.value.url)
    assert len(set(sessions)) == 2
    other.get_by_text("Stop the camera").click()
    page.get_by_text("Take a photo").click()  # Which leaves the Live tab.
    expect(page.locator("#status")).to_contain_text("From 160 x 160", **PATIENCE)
    later = []
    for each in (page, other):
        assert each.evaluate("track.readyState") == "ended"
        each.on("request", lambda request: later.append(request.url))
    page.wait_for_timeout(500)
    assert not [url for url in later if "watch" in url]
    other.close()


def test_the_server_answers_this_machine_s_own_page_alone(address):
    port = int(address.rpartition(":")[2])
    if Path("/proc/net/tcp").exists():
        listening = re.findall(rf" (\w+):{port:04X} \w+:0000 0A", Path("/proc/net/tcp").read_text())
        assert listening == [socket.inet_aton("127.0.0.1")[::-1].hex().upper()]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="400"):
        opener.open(urllib.request.Request(address, headers={"Host": "another.invalid"}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        opener.open(urllib.request.Request(f"{address}/enhance", b"from another site's form"))
    with pytest.raises(OSError, match=r"413|Broken pipe|reset"):
        opener.open(
            urllib.request.Request(f"{address}/enhance", bytes(31 * 2**20), {"X-Srgan": "1"})
        )


def test_the_slider_moves_from_faithful_to_sharp(page, face):
    small = face.resize((64, 64))
    drop(page, "a.png", encoded(small), "to 128 x 128")
    with page.expect_response("**/enhance*sharpness=0.5*", **PATIENCE):
        page.locator("#sharpness").fill("0.5")
    expect(page.locator("#download")).to_have_attribute("aria-disabled", "false", **PATIENCE)
    result = np.asarray(Image.open(downloaded(page).path()), int)
    assert abs(result - np.asarray(Upscaler.load("face-x2", sharpness=0.5)(small))).max() <= 1
    page.locator("#model").select_option("face-x2-fast")
    expect(page.locator("#sharpness")).to_be_disabled()
