"""A column seen as a ribbon: straight, upright, and with its bodies evenly spaced.

Every body then meets the network in the same pose, however the picture was scaled or turned and the spine bent.
"""

import cv2
import numpy as np

# In bodies: the ribbon follows the column's curves, and not each body's own offset.
SMOOTHING = 0.9
SAMPLES_A_BODY = 8
# The line runs straight on for this many bodies past each end.
OVERRUN = 8


class Ribbon:
    """Places in it are (across, along) in pitches, with the centre of body i near (0, i)."""

    def __init__(self, centres_px: np.ndarray) -> None:
        count = len(centres_px)
        self._along = np.arange(-OVERRUN, count + OVERRUN, 1 / SAMPLES_A_BODY)
        link = np.floor(self._along).astype(int).clip(0, count - 2)
        polyline_px = centres_px[link] + (self._along - link)[:, None] * np.diff(centres_px, axis=0)[link]
        self._line_px = cv2.GaussianBlur(polyline_px, (1, 0), 0, sigmaY=SMOOTHING * SAMPLES_A_BODY)
        self._down_px = np.gradient(self._line_px, self._along, axis=0)

    def to_picture(self, places: np.ndarray) -> np.ndarray:
        """Convert places (..., 2) to the picture's pixels."""
        middle_px, down_px = self._frame_at(places[..., 1])
        return middle_px + places[..., :1] * down_px[..., ::-1] * [1, -1]

    def straightened(self, corners_px: np.ndarray) -> np.ndarray:
        """Give the places of each body's corners (bodies, 4, 2), with the body moved as a whole."""
        numbers = np.arange(len(corners_px))
        middle_px, down_px = self._frame_at(numbers)
        axes = np.stack([down_px[:, ::-1] * [1, -1], down_px], axis=-1) / (down_px**2).sum(axis=1)[:, None, None]
        return (corners_px - middle_px[:, None]) @ axes + numbers[:, None, None] * [0, 1]

    def _frame_at(self, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The line's point there, and the step of one pitch down it."""
        middle_px, down_px = (
            np.stack([np.interp(along, self._along, axis) for axis in samples.T], axis=-1)
            for samples in (self._line_px, self._down_px)
        )
        return middle_px, down_px
