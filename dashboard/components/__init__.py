"""Browser code. Pictures travel to it as component data, because Streamlit's media addresses have no access check."""

from pathlib import Path
from typing import Any

import streamlit as st

FOLDER = Path(__file__).parent


def component(name: str) -> Any:
    """The component made of `<name>.html` and `<name>.js`, with the script and style that all share."""
    html, js, shared, css = (
        (FOLDER / file).read_text("utf-8") for file in (f"{name}.html", f"{name}.js", "viewer.js", "viewer.css")
    )
    return st.components.v2.component(name, html=html, js=shared + js, css=css)
