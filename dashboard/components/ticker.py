"""Running a fragment again after a while.

Streamlit's own timer also fires while a page is being left, and its late request can blank the next page. This one
starts only once the fragment has ended, and holds back after a click.
"""

import time

from dashboard.components import unseen_component


def again_in(seconds: float, key: str) -> bool:
    """Set the timer, last in a fragment, and say whether it is what started the present run."""
    data = {"ms": 1000 * seconds, "at": time.time()}
    return bool(unseen_component("ticker", data, key=f"ticker-{key}", on_tick_change=lambda: None)["tick"])
