"""What a kind of study puts into the viewer, and sending its pictures after it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from dashboard.components import unseen_component

FIRST_PART = 16
LARGEST_PART = 60
# The first part plays for longer than this, and the browser meanwhile has the processor to draw the page.
PAUSE_S = 0.3


@dataclass(frozen=True)
class Reel:
    """So many pictures, under a name that changes with them. `pictures` makes some of them, as data addresses."""

    name: str
    count: int
    pictures: Callable[[range], list[str]]


@dataclass(frozen=True)
class Scene:
    """`name` is that of its module in the browser, which gets `data`."""

    name: str
    data: dict[str, Any]
    reel: Reel | None = None
    takes_corrections: bool = True


def send_reel(reel: Reel, *, missing_from: int | None = None) -> None:
    """Send the pictures that the browser lacks, the first few at once. A click may interrupt, and it then goes on."""
    name, start = st.session_state.get("reel sent", ("", 0))
    start = missing_from if missing_from is not None else start if name == reel.name else 0
    while start < reel.count:
        part = range(start, min(reel.count, start + min(max(FIRST_PART, 2 * start), LARGEST_PART)))
        unseen_component("reel", {"name": reel.name, "start": start, "pictures": reel.pictures(part)})
        start = part.stop
        st.session_state["reel sent"] = (reel.name, start)
        if part.start == 0 and start < reel.count:
            time.sleep(PAUSE_S)
