"""Showing how far a long command has got. It goes to standard error, and never into the command's own output."""

import shutil
import sys
import threading
import time
from typing import Self

BAR_WIDTH = 20
# A terminal's one line is drawn again and again. A log gets a new line now and then.
TERMINAL_INTERVAL_S = 0.5
LOG_INTERVAL_S = 10.0


class ProgressLine:
    """Use it in a `with` block, and as a `Progress`. Work that ends within one interval shows nothing.

    Until a fraction is reported, it shows only what is being done and for how long.
    """

    def __init__(self, doing: str) -> None:
        self._doing = doing
        self._fraction: float | None = None
        self._is_terminal = sys.stderr.isatty()
        self._drawn_width = 0
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_drawing, daemon=True)

    def __enter__(self) -> Self:
        self._start_s = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        self._wipe()

    def __call__(self, fraction: float) -> None:
        """Take note of the share of the work that is done."""
        self._fraction = min(max(fraction, 0), 1)

    def say(self, *words: object) -> None:
        """Print a line of the command's own output, clear of the progress."""
        with self._lock:
            self._wipe()
            print(*words, flush=True)

    def _keep_drawing(self) -> None:
        while not self._ended.wait(TERMINAL_INTERVAL_S if self._is_terminal else LOG_INTERVAL_S):
            with self._lock:
                if self._is_terminal:
                    # A line that wraps could not be drawn over.
                    text = self._text()[: shutil.get_terminal_size().columns - 1]
                    print(f"\r{text:{self._drawn_width}}", end="", file=sys.stderr, flush=True)
                    self._drawn_width = len(text)
                else:
                    print(self._text(), file=sys.stderr, flush=True)

    def _text(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._start_s), 60)
        if self._fraction is None:
            return f"{self._doing}... {minutes}:{seconds:02}"
        bar = "#" * int(BAR_WIDTH * self._fraction)
        return f"{self._doing} [{bar:{BAR_WIDTH}}] {self._fraction:.0%} {minutes}:{seconds:02}"

    def _wipe(self) -> None:
        if self._drawn_width:
            print(f"\r{'':{self._drawn_width}}\r", end="", file=sys.stderr, flush=True)
            self._drawn_width = 0
