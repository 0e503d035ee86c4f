"""The pages, and moving between them. The open study is in the address, so a page can be bookmarked."""

from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from analysis.workflows.records.studies import Study, get_study
from analysis.workflows.site.roles import ADMINISTRATOR, CLINICIAN, VIEWER, reaches
from dashboard.access import current_store, log_view

SCREENS = Path(__file__).with_name("screens")
# No module can be called import.
FILE_NAMES = {"import": "importing"}
PAGES = {
    "studies": ("Worklist", "list"),
    "import": ("Studies", "upload"),
    "manifest": ("A cohort", "drive_folder_upload"),
    "exchange": ("Received and sent", "sync_alt"),
    "cohort": ("Analyse and export", "play_circle"),
    "sheet": ("Contact sheet", "grid_view"),
    "findings": ("Findings", "flag"),
    "measures": ("Measures and groups", "bar_chart"),
    "validation": ("Diagnosis and agreement", "balance"),
    "trackers": ("Trackers", "my_location"),
    "detectors": ("CT methods", "radiology"),
    "criteria": ("Criteria", "rule"),
    "workers": ("Workers and jobs", "memory"),
    "users": ("Users and access", "group"),
    "patient": ("Patient", None),
    "result": ("Result", None),
    "mark": ("Mark vertebrae", None),
}
# The pages that a lower role may not use, and so is not offered.
ROLES_NEEDED = {"import": CLINICIAN, "manifest": CLINICIAN, "exchange": CLINICIAN, "users": ADMINISTRATOR}
MENU = {
    "": ("studies", "patient", "result", "mark"),
    "Import": ("import", "manifest", "exchange"),
    "Cohorts": ("cohort", "sheet", "findings", "measures", "validation"),
    "Compare": ("trackers", "detectors"),
    "Site": ("criteria", "workers", "users"),
}


def screen_file(name: str) -> Path:
    """Give the script of a page."""
    return SCREENS / f"{FILE_NAMES.get(name, name)}.py"


def page(name: str, role: str | None = None) -> Any:
    """Make a page by name. It is in the menu if the role may use it, and if it has an icon: a study's have none."""
    title, icon = PAGES[name]
    is_offered = icon and reaches(role, ROLES_NEEDED.get(name, VIEWER))
    return st.Page(
        screen_file(name),
        title=title,
        icon=f":material/{icon}:" if icon else None,
        url_path=name,
        default=name == "studies",
        visibility="visible" if is_offered else "hidden",
    )


def go_to(name: str, **numbers: int) -> NoReturn:
    """Open another page, with the numbers in its address."""
    st.switch_page(page(name), query_params={key: str(number) for key, number in numbers.items()})


def link(name: str, label: str, icon: str, **numbers: int) -> None:
    """Show a link to another page, with the numbers in its address."""
    st.page_link(
        page(name),
        label=label,
        icon=f":material/{icon}:",
        query_params={key: str(number) for key, number in numbers.items()},
    )


def number_in_address(key: str) -> int | None:
    """Read a whole number from the page's address, or give None."""
    text = st.query_params.get(key, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def open_study() -> Study:
    """Fetch the study that the address names and log the view, or go to the worklist."""
    if (number := number_in_address("study")) is None:
        go_to("studies")
    study = get_study(store := current_store(), number)
    log_view(store, "the study", study.id)
    return study
