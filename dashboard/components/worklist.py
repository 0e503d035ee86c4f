"""The worklist's rows as one element, since a widget for each cell would make every click slow."""

from collections.abc import Sequence
from typing import Any

from dashboard.components import component
from dashboard.text import BADGE_COLOURS


def pick_study(rows: Sequence[dict[str, Any]]) -> int | None:
    """The study that the user opens."""
    opened = component("worklist")(
        data={"rows": rows, "colours": BADGE_COLOURS}, key="rows", on_opened_change=lambda: None
    )["opened"]
    return int(opened) if opened else None
