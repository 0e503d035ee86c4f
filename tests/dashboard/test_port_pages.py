"""What is sent to the DICOM port, in a real browser."""

from playwright.sync_api import expect

from analysis.workflows.exchange.port.arrivals import recent_arrivals
from tests.browser import go, screenshot, settle
from tests.files import write_dicom, write_film
from tests.ports import port_process, send_files
from tests.servers import wait_until


def test_a_pair_that_is_sent_is_measured_unasked_and_the_rest_is_explained(page, store, pair, tmp_path):
    files = [write_film(tmp_path / str(series), film, series) for series, film in enumerate(pair.films, 1)]
    files.append(write_dicom(tmp_path / "mr", pair.films[0].pixels, Modality="MR", PatientID="**008**"))
    with port_process(tmp_path / "port.log") as port:
        assert send_files(port, files) == [0, 0, 0]
        wait_until(lambda: recent_arrivals(store, used=True) and recent_arrivals(store, used=False))
    page.goto("/")
    page.get_by_role("link", name="Open").click()
    expect(page.get_by_text("L4-L5: Translation of")).to_be_visible()
    settle(page)
    go(page, "Import", "Received and sent")
    expect(page.get_by_role("cell", name="The objects are MR.")).to_be_visible()
    expect(page.get_by_role("cell", name="**008**")).to_be_visible()
    screenshot(page, "received")
