"""A real server, started from a folder of its own, and a real browser."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import need

ROOT = Path(__file__).resolve().parents[2]
# Generous, because the demo simulates and analyses six studies, perhaps on a busy machine.
TIMEOUT_MS = 180_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture
def server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        "streamlit",
        "run",
        ROOT / "dashboard" / "Home.py",
        "--server.port",
        str(port),
        "--server.headless",
        "true",
    ]
    with (tmp_path / "server.log").open("w") as log:
        process = subprocess.Popen([sys.executable, "-m", *command], cwd=tmp_path, stdout=log, stderr=log)
    try:
        while "URL" not in (tmp_path / "server.log").read_text():
            assert process.poll() is None
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()
    output = (tmp_path / "server.log").read_text()
    assert f"URL: http://127.0.0.1:{port}" in output
    assert "Traceback" not in output, output


@pytest.fixture
def page(server):
    """Any script error, and any request to another host, fails the test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(chromium, "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(base_url=server, viewport={"width": 1366, "height": 768})
        page.set_default_timeout(TIMEOUT_MS)
        faults = []
        page.on("pageerror", faults.append)
        page.route(
            lambda url: urlsplit(url).hostname != "127.0.0.1",
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def pictures():
    """Pages and reports are left here, to be looked at."""
    return ROOT / "build" / "screenshots"


@pytest.fixture
def screenshot(page, pictures):
    def take(name):
        page.wait_for_timeout(1000)
        page.screenshot(path=pictures / f"{name}.png")

    return take
