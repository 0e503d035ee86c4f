"""Serving the ES modules of the pages' own controls, which need no build step."""

import hashlib
import mimetypes
from functools import cache
from pathlib import Path

import streamlit as st
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

FOLDER = Path(__file__).parent / "components" / "browser"


@cache
def modules_path() -> str:
    """Give the modules' address. It changes with their content, so no browser keeps those of an earlier version."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(FOLDER.rglob("*.js")))).hexdigest()[:12]
    return "/".join(["", *filter(None, [st.get_option("server.baseUrlPath").strip("/")]), "modules", digest])


def modules_route() -> Mount:
    """Give the route that serves them."""
    # Windows may know .js as plain text, which a browser refuses to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    return Mount(modules_path(), StaticFiles(directory=FOLDER))
