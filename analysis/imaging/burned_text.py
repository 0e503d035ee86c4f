"""Finding text that is burned into a clip's frames, and blanking it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from analysis.imaging.cine import Cine, Rectangle
from analysis.imaging.frames import Frames

SAMPLED_FRAMES = 8
WORKING_SIDE_PX = 1280
# How far a stroke stands out from its surroundings, as shares of the grey scale. Noise can hide the fainter.
CONTRASTS = (0.2, 0.4)
MIN_GLYPH_PX, MAX_GLYPH_SHARE = 5, 0.08
MIN_STROKES, MIN_WIDTH_IN_HEIGHTS = 4, 1.6
# Print has one grey throughout, where wires, screws and noise vary by more than this share of the scale.
MAX_INK_SPREAD = 0.08


def find_text(frames: Frames) -> list[Rectangle]:
    """Round each level line of light or dark print, in any of a few frames from the first to the last."""
    covered = np.zeros(frames.shape_yx, np.uint8)
    shrink = -(-max(frames.shape_yx) // WORKING_SIDE_PX)
    for index in np.unique(np.linspace(0, len(frames) - 1, SAMPLED_FRAMES).astype(int)):
        frame = frames[index].astype(np.float32)
        small = cv2.resize(frame, [max(1, side // shrink) for side in frame.shape[::-1]], interpolation=cv2.INTER_AREA)
        grey = cv2.normalize(small, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)  # type: ignore[call-overload]
        for x, y, width, height in (line * shrink for picture in (grey, 255 - grey) for line in _lines(picture)):
            # The margin takes in a narrow first or last letter, and accents.
            covered[max(0, y - height // 3) : y + height + height // 3, max(0, x - height) : x + width + height] = 1
    return [tuple(row[:4].tolist()) for row in cv2.connectedComponentsWithStats(covered)[2][1:]]


def with_masks(cine: Cine, masks: Sequence[Rectangle]) -> Cine:
    """The rectangles take the clip's darkest grey, as the collimator has, which the tracker knows to leave out."""
    if not masks:
        return cine
    darkest = cine.frames[len(cine.frames) // 2].min()

    def blanked(frame: np.ndarray) -> np.ndarray:
        for x, y, width, height in masks:
            frame[y : y + height, x : x + width] = darkest
        return frame

    note = f"Burned-in text was blanked in {len(masks)} place{'s' * (len(masks) > 1)}."
    return replace(cine, frames=Frames(map(blanked, cine.frames)), notes=(*cine.notes, note), masks=tuple(masks))


def _lines(grey: np.ndarray) -> Iterator[np.ndarray]:
    """Of light print, as x, y, width and height."""
    tallest = max(32, int(MAX_GLYPH_SHARE * len(grey)))
    relief = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((tallest // 4 | 1,) * 2, np.uint8))
    for contrast in CONTRASTS:
        _, labels, shapes, _ = cv2.connectedComponentsWithStats((relief > 255 * contrast).view(np.uint8))
        heights, areas = shapes[:, 3], shapes[:, 4]
        glyphs = np.flatnonzero((heights >= MIN_GLYPH_PX) & (heights <= tallest) & (areas >= heights))
        joined = np.zeros_like(grey)
        for x, y, width, height in shapes[glyphs[glyphs > 0], :4]:
            joined[y + height // 3 : y + height - height // 3, max(0, x - height // 2) : x + width + height // 2] = 1
        _, lines = cv2.connectedComponents(joined)
        line_of = lines[shapes[glyphs, 1] + heights[glyphs] // 2, shapes[glyphs, 0]] * (glyphs > 0)
        for line in np.unique(line_of[line_of > 0]):
            members = glyphs[line_of == line]
            low, high = shapes[members, :2].min(axis=0), (shapes[members, :2] + shapes[members, 2:4]).max(axis=0)
            part = np.s_[low[1] : high[1], low[0] : high[0]]
            if high[0] - low[0] >= MIN_WIDTH_IN_HEIGHTS * np.median(heights[members]) and _is_print(
                grey[part], np.isin(labels[part], members)
            ):
                yield np.append(low, high - low)


def _is_print(grey: np.ndarray, ink: np.ndarray) -> bool:
    strokes = (ink[:, 1:] & ~ink[:, :-1]).sum(axis=1) + ink[:, 0]
    if (strokes >= MIN_STROKES).mean() < 0.4:
        return False
    pieces = np.array_split(np.where(ink, grey, 0), max(2, round(ink.shape[1] / len(ink))), axis=1)
    peaks = [piece.max() for piece in pieces if piece.any()]
    return bool(np.subtract(*np.percentile(peaks, [75, 25])) <= 255 * MAX_INK_SPREAD)
