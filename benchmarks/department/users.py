"""20 browser users review and sign while a cohort is analysed. The browsers share the machine with the server."""

import asyncio
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import pandas as pd
from playwright.async_api import async_playwright, expect

from analysis.imaging.cine import Cine
from analysis.workflows.cohorts.batches import new_batch
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.activity import backlog
from analysis.workflows.jobs.waiting import finish
from analysis.workflows.options import TrackOptions
from analysis.workflows.records.studies import runs_of
from benchmarks.clip_scores import shared_clip
from benchmarks.department.site import DATABASES, fresh_site, spinetrace, workers
from benchmarks.report import show
from tests.browser import QUIET
from tests.servers import free_port, serving

USERS = 20
BATCH = 30
TIMEOUT_MS = 300_000
# Users arrive over a minute, and look at each page before they click.
ARRIVE_EVERY_S = 3
LOOK_S = 5


async def review(browser, address, number, times, faults):
    """Each changes a setting of their own study, and signs that."""
    await asyncio.sleep(number * ARRIVE_EVERY_S)
    page = await browser.new_page(base_url=address)
    page.set_default_timeout(TIMEOUT_MS)
    page.on("pageerror", faults.append)

    async def step(name, action, sign):
        start = time.perf_counter()
        await action
        await expect(sign).to_be_visible(timeout=TIMEOUT_MS)
        await expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning", timeout=TIMEOUT_MS
        )
        times[name].append(time.perf_counter() - start)
        faults.extend(
            await page.locator("[data-testid=stException], [data-testid=stAlertContentError]").all_inner_texts()
        )
        await asyncio.sleep(LOOK_S)

    await step(
        "load the site at a study", page.goto(f"/result?study={number + 1}"), page.locator("polygon[data-level]").first
    )
    await page.get_by_role("button", name="Settings").click()
    await page.get_by_role("combobox", name="The patient faces").click()
    await page.get_by_role("option", name="Left").click()
    await step(
        "change a setting",
        page.get_by_role("button", name="Apply").click(),
        page.get_by_role("button", name="Undo"),
    )
    await page.get_by_role("textbox", name="Your name").fill(f"Reader {number}")
    await page.get_by_role("textbox", name="Notes for the report").fill(f"Note {number}")
    await step(
        "sign",
        page.get_by_role("button", name="Sign", exact=True).click(),
        page.get_by_text("A change makes an amendment"),
    )
    return page


async def all_review(address, times, faults):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        await asyncio.gather(*(review(browser, address, number, times, faults) for number in range(USERS)))
        await browser.close()


def measure(store, folder):
    clip = shared_clip("routine")
    times = defaultdict(list)
    faults = []
    port = free_port()
    batch = new_batch()
    for number in range(USERS):
        cine = Cine(clip.frames.only(range(40 + number)))
        finish(store, import_study(store, cine, Filing(str(number), "Clinic", clip.boxes), masks=()).run_id)
    for number in range(BATCH):
        filing = Filing(f"B{number}", "Trial", clip.boxes, options=TrackOptions("tgpr"), batch=batch)
        import_study(store, Cine(clip.frames.only(range(150 - number))), filing, masks=())
    with workers(1), serving(spinetrace("serve", "--no-worker", "--port", port), port, folder / "log"):
        asyncio.run(all_review(f"http://127.0.0.1:{port}", times, faults))
        state = backlog(store)
    signatures = [runs_of(store, number + 1)[0].signature for number in range(USERS)]
    return {
        **{
            f"{name}, {kind}, s": value
            for name, all_s in times.items()
            for kind, value in (("median", pd.Series(all_s).median()), ("worst", max(all_s)))
        },
        "errors": len(faults) + (folder / "log").read_text().count("Traceback"),
        "edits and signatures kept": sum(
            bool(one) and (one.signer, one.notes) == (f"Reader {n}", f"Note {n}") and len(runs_of(store, n + 1)) == 2
            for n, one in enumerate(signatures)
        ),
        "jobs done meanwhile": state.done,
        "jobs still pending": state.pending,
    }


def main():
    results = {}
    for database in DATABASES:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o755)
            with fresh_site(database, Path(scratch)) as (store, _):
                results[database] = measure(store, Path(scratch))
        show(f"{USERS} users", pd.DataFrame(results), 1)


if __name__ == "__main__":
    main()
