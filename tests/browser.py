"""Driving the dashboard in Chromium."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.needs import need
from tests.servers import ROOT

# Pages and reports are left here, to be looked at.
PICTURES = ROOT / "build" / "screenshots"
# Generous, because the demo simulates and analyses a cohort, perhaps on a busy machine.
TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_S", 400)) * 1000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(path, "Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


@contextmanager
def browser_page(browser, address):
    """Any script error, and any request to another host, is a fault."""
    page, faults = browser.new_page(base_url=address, viewport={"width": 1366, "height": 768}), []
    page.set_default_timeout(TIMEOUT_MS)
    page.on("pageerror", faults.append)
    page.route(
        lambda url: urlsplit(url).hostname != "127.0.0.1",
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    try:
        yield page
    except BaseException:
        screenshot(page, "failure")
        raise
    page.close()
    assert faults == []


def screenshot(page, name):
    page.wait_for_timeout(700)
    page.screenshot(path=PICTURES / f"{name}.png")


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def settle(page):
    page.wait_for_timeout(600)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def fill(page, label, text):
    page.get_by_role("textbox", name=label).fill(str(text))
    page.keyboard.press("Enter")
    settle(page)


def choose(page, label, option):
    settle(page)
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("combobox", name=label).fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def go(page, section, title):
    """By the menu, so that the session and its choices last."""
    page.get_by_test_id("stTopNavSection").filter(has_text=section).first.click()
    page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title).click()
    settle(page)


def download(page, label):
    with page.expect_download() as saved:
        click(page, label)
    return saved.value
