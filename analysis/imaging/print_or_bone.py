"""Telling a line of light print from ribs, pedicles, wires and noise. Pictures have 256 greys."""

import cv2
import numpy as np

MIN_STROKES = 4
# Print has one grey throughout, where wires, screws and noise vary by more than this share of the scale.
MAX_INK_SPREAD = 0.08
# How far an edge rises within three pixels, as shares of the scale. Bone seldom passes the first, nor metal the second.
FIRM_STEP = 0.36
BOLD_STEP = 0.55
# The edges of fainter print rise by this share of its own contrast, which is this many times its ground's texture.
MIN_SHARPNESS = 0.45
MIN_CLEARANCE = 3.0
# Its letters fill this share of the line's height, and this share of them stand on one baseline.
MIN_IN_LINE = 0.6
NEIGHBOURS = np.ones((3, 3), np.uint8)


def has_even_strokes(grey: np.ndarray, ink: np.ndarray) -> bool:
    """Say whether a line crosses several strokes, all of about one grey."""
    strokes = (ink[:, 1:] & ~ink[:, :-1]).sum(axis=1) + ink[:, 0]
    if (strokes >= MIN_STROKES).mean() < 0.4:
        return False
    pieces = np.array_split(np.where(ink, grey, 0), max(2, round(ink.shape[1] / len(ink))), axis=1)
    peaks = [piece.max() for piece in pieces if piece.any()]
    return bool(np.subtract(*np.percentile(peaks, [75, 25])) <= 255 * MAX_INK_SPREAD)


def is_unlike_bone(grey: np.ndarray, relief: np.ndarray, ink: np.ndarray, glyphs: np.ndarray) -> bool:
    """Say whether strokes are bold, or else stand level and are either firm, or sharp on a plain ground.

    `relief` is how far each pixel stands above its surroundings. `glyphs` are rows of x, y, width and height.
    """
    edge = ink & (cv2.erode(ink.view(np.uint8), NEIGHBOURS) == 0)
    step = np.median(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURS)[edge])
    if step >= 255 * BOLD_STEP:
        return True
    contrast = np.percentile(relief[ink], 90)
    ground = relief[cv2.dilate(ink.view(np.uint8), NEIGHBOURS) == 0]
    # Even a blank ground has a few greys of rounding.
    texture = 3 + (np.percentile(ground, 80) if ground.size else 0)
    is_plain = step >= MIN_SHARPNESS * contrast and contrast >= MIN_CLEARANCE * texture
    return bool(is_plain or step >= 255 * FIRM_STEP) and _are_level(glyphs)


def _are_level(glyphs: np.ndarray) -> bool:
    _, tops, widths, heights = glyphs.T
    bottoms = tops + heights
    on_baseline = np.abs(bottoms - np.median(bottoms)) <= max(1, 0.08 * np.median(heights))
    filled = np.average(heights, weights=widths) / (bottoms.max() - tops.min())
    return bool(min(filled, np.average(on_baseline, weights=widths)) >= MIN_IN_LINE)
