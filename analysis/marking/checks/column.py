"""Whether marked bodies make one spine: in order, evenly spaced, and of a size that a person can have."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.geometry.levels import USUAL_POSITIONS, levels_from, usual_pitch_mm
from analysis.geometry.poses import wrap_deg

# The line from one centre to the next turns by less than this at any body, even at a slip of grade IV.
MAX_KINK_DEG = 80
# A column that leans further than this from the picture's downward direction stands on its head.
UPSIDE_DOWN_DEG = 120
# A pitch is the distance from one centre to the next. It is about 1.3 times a body's size.
PITCH_IN_BODIES = (0.6, 2.0)
# A pitch against the column's others. A missed body doubles it, and a missed name halves it.
PITCH_IN_OTHERS = (0.62, 1.55)
# Boxes on these may hold the whole sacrum, or the dens.
ODD_LEVELS = ("C1", "C2", "S1")
ODD_SLACK = 1.12
# The finder has chained its bodies by the picture itself, which tells more than their spacing does.
AUTOMATIC_SLACK = 1.15
COMPARED_LINKS = 6


def line_angles_deg(centres_px: np.ndarray) -> np.ndarray:
    """Give the angle of a box that lies square to the spine's line, at each of two or more centres (..., levels, 2)."""
    links = np.diff(centres_px, axis=-2)
    # An angle of 0 has the feet straight down.
    chords_deg = np.unwrap(np.degrees(np.arctan2(-links[..., 0], links[..., 1])), period=360)
    # Beyond its ends, the line is taken to bend on as it did.
    bend = "reflect" if chords_deg.shape[-1] > 1 else "edge"
    options = {"reflect_type": "odd"} if bend == "reflect" else {}
    extended = np.pad(chords_deg, [(0, 0)] * (chords_deg.ndim - 1) + [(1, 1)], bend, **options)  # type: ignore[call-overload]
    return (extended[..., :-1] + extended[..., 1:]) / 2


def lean_deg(centres_px: np.ndarray) -> np.ndarray:
    """Give how far the whole column (..., levels, 2) leans from having its feet straight down, from 0 to 180."""
    return np.abs(line_angles_deg(centres_px[..., [0, -1], :])[..., 0])


def quarters_from_upright(centres_px: np.ndarray) -> int:
    """Give the nearest whole number of quarter turns by which a column (levels, 2) lies turned, clockwise."""
    return round(line_angles_deg(centres_px[[0, -1]])[0] / 90)


def is_upside_down(boxes: Sequence[Box]) -> bool:
    """Say whether the boxes of one picture, head to foot, have the head at its bottom."""
    return len(boxes) > 1 and bool(lean_deg(np.array([box.pose[:2] for box in boxes])) > UPSIDE_DOWN_DEG)


def check_column(boxes: Sequence[Box], *, upside_down: bool) -> None:
    """Refuse two or more boxes of one frame, head to foot, that cannot be those levels of one spine."""
    centres_px = np.array([box.pose[:2] for box in boxes])
    where = f"On frame {boxes[0].frame}, "
    _check_not_stacked(boxes, where)
    _check_order(boxes, centres_px, where)
    _check_spacing(boxes, centres_px, where)
    lean = float(lean_deg(centres_px))
    if upside_down and lean < 180 - UPSIDE_DOWN_DEG:
        raise InputError(f"{where}{boxes[0].level} lies above {boxes[-1].level}, so the picture is not upside down.")
    if not upside_down and lean > UPSIDE_DOWN_DEG:
        raise InputError(
            f"{where}{boxes[0].level} lies below {boxes[-1].level}. Either the levels are named from the bottom up, "
            "or the picture is flipped upside down. Name them from the head down, or say that it is upside down."
        )


