"""Which side of a frontal film is the patient's left, by the radiographer's letter L or R."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from analysis.geometry.poses import image_to_local
from analysis.imaging.lettering import FONT
from analysis.imaging.shrinking import Shrunken
from analysis.marking.checks.column import quarters_from_upright
from analysis.marking.found import FoundSpine
from analysis.measures.motion.segments import OTHER_SIDE, Side

# The film is searched with its bodies at most this many cells apart.
PITCH_CELLS = 48
# In pitches: a letter's height, and how far at least it lies beside the spine.
HEIGHTS = (0.25, 1.8)
MIN_BESIDE = 2.0
MIN_HEIGHT_CELLS = 8
WIDTHS_IN_HEIGHTS = (0.45, 1.05)
# How far lead or print stands out from its surroundings, as shares of the grey scale.
CONTRASTS = (0.15, 0.3)
GLYPH_XY = (12, 16)
FONT_WEIGHTS = (300, 500, 700, 900)
# The edge of a bone can be much like an L, but never like an R.
MIN_LIKENESS = {"L": 0.92, "R": 0.76}
# Other capitals, which a glyph must not be more like.
RIVALS = "ABDEFHKP"


def left_by_the_marker(picture: np.ndarray, spine: FoundSpine) -> Side | None:
    """Give the side of the film, once it is head up, that a marker calls the patient's left.

    The letter may be back to front, as on a mirrored film. Give None where there is none, or where two disagree.
    """
    quarters = quarters_from_upright(spine.centres_px)
    upright = np.array([*spine.centres_px.mean(axis=0), 90 * quarters])
    small = Shrunken.of(picture, spine.pitch_px / PITCH_CELLS)
    grey = cv2.normalize(small.pixels * (-1 if spine.has_dark_bone else 1), None, 0, 1, cv2.NORM_MINMAX)  # type: ignore[call-overload]
    sides = set()
    for centre, glyph in _lone_glyphs(grey, spine.pitch_px * small.shrink_xy.mean(), is_sideways=bool(quarters % 2)):
        beside = image_to_local(upright, small.to_picture(centre))[0] / spine.pitch_px
        if abs(beside) > MIN_BESIDE and (letter := _letter_of(np.rot90(glyph, quarters))):
            side: Side = "right" if beside > 0 else "left"
            sides.add(side if letter == "L" else OTHER_SIDE[side])
    return sides.pop() if len(sides) == 1 else None


def _lone_glyphs(grey: np.ndarray, pitch: float, *, is_sideways: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the centre and the pixels of each bright shape of a letter's size that is no part of a word."""
    side = round(pitch / 3) | 1
    relief = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8))
    for contrast in CONTRASTS:
        _, labels, shapes, _ = cv2.connectedComponentsWithStats((relief > contrast).view(np.uint8))
        widths, heights = shapes[:, [3, 2] if is_sideways else [2, 3]].T
        centres = shapes[:, :2] + (shapes[:, 2:4] - 1) / 2
        is_tall = (heights >= max(HEIGHTS[0] * pitch, MIN_HEIGHT_CELLS)) & (heights <= HEIGHTS[1] * pitch)
        is_letter = is_tall & (widths > WIDTHS_IN_HEIGHTS[0] * heights) & (widths < WIDTHS_IN_HEIGHTS[1] * heights)
        for index in np.flatnonzero(is_letter):
            is_as_tall = np.abs(heights / heights[index] - 1) < 0.3
            if (is_as_tall & (np.linalg.norm(centres - centres[index], axis=1) < 1.3 * heights[index])).sum() == 1:
                left, top, width, height = shapes[index, :4]
                part = np.s_[top : top + height, left : left + width]
                yield centres[index], relief[part] * (labels[part] == index)


def _letter_of(glyph: np.ndarray) -> str | None:
    shape = _shape_of(glyph)
    likeness, letter = max(
        (float((one * known).sum()), letter) for letter, known in _letters() for one in (shape, shape[:, ::-1])
    )
    return letter if likeness > MIN_LIKENESS.get(letter, 1) else None


def _shape_of(glyph: np.ndarray) -> np.ndarray:
    """A glyph at one size, such that the sum of two's product is their correlation."""
    shape = cv2.resize(np.ascontiguousarray(glyph, np.float32), GLYPH_XY, interpolation=cv2.INTER_AREA)
    shape = cv2.GaussianBlur(shape, (0, 0), 0.7)
    shape -= shape.mean()
    return shape / (np.linalg.norm(shape) + 1e-9)


@cache
def _letters() -> list[tuple[str, np.ndarray]]:
    shapes = []
    for letter in "LR" + RIVALS:
        for weight in FONT_WEIGHTS:
            sheet = np.zeros((80, 80), np.uint8)
            cv2.putText(sheet, letter, (10, 64), (255,), FONT, 60, weight)
            left, top, width, height = cv2.boundingRect(sheet)
            shapes.append((letter, _shape_of(sheet[top : top + height, left : left + width])))
    return shapes
