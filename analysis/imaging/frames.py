"""A clip's grey frames, kept in memory while they are few and in a temporary file beyond."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

from analysis.errors import InputError

IN_MEMORY_BYTES = 256 * 2**20
MAX_FRAMES = 20_000
MAX_SIDE_PX = 8192


class Frames:
    """Frames of one shape and type, each (rows, columns)."""

    def __init__(self, frames: Iterable[np.ndarray]) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._count = 0
        for frame in frames:
            if self._count == 0:
                self.shape_yx: tuple[int, int] = frame.shape
                self.dtype: np.dtype = frame.dtype
            if (frame.shape, frame.dtype) != (self.shape_yx, self.dtype):
                raise InputError(
                    f"Frame {self._count} is {_described(frame.shape, frame.dtype)}, but frame 0 is "
                    f"{_described(self.shape_yx, self.dtype)}. Import one clip at a time."
                )
            self._count += 1
            check_clip_size(self._count, self.shape_yx)
            self._file.write(np.ascontiguousarray(frame).data)
        if self._count < 2:
            raise InputError(f"Motion needs two frames or more, and this has {self._count}. Import the whole clip.")

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> np.ndarray:
        if not 0 <= index < self._count:
            raise IndexError(index)
        frame = np.empty(self.shape_yx, self.dtype)
        with self._lock:
            self._file.seek(int(index) * frame.nbytes)
            self._file.readinto(frame.data)
        return frame

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(self._count))


def check_clip_size(frame_count: int, shape_yx: tuple[int, ...]) -> None:
    if frame_count > MAX_FRAMES:
        raise InputError(f"The clip has over {MAX_FRAMES:,} frames, which is the limit. Cut it to the movement.")
    if max(shape_yx) > MAX_SIDE_PX:
        raise InputError(f"The frames are {shape_yx[1]} × {shape_yx[0]} px, over the limit of {MAX_SIDE_PX} a side.")


def _described(shape_yx: tuple[int, ...], dtype: np.dtype) -> str:
    return f"{shape_yx[1]} × {shape_yx[0]} px of {dtype.itemsize * 8} bits"
