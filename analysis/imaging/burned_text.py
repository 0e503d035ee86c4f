"""Finding text that is burned into a clip's frames or a film, and blanking it."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from analysis.imaging.image import AnyImage, Pages, Rectangle
from analysis.imaging.print_or_bone import has_even_strokes, is_unlike_bone

SAMPLED_FRAMES = 4
MIN_RUN = 8
MAX_RUNS = 16
MAX_FLICKER = 0.2
WORKING_SIDE_PX = 1280
BLANKED = "Burned-in text was blanked"
# How far a stroke stands out from its surroundings, as shares of the grey scale. Noise can hide the fainter.
CONTRASTS = (0.2, 0.4)
MIN_GLYPH_PX = 5
MAX_GLYPH_SHARE = 0.08
MIN_WIDTH_IN_HEIGHTS = 1.6
# A clip's margins, as a share of each side. Names stand there and noise blurs them, so any line of strokes counts.
CLIP_MARGIN = 0.2
GROUND_PX = 4


def find_text(frames: Pages) -> list[Rectangle]:
    """Give a rectangle round each level line of light or dark print, in whichever frames it shows."""
    covered = np.zeros(frames[0].shape, np.uint8)
    margin = CLIP_MARGIN if len(frames) > 1 else 0

    def cover_print_in(picture: np.ndarray) -> None:
        for x, y, width, height in _light_lines(picture, margin):
            # The margin takes in a narrow first or last letter, and accents.
            covered[max(0, y - height // 3) : y + height + height // 3, max(0, x - height) : x + width + height] = 1

    for index in np.unique(np.linspace(0, len(frames) - 1, SAMPLED_FRAMES).astype(int)):
        for sign in (1, -1):
            cover_print_in(sign * frames[index].astype(np.float32))
    for run, sign, extremes in _extremes_of_runs(frames):
        for x, y, width, height in _light_lines(extremes, margin):
            line = np.s_[y : y + height, x : x + width]
            if not covered[line].all():
                # The extremes of mere noise can look like print, so the frame that shows it best must bear it out.
                best = run[np.argmax([sign * frames[index][line].mean() for index in run])]
                cover_print_in(sign * frames[best].astype(np.float32))
    return [tuple(row[:4].tolist()) for row in cv2.connectedComponentsWithStats(covered)[2][1:]]


def with_masks(image: AnyImage, masks: Sequence[Rectangle]) -> AnyImage:
    """Blank rectangles in the image's darkest grey. The collimator has that too, and the tracker leaves it out."""
    if not masks:
        return image
    darkest = image.pages[len(image.pages) // 2].min()

    def blanked(page: np.ndarray) -> np.ndarray:
        page = page.copy()
        for x, y, width, height in masks:
            page[y : y + height, x : x + width] = darkest
        return page

    note = f"{BLANKED} in {len(masks)} {'place' if len(masks) == 1 else 'places'}."
    notes = (*(one for one in image.notes if not one.startswith(BLANKED)), note)
    return image.with_pages(map(blanked, image.pages), notes=notes, masks=tuple(masks))


def _extremes_of_runs(frames: Pages) -> Iterator[tuple[range, int, np.ndarray]]:
    """Yield runs of frames, each with a sign and a picture in which print of that sign, on any of them, shows light.

    The lightest that each pixel gets in a run keeps light print, and the darkest keeps dark print.
    """
    longest = max(MIN_RUN, len(frames) // MAX_RUNS)
    lightest = darkest = frames[0]
    length = 1
    usual = float(lightest[::8, ::8].mean())
    for index in range(1, len(frames) + 1):
        frame = frames[index] if index < len(frames) else None
        mean = np.nan if frame is None else float(frame[::8, ::8].mean())
        # One flash or black frame would wash a whole run out.
        if frame is not None and length < longest and abs(mean - usual) <= MAX_FLICKER * np.ptp(lightest[::8, ::8]):
            lightest = np.maximum(lightest, frame)
            darkest = np.minimum(darkest, frame)
            length = length + 1
            continue
        run = range(index - length, index)
        yield run, 1, lightest.astype(np.float32)
        yield run, -1, -darkest.astype(np.float32)
        if frame is not None:
            lightest = frame
            darkest = frame
            length = 1
            usual = mean


def _light_lines(picture: np.ndarray, margin: float) -> list[np.ndarray]:
    shrink = -(-max(picture.shape) // WORKING_SIDE_PX)
    size_xy = [max(1, side // shrink) for side in picture.shape[::-1]]
    small = cv2.resize(picture, size_xy, interpolation=cv2.INTER_AREA)
    grey = cv2.normalize(small, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)  # type: ignore[call-overload]
    return [line * shrink for line in _lines(grey, margin)]


def _lines(grey: np.ndarray, margin: float) -> Iterator[np.ndarray]:
    """Of light print, as x, y, width and height."""
    tallest = max(32, int(MAX_GLYPH_SHARE * len(grey)))
    relief = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((tallest // 4 | 1,) * 2, np.uint8))
    for contrast in CONTRASTS:
        _, labels, shapes, _ = cv2.connectedComponentsWithStats((relief > 255 * contrast).view(np.uint8))
        heights = shapes[:, 3]
        areas = shapes[:, 4]
        glyphs = np.flatnonzero((heights >= MIN_GLYPH_PX) & (heights <= tallest) & (areas >= heights))
        joined = np.zeros_like(grey)
        for x, y, width, height in shapes[glyphs[glyphs > 0], :4]:
            joined[y + height // 3 : y + height - height // 3, max(0, x - height // 2) : x + width + height // 2] = 1
        _, lines = cv2.connectedComponents(joined)
        line_of = lines[shapes[glyphs, 1] + heights[glyphs] // 2, shapes[glyphs, 0]] * (glyphs > 0)
        for line in np.unique(line_of[line_of > 0]):
            members = glyphs[line_of == line]
            low = shapes[members, :2].min(axis=0)
            high = (shapes[members, :2] + shapes[members, 2:4]).max(axis=0)
            part = np.s_[low[1] : high[1], low[0] : high[0]]
            is_wide = high[0] - low[0] >= MIN_WIDTH_IN_HEIGHTS * np.median(heights[members])
            if not (is_wide and has_even_strokes(grey[part], np.isin(labels[part], members))):
                continue
            is_in_margin = np.abs((low + high) / 2 / grey.shape[::-1] - 0.5).max() > 0.5 - margin
            left, top = np.maximum(low - GROUND_PX, 0)
            around = np.s_[top : high[1] + GROUND_PX, left : high[0] + GROUND_PX]
            ink = np.isin(labels[around], members)
            if is_in_margin or is_unlike_bone(grey[around], relief[around], ink, shapes[members, :4]):
                yield np.append(low, high - low)
