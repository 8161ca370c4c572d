"""A page in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

FLAGS = (
    "headless dump-dom disable-gpu disable-quic no-first-run disable-sync user-data-dir=profile "
    "disable-background-networking disable-component-update"
)


def answer(page):
    """Open a page whose last script replaces the body with JSON, and return that."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    Path("probed.html").write_text(page, encoding="utf-8")
    flags = FLAGS.split() + ["no-sandbox"] * (os.geteuid() == 0)
    command = [program, *(f"--{flag}" for flag in flags), Path("probed.html").resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom)[1]))
