"""A fluoroscopy clip with its timing and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from analysis.errors import InputError
from analysis.imaging.frames import Frames
from analysis.imaging.origin import Origin

PIXEL_MM_LIMITS = (0.01, 5.0)
ASPECT_LIMITS = (0.25, 4.0)
# Left, top, width and height, in pixels.
Rectangle = Sequence[int]


@dataclass(frozen=True)
class Calibration:
    """The size of a pixel at the spine, and where that figure came from."""

    pixel_mm: float
    source: str

    def __post_init__(self) -> None:
        low, high = PIXEL_MM_LIMITS
        if not low <= self.pixel_mm <= high:
            raise InputError(f"A pixel of {self.pixel_mm:g} mm is not plausible. Give {low:g} to {high:g} mm.")


@dataclass(frozen=True)
class Cine:
    """Frames as displayed: upright, with square pixels. Unknown timing or calibration is None.

    `damaged` frames only keep their place, `repeats` show the frame before again, and `masks` have been blanked.
    """

    frames: Frames
    times_s: np.ndarray | None = None
    calibration: Calibration | None = None
    header: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    damaged: tuple[int, ...] = ()
    repeats: tuple[int, ...] = ()
    masks: tuple[Rectangle, ...] = ()
    origin: Origin = field(default_factory=Origin)


def to_grey(frame: np.ndarray) -> np.ndarray:
    """A grey or RGB picture, with or without alpha, as grey."""
    if frame.ndim == 2:
        return frame
    return cv2.cvtColor(frame[..., :3], cv2.COLOR_RGB2GRAY) if frame.shape[2] > 2 else frame[..., 0]


def with_square_pixels(frame: np.ndarray, pixel_width_over_height: float) -> np.ndarray:
    """The frame stretched or squeezed sideways, as a player shows it."""
    if not ASPECT_LIMITS[0] <= pixel_width_over_height <= ASPECT_LIMITS[1]:
        raise InputError("The header gives the pixels a shape that is not plausible. Export the clip again.")
    width = round(frame.shape[1] * pixel_width_over_height)
    if width == frame.shape[1]:
        return frame
    return cv2.resize(frame, (width, frame.shape[0]), interpolation=cv2.INTER_CUBIC)
