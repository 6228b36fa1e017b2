"""Headless Chromium. Set SRGAN_SCREENSHOTS to a folder to keep pictures of what it shows."""

import os
import shutil
from pathlib import Path

import pytest
from live_page import chromium_page


def browser_page(camera=None):
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH")
    return chromium_page(camera)


def keep(page, name):
    if folder := os.environ.get("SRGAN_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
