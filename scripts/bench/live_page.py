"""The memory of the web page and its server, through minutes of live video in Chromium."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import psutil
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from timing import SRGAN, write_faces

MINUTES = 10


@contextmanager
def chromium_page(camera: Path | None = None) -> Iterator[Page]:
    """It can reach this machine alone. `camera` is a .y4m file that stands in for one."""
    flags = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    if camera:
        flags += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
        flags += [f"--use-file-for-fake-video-capture={camera}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser.new_context(viewport={"width": 1200, "height": 1000}).new_page()
        browser.close()


def write_camera(path: Path, frames: list[Image.Image], rate: int) -> Path:
    with av.open(path, "w") as container:
        width, height = frames[0].size
        stream = container.add_stream("rawvideo", rate, width=width, height=height)
        stream.pix_fmt = "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
    return path


def run(scratch: Path) -> None:
    faces = sorted(write_faces(scratch / "faces", [(160, 160)] * 10).iterdir())[::2]
    frames = [Image.open(each).crop((-240, -160, 400, 320)) for each in faces]
    server = subprocess.Popen([*SRGAN, "app"], stdout=subprocess.PIPE, text=True)
    try:
        with chromium_page(write_camera(scratch / "camera.y4m", frames, 30)) as page:
            answers = []
            page.on("response", lambda response: answers.append(response.ok))
            page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
            page.get_by_role("tab", name="Live").click()
            page.get_by_text("Start the camera").click()
            for minute in range(1, MINUTES + 1):
                page.wait_for_timeout(60_000)
                children = psutil.Process().children(recursive=True)
                browser = _megabytes([each for each in children if "chromium" in each.name()])
                print(
                    f"Minute {minute}: {sum(answers):,} answers, server"
                    f" {_megabytes([psutil.Process(server.pid)])} MB, browser {browser} MB",
                    flush=True,
                )
    finally:
        server.terminate()
        server.wait()


def _megabytes(processes: list[psutil.Process]) -> int:
    return sum(each.memory_full_info().uss for each in processes) // 2**20
