"""The pages' own controls. Pictures travel to them as data, as Streamlit's media addresses have no access check."""

from functools import cache
from typing import Any

import streamlit as st

from dashboard.browser_code import FOLDER, modules_path

# Streamlit takes a component's script as text, from which no module can be found by a relative name.
# It must span lines: Streamlit takes a single line with slashes in it for the path of a file.
LOADER = """
const module = await import(new URL("{path}/{name}.js", location.href));
export default module.default;
"""
# The page's style takes whatever holds this out of the layout.
UNSEEN = '<template class="unseen"></template>'
CONTROLS_FOLLOW = "<!-- controls -->"


def component(name: str) -> Any:
    """Give the component that is made of the module `<name>.js` and the markup `<name>.html`."""
    return st.components.v2.component(name, html=_text_of(f"{name}.html"), js=_script(name))


def viewer_component(scene: str) -> Any:
    """Give the viewer, with the pictures and the controls of one of its scenes."""
    stage, controls = _text_of(f"scenes/{scene}.html").split(CONTROLS_FOLLOW)
    html = _text_of("viewer/viewer.html").format(stage=stage, controls=controls)
    return st.components.v2.component(
        scene, html=html, js=_script(f"scenes/{scene}"), css=_text_of("viewer/viewer.css")
    )


def unseen_component(name: str, data: dict[str, Any], **keywords: Any) -> Any:
    """Run the module `<name>.js`, which shows nothing, and give its state."""
    return st.components.v2.component(name, html=UNSEEN, js=_script(name), isolate_styles=False)(data=data, **keywords)


def _script(name: str) -> str:
    return LOADER.format(path=modules_path(), name=name)


@cache
def _text_of(file: str) -> str:
    return (FOLDER / file).read_text("utf-8")
