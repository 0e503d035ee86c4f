"""The pages, and moving between them. The open study is in the address, so a page can be bookmarked."""

from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from analysis.workflows.home import open_store
from analysis.workflows.studies import Study, get_study

PAGES = {
    "studies": ("Worklist", "list"),
    "import": ("Import", "upload"),
    "criteria": ("Criteria", "rule"),
    "patient": ("Patient", None),
    "result": ("Result", None),
    "mark": ("Mark vertebrae", None),
}


def page(name: str) -> Any:
    """A page with no icon belongs to one study, and is left out of the menu."""
    title, icon = PAGES[name]
    return st.Page(
        Path(__file__).with_name(f"{name}_page.py"),
        title=title,
        icon=f":material/{icon}:" if icon else None,
        url_path=name,
        default=name == "studies",
        visibility="visible" if icon else "hidden",
    )


def go_to(name: str, **numbers: int) -> NoReturn:
    st.switch_page(page(name), query_params={key: str(number) for key, number in numbers.items()})


def link(name: str, label: str, icon: str, **numbers: int) -> None:
    st.page_link(
        page(name),
        label=label,
        icon=f":material/{icon}:",
        query_params={key: str(number) for key, number in numbers.items()},
    )


def number_in_address(key: str) -> int | None:
    text = st.query_params.get(key, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def open_study() -> Study:
    if (number := number_in_address("study")) is None:
        go_to("studies")
    return get_study(open_store(), number)
