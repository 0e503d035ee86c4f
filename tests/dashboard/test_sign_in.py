import os
import sys

from playwright.sync_api import expect

from analysis.cli import main
from analysis.workflows.records.studies import get_run
from analysis.workflows.site.roles import accesses
from tests.browser import browser_page, click, close_dialog, download, finding, open_dialog, press, screenshot
from tests.cohorts import bend_boxes, store_bend
from tests.provider import provider, sign_in
from tests.servers import free_port, serving

SERVE = [sys.executable, "-m", "analysis.cli", "serve", "--no-worker", "--port"]


def test_nothing_reaches_a_stranger_and_each_role_has_its_reach(store, browser, tmp_path):
    store_bend(store, 0, "Zzyzx", bend_boxes(25))
    port, sent, fetched = free_port(), [], []
    with provider(tmp_path / "provider", address := f"http://127.0.0.1:{port}", ["reader"]) as settings:
        (store.home / "sign-in.toml").write_text(settings)
        with (
            serving([*SERVE, port], port, tmp_path / "log", env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}),
            browser_page(browser, address) as page,
        ):
            page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sent.append(frame)))
            page.on("request", lambda request: fetched.append(request.url))
            for name in ("result", "patient", "findings", "users"):
                page.goto(f"/{name}?study=1")
                expect(page.get_by_text("Sign in to Spinetrace")).to_be_visible()
            sign_in(page, "reader")
            expect(page.get_by_text("reader (user 1), and have no role yet")).to_be_visible()
            assert page.url == f"{address}/users?study=1"
            assert sent and not any(b"Zzyzx" in frame or b"data:image/jpeg" in frame for frame in sent)

            assert main(["users", "1", "viewer"]) == 0
            page.goto("/result?study=1")
            expect(finding(page, "L4-L5")).to_be_visible()
            for words in ("Sign and next", "Correct", "Settings", "More", "Import"):
                expect(page.get_by_text(words, exact=True).filter(visible=True)).to_have_count(0)
            screenshot(page, "viewer")
            open_dialog(page, "Report")
            assert "L4-L5,25.0" in download(page, "segments.csv", menu="Tables").path().read_text()
            close_dialog(page)
            assert main(["users", "1", "clinician"]) == 0
            page.reload()
            press(page, "Sign")
            expect(page.get_by_text("A change makes an amendment")).to_be_visible()
            assert get_run(store, 1).signature.signer == "reader (user 1)"

            assert main(["users", "1", "administrator"]) == 0
            page.goto("/users")
            expect(page.get_by_role("cell", name="administrator")).to_be_visible()
            screenshot(page, "users")
            click(page, "Sign out")
            expect(page.get_by_text("Sign in to Spinetrace")).to_be_visible()
    assert not any(url.startswith(f"{address}/media/") for url in fetched)
    assert [(one.author, one.action) for one in accesses(store, study_id=1)] == [
        ("reader (user 1)", "Viewed the study"),
        ("reader (user 1)", "Exported segments.csv of run 1"),
        ("reader (user 1)", "Viewed the study"),
    ]


def test_without_sign_in_the_command_refuses_another_address(capsys):
    assert main(["serve", "--address", "0.0.0.0"]) == 2
    assert "serves this machine alone" in capsys.readouterr().err
