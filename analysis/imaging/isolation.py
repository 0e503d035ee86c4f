"""Reading studies in a process of their own, so that a decoder which crashes or hangs takes only that one with it.

What the process prints is dropped too, because the libraries' warnings quote headers and file names.
"""

import faulthandler
import gc
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

from analysis.errors import InputError, explained
from analysis.scratch import remove_scratch, scratch_folder

if TYPE_CHECKING:
    from analysis.imaging.readers.offers import AnyStudy, Stills

STALL_S = 60.0
DECODING = "decoding"
# The pixels pass through a file, so that the process need not wait until we are ready for them.
PIXELS_FILE = "pixels"
# One path, or several that each hold films of one study.
Paths = str | Path | Sequence[str | Path]


class Reader:
    """Use it in a `with` block. It reads any number of studies, and starts a new process after a crash."""

    def __init__(self, *, stall_s: float = STALL_S) -> None:
        self._stall_s = stall_s
        self._process: subprocess.Popen | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError):
                self._process.communicate()
            self._cleanup.close()
            self._process = None

    def read(
        self,
        path: Paths,
        *,
        series: int | None = None,
        stills: "Stills" = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> "AnyStudy":
        """Read a study as `study.read_together` does.

        `meanwhile` is called once the headers have passed, while the pixels are decoded.
        """
        process = self._process or self._start()
        assert process.stdin and process.stdout
        paths = [Path(one).absolute() for one in ([path] if isinstance(path, str | os.PathLike) else path)]
        try:
            _send((paths, series, stills), process.stdin)
            if (answer := pickle.load(process.stdout)) == DECODING:
                if meanwhile:
                    meanwhile()
                answer = pickle.load(process.stdout)
            if not isinstance(answer, InputError):
                return _received(self._scratch / PIXELS_FILE, *answer) if isinstance(answer, tuple) else answer
        except BaseException as error:
            self.__exit__()
            if not isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise
            answer = InputError("The decoder crashed or hung on this study, which is damaged. Copy or export it again.")
        raise answer

    def _start(self) -> subprocess.Popen:
        # The process cannot tidy up after a crash, so its temporary files go where we can.
        self._scratch = self._cleanup.enter_context(scratch_folder())
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self._stall_s), str(self._scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        return self._process


def read_apart(path: Paths, *, series: int | None = None, meanwhile: Callable[[], object] | None = None) -> "AnyStudy":
    """Read one study in a process of its own."""
    with Reader() as reader:
        return reader.read(path, series=series, meanwhile=meanwhile)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


def _received(pixels: Path, study: Any, shape: tuple[int, ...], dtype: Any) -> "AnyStudy":
    import numpy as np

    from analysis.imaging.frames import Frames
    from analysis.imaging.volume import Volume

    try:
        with pixels.open("rb") as file:
            if isinstance(study, Volume):
                return replace(study, hu=np.fromfile(file, dtype).reshape(shape))
            frames = (np.fromfile(file, dtype, shape[1] * shape[2]).reshape(shape[1:]) for _ in range(shape[0]))
            return replace(study, frames=Frames(frames))
    finally:
        pixels.unlink()


def _answer(paths: list[Path], series: int | None, stills: "Stills", progress: Callable[[float], None]) -> object:
    """Films as they are, or a clip or scan without its pixels and then their shape and type, or else the refusal."""
    from analysis.imaging.film import Radiographs
    from analysis.imaging.study import read_together
    from analysis.imaging.volume import Volume

    try:
        study: Any = read_together(paths, series=series, stills=stills, progress=progress)
        if isinstance(study, Radiographs):
            return study
        pages = getattr(study, name := "hu" if isinstance(study, Volume) else "frames")
        with Path(tempfile.gettempdir(), PIXELS_FILE).open("wb") as file:
            for page in pages:
                progress(1)
                file.write(page.data)
    except (InputError, OSError) as error:
        return InputError(explained(error))
    return replace(study, **{name: None}), (len(pages), *pages[0].shape), pages[0].dtype


def _serve(stall_s: float) -> None:
    # Libraries print to standard output too.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    armed_at = 0.0
    announced = False

    def progress(fraction: float) -> None:
        nonlocal armed_at, announced
        if time.monotonic() > armed_at + stall_s / 20:
            # This watchdog needs no help from a Python that is stuck inside a decoder.
            faulthandler.dump_traceback_later(stall_s, exit=True)
            armed_at = time.monotonic()
        if fraction and not announced:
            announced = True
            _send(DECODING, answers)

    while True:
        paths, series, stills = pickle.load(sys.stdin.buffer)
        armed_at = -stall_s
        announced = False
        progress(0)
        answer = _answer(paths, series, stills, progress)
        faulthandler.cancel_dump_traceback_later()
        _send(answer, answers)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    tempfile.tempdir = sys.argv[2]
    try:
        _serve(float(sys.argv[1]))
    finally:
        # Our caller was killed, and cannot tidy up.
        remove_scratch(Path(sys.argv[2]))
