"""The pages' own controls. Pictures travel to them as data, as Streamlit's media addresses have no access check."""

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


def component(name: str) -> Any:
    """Give the component that is made of the module `<name>.js`, the markup `<name>.html` and the shared style."""
    html, css = ((FOLDER / file).read_text("utf-8") for file in (f"{name}.html", "viewer.css"))
    return st.components.v2.component(name, html=html, js=LOADER.format(path=modules_path(), name=name), css=css)


def unseen_component(name: str, data: dict[str, Any], **keywords: Any) -> Any:
    """Run the module `<name>.js`, which shows nothing, and give its state."""
    script = LOADER.format(path=modules_path(), name=name)
    mount = st.components.v2.component(name, html=UNSEEN, js=script, isolate_styles=False)
    return mount(data=data, **keywords)
