"""A walk through every cohort page of the analysed demo."""

from playwright.sync_api import expect

from tests.browser import choose, click, download, go, screenshot


def points(page):
    return page.locator(".scatterlayer .point")


def click_point(page):
    points(page).first.scroll_into_view_if_needed()
    box = points(page).first.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    expect(page.get_by_role("heading", name="Patient demo-")).to_be_visible()


def tour_the_cohort_pages(page):
    page.goto("/cohort")
    expect(page.get_by_test_id("stMetric").filter(has_text="To review")).to_contain_text("21")
    screenshot(page, "cohort")
    go(page, "Compare", "Trackers")
    expect(page.get_by_text("On the 12 clips of 12 patients that ecc and siamese finished")).to_be_visible()
    expect(points(page)).to_have_count(24)
    screenshot(page, "trackers")
    for tab, sign in (
        ("By vertebra", "mean ± variance"),
        ("Plots", "Precision: share"),
        ("Paired tests", "siamese less ecc"),
    ):
        click(page, tab, "tab")
        expect(page.get_by_text(sign).first).to_be_visible()
        screenshot(page, f"trackers-{tab.split()[-1].lower()}")

    go(page, "Cohorts", "Findings")
    expect(page.get_by_role("row", name="Any segment")).to_contain_text("% (")
    screenshot(page, "findings")
    assert download(page, "PNG").path().read_bytes().startswith(b"\x89PNG")
    click(page, "By threshold", "tab")
    expect(page.get_by_text("Patients over it")).to_be_visible()
    screenshot(page, "thresholds")
    click(page, "Each patient", "tab")
    expect(points(page)).to_have_count(12 * 6)
    screenshot(page, "heat-map")
    click_point(page)

    go(page, "Cohorts", "Measures and groups")
    choose(page, "Measure", "Translation range (mm)")
    choose(page, "Split by", "back_pain")
    expect(page.get_by_role("cell", name="no less yes")).to_have_count(5)
    screenshot(page, "groups")
    click(page, "Mean curves", "tab")
    expect(page.get_by_text("yes (n = 6)")).to_be_visible()
    screenshot(page, "curves")

    go(page, "Cohorts", "Diagnosis and agreement")
    expect(page.get_by_text("from 6 positive and 6 negative patients")).to_be_visible()
    screenshot(page, "diagnosis")
    click(page, "Between readers or methods", "tab")
    choose(page, "Measure", "Rotation range (°)")
    choose(page, "Second", "Column: true_l4_l5_rotation_deg")
    expect(page.get_by_role("row", name="ICC(2,1)")).to_contain_text("0.9")
    screenshot(page, "agreement")
    click_point(page)
    click(page, "All visits", "link")
    choose(page, "Reference", "Demo controls (simulated)")
    expect(page.get_by_text("the range", exact=False).first).to_be_visible()
    page.get_by_text("One value in twenty").scroll_into_view_if_needed()
    screenshot(page, "reference")

    go(page, "Cohorts", "Findings")
    page.get_by_text("CT", exact=True).click()
    expect(page.get_by_role("row", name="Any scoliosis")).to_contain_text("60% (")
    screenshot(page, "findings-ct")
    page.get_by_text("Radiographs", exact=True).click()
    expect(page.get_by_role("cell", name="Scoliosis", exact=True)).to_be_visible()
    screenshot(page, "findings-films")
    go(page, "Compare", "CT methods")
    expect(page.get_by_role("row", name="Fused").first).to_contain_text("0.9")
    screenshot(page, "ct-methods")
    page.get_by_text("Our labelled scans").click()
    expect(page.get_by_text("6 studies (CT) of 5 patients")).to_be_visible()
    expect(points(page)).to_have_count(5)
    screenshot(page, "ct-methods-own")
