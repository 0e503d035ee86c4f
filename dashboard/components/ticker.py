"""Running a fragment again after a while.

Streamlit's own timer also fires while a page is being left, and its late request can blank the next page. This one
starts only once the fragment has ended, and holds back after a click.
"""

import time

from dashboard.components import component


def again_in(seconds: float, key: str) -> None:
    """Call it last in a fragment."""
    component("ticker")(
        data={"ms": 1000 * seconds, "at": time.time()}, key=f"ticker-{key}", on_tick_change=lambda: None
    )
