"""From water-equivalent thickness to the grey picture that a fluoroscope shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from analysis.geometry.poses import turn

WATER_PER_MM = 0.02
SHARPENED_MM = 1.0


@dataclass(frozen=True)
class Detector:
    """`photons` is the count in a square millimetre behind the spine; `scatter` is relative to that."""

    shape_yx: tuple[int, int] = (640, 576)
    pixel_mm: float = 0.45
    photons: float = 6000.0
    scatter: float = 0.6
    blur_mm: float = 0.3
    # The display's contrast: 0 is logarithmic and 1 linear in the photon count.
    gamma: float = 0.2
    # How many times brighter than the spine the picture burns out, as it does at the skin.
    flare: float = 3.0
    brightness_jumps: float = 0.0
    collimator: Literal["round", "square"] = "round"
    bright_bone: bool = False
    anterior: Literal["left", "right"] = "left"
    # The share of each frame that the machine's filter carries into the next.
    lag: float = 0.0
    # How many times the detail finer than SHARPENED_MM is added again.
    sharpening: float = 0.0
    # The share of a frame's time for which the beam is on. Bones that move meanwhile are blurred.
    pulse_share: float = 0.0
    # An image intensifier's distortion at the field's rim: the share by which it stretches, and its S-shaped turn.
    pincushion: float = 0.0
    swirl_deg: float = 0.0


def expose(
    thickness_mm: np.ndarray,
    spine_mm: float,
    detector: Detector,
    *,
    gain: float,
    caption: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """Make an 8-bit frame, exposed for tissue `spine_mm` thick."""
    rows, columns = detector.shape_yx
    primary = np.exp(np.minimum(WATER_PER_MM * (spine_mm - thickness_mm), np.log(3 * detector.flare)))
    haze = cv2.GaussianBlur(cv2.resize(np.sqrt(primary), (24, 24), interpolation=cv2.INTER_AREA), (0, 0), 4)
    signal = primary + detector.scatter * cv2.resize(haze, (columns, rows), interpolation=cv2.INTER_CUBIC)
    signal = np.maximum(signal / (1 + detector.scatter), 1e-4)
    counts = detector.photons * detector.pixel_mm**2
    signal += np.sqrt(signal / counts) * rng.standard_normal(signal.shape, np.float32)
    signal = cv2.GaussianBlur(signal, (0, 0), detector.blur_mm / detector.pixel_mm) * gain
    power = max(detector.gamma, 0.01)
    darkest = 0.25
    grey = (signal.clip(darkest, detector.flare) ** power - darkest**power) / (detector.flare**power - darkest**power)
    y, x = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]  # type: ignore[misc]
    field = x**2 + y**2 < 1.2 if detector.collimator == "round" else (abs(x) < 0.9) & (abs(y) < 0.95)
    frame = np.rint(255 * (1 - grey if detector.bright_bone else grey) * field).astype(np.uint8)
    frame = np.ascontiguousarray(frame[:, ::-1] if detector.anterior == "right" else frame)
    cv2.putText(frame, caption, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,))
    return frame


def distortion_map(detector: Detector) -> np.ndarray:
    """Say for each pixel where in the undistorted picture its rays came in, as (rows, columns, 2)."""
    size = np.array(detector.shape_yx[::-1])
    offsets = np.stack(np.meshgrid(*map(np.arange, size)), axis=-1) - (size - 1) / 2
    rim_share = np.square(offsets).sum(axis=-1) / (size.max() / 2) ** 2
    sources = turn(offsets, -detector.swirl_deg * rim_share) / (1 + detector.pincushion * rim_share)[..., None]
    return (sources + (size - 1) / 2).astype(np.float32)


def processed(frames: Iterable[np.ndarray], detector: Detector) -> Iterator[np.ndarray]:
    """Filter 8-bit frames over time and sharpen them, as the machine does before it stores them."""
    kept = None
    for frame in frames:
        kept = frame.astype(np.float32) if kept is None else detector.lag * kept + (1 - detector.lag) * frame
        shown = kept
        if detector.sharpening:
            shown = kept + detector.sharpening * (
                kept - cv2.GaussianBlur(kept, (0, 0), SHARPENED_MM / detector.pixel_mm)
            )
        yield np.rint(shown.clip(0, 255)).astype(np.uint8)
