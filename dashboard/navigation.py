"""The pages, and moving between them. The open study is in the address, so a page can be bookmarked."""

from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from analysis.workflows.home import open_store
from analysis.workflows.studies import Study, get_study

PAGES = {
    "studies": ("Studies", "list"),
    "import": ("Import", "upload"),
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


def go_to(name: str, study_id: int | None = None) -> NoReturn:
    st.switch_page(page(name), query_params={"study": str(study_id)} if study_id else None)


def open_study() -> Study:
    number = st.query_params.get("study", "")
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        go_to("studies")
    return get_study(open_store(), int(number))
