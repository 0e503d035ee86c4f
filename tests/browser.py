"""Driving the dashboard in Chromium."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from tests.needs import need
from tests.servers import ROOT

# Pages and reports are left here, to be looked at.
PICTURES = ROOT / "build" / "screenshots"
# Generous, because the demo simulates and analyses a cohort, perhaps on a busy machine.
TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_S", 600)) * 1000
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
    """A page in a profile of its own. In any of its tabs, a script error or a request to another host is a fault."""
    size = {"width": 1366, "height": 768}
    profile, faults = browser.new_context(base_url=address, viewport=size, ignore_https_errors=True), []
    profile.set_default_timeout(TIMEOUT_MS)
    profile.on("weberror", lambda fault: faults.append(fault.error))
    profile.route(
        lambda url: urlsplit(url).hostname != "127.0.0.1",
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    page = profile.new_page()
    try:
        yield page
    except BaseException:
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition("::")[2][:30]
        for number, tab in enumerate(tab for one in browser.contexts for tab in one.pages):
            screenshot(tab, f"failure-{test}-{number}")
        raise
    profile.close()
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


def download(page, label, *, menu=None):
    if menu:
        click(page, menu)
    with page.expect_download() as file:
        click(page, label, "menuitem" if menu else "button")
    return file.value


def drag(page, picture, start, end, *, wait=True):
    """Points are in the picture's own units."""
    picture.scroll_into_view_if_needed()
    scale, left, top = picture.evaluate("svg => { const m = svg.getScreenCTM(); return [m.a, m.e, m.f]; }")
    for action, (x, y) in ((page.mouse.down, start), (page.mouse.up, end)):
        page.mouse.move(left + scale * x, top + scale * y, steps=3)
        action()
    if wait:
        settle(page)


def place_of(circle):
    return [float(circle.get_attribute(axis)) for axis in ("cx", "cy")]


def press(page, name):
    """Click the button of just that name."""
    page.get_by_test_id("stMain").get_by_role("button", name=name, exact=True).click()


def headline(page):
    return page.locator(".headline strong")


def finding(page, words):
    return page.locator(".findings li").filter(has_text=words)


def view_of(page):
    """The first picture's view box."""
    return [float(value) for value in page.locator(".screen").first.get_attribute("viewBox").split()]


def saved(page):
    """Wait until the screen holds the reader's corrections."""
    expect(page.locator(".status")).not_to_have_text("Saving…")
    expect(page.locator(".outdated")).to_have_count(0)
    settle(page)


def open_dialog(page, name):
    settle(page)
    press(page, name)
    expect(page.get_by_role("dialog")).to_be_visible()
    settle(page)


def close_dialog(page):
    page.get_by_role("dialog").get_by_role("button", name="Close").first.click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def sign_and_download(page, notes):
    """It leaves the report's dialog open."""
    page.get_by_role("textbox", name="Your name").fill("Reader")
    page.get_by_role("textbox", name="Notes for the report").fill(notes)
    press(page, "Sign")
    expect(page.get_by_text("A change makes an amendment")).to_be_visible()
    open_dialog(page, "Report")
    file = download(page, "PDF report")
    report = PdfReader(file.path()).pages[0].extract_text()
    assert "Signed by Reader" in report
    assert notes in report
    return file