def size_against_adult(boxes: Sequence[Box], pixel_mm: float) -> float:
    """Give how large a scale makes the marked spine, where 1 is an adult's. The boxes are of one frame, head to foot.

    Both the bodies' depth and their spacing tell it, and the one nearer to 1 counts.
    """
    usual_mm = usual_pitch_mm(np.array([USUAL_POSITIONS[box.level] for box in boxes]))
    sizes = [np.median([box.width_px for box in boxes] / usual_mm)]
    if len(boxes) > 1:
        sizes.append(np.median(_px_per_usual_mm(boxes)))
    return float(pixel_mm * min(sizes, key=lambda size: abs(np.log(pixel_mm * size))))


def _body_px(*boxes: Box) -> float:
    return min(float(np.sqrt(box.size_px.prod())) for box in boxes)


def _check_not_stacked(boxes: Sequence[Box], where: str) -> None:
    for index, upper in enumerate(boxes):
        for lower in boxes[index + 1 :]:
            if np.linalg.norm(upper.pose[:2] - lower.pose[:2]) < PITCH_IN_BODIES[0] * _body_px(upper, lower):
                raise InputError(
                    f"{where}the boxes of {upper.level} and {lower.level} lie on top of each other. "
                    "Give each body a box of its own size."
                )


def _check_order(boxes: Sequence[Box], centres_px: np.ndarray, where: str) -> None:
    links = np.diff(centres_px, axis=0)
    kinks_deg = np.abs(wrap_deg(np.diff(np.degrees(np.arctan2(links[:, 1], links[:, 0])))))
    if (kinks_deg > MAX_KINK_DEG).any():
        upper, middle, lower = (box.level for box in boxes[int((kinks_deg > MAX_KINK_DEG).argmax()) :][:3])
        raise InputError(
            f"{where}the levels do not run in order along the spine: {middle} does not lie between {upper} and "
            f"{lower}. Check their names."
        )


def _px_per_usual_mm(boxes: Sequence[Box]) -> np.ndarray:
    """Give each link's length over that which an adult has between those two levels."""
    named = [box.level for box in boxes]
    ratios = []
    for upper, lower in pairwise(boxes):
        positions = [USUAL_POSITIONS[level] for level in levels_from(upper.level, lower.level, named)]
        ratios.append(np.linalg.norm(upper.pose[:2] - lower.pose[:2]) / usual_pitch_mm(np.array(positions)).sum())
    return np.array(ratios)


def _check_spacing(boxes: Sequence[Box], centres_px: np.ndarray, where: str) -> None:
    named = [box.level for box in boxes]
    ratios = _px_per_usual_mm(boxes)
    for index, (upper, lower) in enumerate(pairwise(boxes)):
        step_count = len(levels_from(upper.level, lower.level, named))
        pitch_px = np.linalg.norm(centres_px[index + 1] - centres_px[index]) / step_count
        in_bodies = pitch_px / max(_body_px(upper), _body_px(lower))
        # A long film foreshortens one region and not another, so only nearby links are compared.
        nearby = np.argsort(np.abs(np.arange(len(ratios)) - index), kind="stable")[1 : 1 + COMPARED_LINKS]
        in_others = ratios[index] / np.median(ratios[nearby]) if len(nearby) else 1
        slack = ODD_SLACK if upper.level in ODD_LEVELS or lower.level in ODD_LEVELS else 1
        slack *= AUTOMATIC_SLACK if "automatic" in (upper.source, lower.source) else 1
        pair = f"{where}{upper.level} and {lower.level}"
        if in_bodies > slack * PITCH_IN_BODIES[1] or in_others > slack * PITCH_IN_OTHERS[1]:
            raise InputError(
                f"{pair} lie too far apart for those levels. A body between them may have been skipped, "
                "or the boxes may be too small. Check the names."
            )
        # With two links, a short one is also the other's being long, which names the likelier mistake.
        too_close = in_others < PITCH_IN_OTHERS[0] / slack and (len(ratios) > 2 or step_count > 1)
        if too_close or (step_count > 1 and in_bodies < 1.3 * PITCH_IN_BODIES[0]):
            raise InputError(f"{pair} lie too close for those levels. A name may have been skipped. Check the names.")
