"""A real server, started from a folder of its own, and a real browser."""

import sys

import pytest

from tests.browser import browser_page, chromium
from tests.servers import ROOT, free_port, serving


@pytest.fixture
def server(tmp_path):
    port, log = free_port(), tmp_path / "server.log"
    command = [sys.executable, "-m", "streamlit", "run", ROOT / "dashboard" / "Home.py", "--server.port", port]
    with serving([*command, "--server.headless", "true"], port, log, cwd=tmp_path):
        yield f"http://127.0.0.1:{port}"
    assert f"URL: http://127.0.0.1:{port}" in log.read_text()
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(server, browser):
    with browser_page(browser, server) as page:
        yield page
