"""Pages, in Chromium on the same machine: from the click to what the user waits for."""

import os
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil

from analysis.imaging.box_table import read_boxes
from analysis.imaging.study import read_cine, read_together, read_volume
from analysis.workflows.home import store_at
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.waiting import finish
from benchmarks.clip_scores import shared_clip
from benchmarks.films.speed import as_dicom
from benchmarks.report import show
from benchmarks.speed.inputs import CLIP_FRAMES, FOLDER, clip_files, scan_folder
from tests.browser import chromium, close_dialog, drag, place_of, settle
from tests.servers import free_port, serving

# The clock runs in the page, so that the driver's own delays do not count.
WAIT = """([selector, text]) => new Promise((done) => {
  const all = (root) => [...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("[data-testid^=stBidi]")].flatMap((one) => one.shadowRoot ? all(one.shadowRoot) : [])];
  const shows = (one) => one.checkVisibility() && !one.closest("[data-stale=true]") && one.textContent.includes(text);
  const look = () => all(document).some(shows) ? done(performance.now() - window.clickedAt) : setTimeout(look, 15);
  look();
})"""
CLOCK = "addEventListener('pointerup', () => (window.clickedAt = performance.now()), true)"
UNTIL_PAINTED = """() => { window.painted = new Promise((done) => addEventListener("click", () =>
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - window.clickedAt))), { once: true })); }"""
UNIT = "element => 1 / element.getScreenCTM().a"
PICTURE = ".screen image[href^='data:']"
ROUNDS = 3


def shown_after(page, target, selector, text="", *, settles=True):
    """Seconds from a click on `target` until an element with that text shows."""
    target.first.click()
    took = page.evaluate(WAIT, [selector, text]) / 1000
    if settles:
        settle(page)
    return took


@contextmanager
def dashboard(folder, *words):
    """A page, and the seconds from the command to the worklist on it."""
    port = free_port()
    variables = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with chromium() as browser:
        page = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport={"width": 1366, "height": 768})
        page.add_init_script(CLOCK)
        start = time.perf_counter()
        with serving(
            [sys.executable, "-m", "analysis.cli", "serve", "--port", port, *words], port, folder / "log", env=variables
        ) as server:
            page.goto("/", wait_until="commit")
            page.evaluate(WAIT, ["td", ""])
            yield page, time.perf_counter() - start, psutil.Process(server.pid)


def painted_after(page, target):
    """Seconds from a click that the browser answers by itself until the next picture is on the screen."""
    page.evaluate(UNTIL_PAINTED)
    target.first.click()
    return page.evaluate("window.painted") / 1000


def stocked_store():
    """A store with the four studies analysed. It is kept, since making it takes minutes."""
    folder = FOLDER / "pages-store"
    if folder.exists():
        return folder
    draft = Path(tempfile.mkdtemp())
    store = store_at(draft)
    frames = shared_clip("routine").frames
    pair = [
        as_dicom(draft / "files" / str(series), frames[series * len(frames) // 4], 3000, series) for series in (1, 3)
    ]
    studies = {"two films": (read_together(pair), ()), "600 slices": (read_volume(scan_folder(600)), ())}
    for count in CLIP_FRAMES:
        video, table = clip_files(count)
        studies[f"{count} frames"] = (read_cine(video), read_boxes(table))
    for patient, (study, boxes) in studies.items():
        finish(store, import_study(store, study, Filing(patient, "C", boxes)).run_id)
    store.engine.dispose()
    return Path(shutil.move(draft, folder))


def review(page, patient):
    def button(name, role="button"):
        return page.get_by_role(role, name=name, exact=role == "button")

    row = {"open it": shown_after(page, button(patient, "row"), PICTURE, "", settles=False)}
    if "frames" in patient:
        page.keyboard.press("Space")
        row["open it and play"] = page.evaluate(WAIT, [".timeline:not([aria-valuenow='0'])", ""]) / 1000
        page.keyboard.press("Space")
    if "slices" not in patient:
        row["open it, until all pictures have come"] = page.evaluate(WAIT, ["[data-ready]", ""]) / 1000
    settle(page)
    in_the_viewer = [page.locator(".findings button"), *map(button, ("Invert", "Invert", "Zoom in", "Fit", "Correct"))]
    row["the slowest click in the viewer"] = max(painted_after(page, target) for target in in_the_viewer)
    for name, sign in (("Measurements", "td"), ("Report", "td"), ("Settings", "input")):
        row[name] = shown_after(page, button(name), f"[role=dialog] {sign}")
        close_dialog(page)
    handle = page.locator("circle[data-corner], circle[data-level]").nth(9)
    x, y = place_of(handle)
    drag(
        page,
        page.locator(".screen").first,
        (x, y),
        (x + 6 * page.evaluate(UNIT, handle.element_handle()), y),
        wait=False,
    )
    row["a correction, to new numbers"] = page.evaluate(WAIT, [".viewer:not(.outdated) .status", "by hand"]) / 1000
    settle(page)
    row["Sign"] = shown_after(page, button("Sign"), ".standing", "Signed by")
    row["Undo"] = shown_after(page, button("Undo"), ".status", "An amendment")
    row["back to the worklist"] = shown_after(page, button("Worklist", "link"), ".worklist td")
    return row


def pages():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPINETRACE_HOME"] = str(shutil.copytree(stocked_store(), Path(scratch, "home")))
        with dashboard(Path(scratch)) as (page, start_s, server):
            # The worker loads its libraries in the first seconds.
            page.wait_for_timeout(8000)
            patients = [*(f"{count} frames" for count in CLIP_FRAMES), "two films", "600 slices"]
            rounds = [pd.DataFrame({patient: review(page, patient) for patient in patients}) for _ in range(ROUNDS)]
            others = {"start to the first page": start_s}
            shown_after(page, page.get_by_role("row", name="3000 frames"), "[data-ready]")
            sign = page.get_by_role("button", name="Sign and next")
            others["Sign and next, to the next study"] = shown_after(page, sign, ".viewer", "Patient 300 frames")
            page.get_by_test_id("stTopNavSection").filter(has_text="Site").first.click()
            plain_page = page.get_by_test_id("stTopNavDropdownLink").filter(has_text="Users")
            others["a page of plain text, for comparison"] = shown_after(page, plain_page, "p", "Sign-in is not set up")
            others["the server's memory, GB"] = server.memory_info().rss / 2**30
    show("A study's screen, the first time, seconds", rounds[0])
    show(f"The median of {ROUNDS}, seconds", pd.concat(rounds).groupby(level=0, sort=False).median())
    show("Pages", pd.Series(others).to_frame(""))
