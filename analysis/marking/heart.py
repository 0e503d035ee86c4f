"""Which side of a frontal film is the patient's left, by the shadow of the heart."""

import numpy as np

from analysis.geometry.levels import USUAL_POSITIONS
from analysis.geometry.poses import turn
from analysis.imaging.shrinking import Shrunken
from analysis.marking.checks.column import quarters_from_upright
from analysis.marking.found import FoundSpine
from analysis.measures.motion.segments import Side

# The trunk is sampled in rows at these positions in the column, and this many pitches to each side of the spine.
ROWS = np.arange(USUAL_POSITIONS["T2"], USUAL_POSITIONS["L2"] + 0.1, 0.5)
BESIDE = np.arange(1, 3.5, 0.25)
# A film that is cut close to the spine shows too little of the heart.
MAX_UNSEEN_SHARE = 0.7
# The belly is as dense on both sides, so what it shows is the exposure's own unevenness. This share of it is taken off.
BELLY_SHARE = 0.6
# On a scale from lung (0) to spine (1): no heart is denser than the first, and one side must be denser by the second.
HEART_DENSITY = 0.8
MIN_EXCESS = 0.05
# In a large curve the heart lies on the concave side, whichever that is. Each pitch of the curve's depth explains
# this much excess there, up to the second figure.
EXCESS_PER_PITCH = 0.08
MAX_EXPLAINED = 0.15


def side_of_the_heart(picture: np.ndarray, spine: FoundSpine) -> Side | None:
    """Give the side of the film, once it is head up, that shows the heart. Give None unless that is plain."""
    positions = [USUAL_POSITIONS[level] for level in spine.levels]
    if positions[0] > USUAL_POSITIONS["T5"] or positions[-1] < USUAL_POSITIONS["T11"]:
        return None
    line_px = np.stack([np.interp(ROWS, positions, axis) for axis in spine.centres_px.T], axis=-1)
    pitch_px = 2 * np.linalg.norm(np.diff(line_px[_rows("T5", "T11")], axis=0), axis=1).mean()
    rightwards = turn(np.array([1.0, 0.0]), 90 * quarters_from_upright(line_px))
    across = np.concatenate([-BESIDE, [0], BESIDE])
    small = Shrunken.of(picture, pitch_px / 4)
    grey = small.sampled(line_px[:, None] + pitch_px * across[:, None] * rightwards, outside=np.nan)
    grey *= -1 if spine.has_dark_bone else 1
    left, middle, right = np.split(grey, [len(BESIDE), len(BESIDE) + 1], axis=1)
    if np.isnan(right - left)[_rows("T7", "T10")].mean() > MAX_UNSEEN_SHARE:
        return None
    lung = np.nanpercentile(grey[_rows("T3", "T10")], 10)
    bone = np.nanmedian(middle[_rows("T6", "T10")])
    left, right = (((side - lung) / max(bone - lung, 1e-6)).clip(0, HEART_DENSITY) for side in (left, right))
    excesses = np.nan_to_num(right - left).mean(axis=1)
    excess = excesses[_rows("T7", "T10")].mean() - BELLY_SHARE * excesses[_rows("T12", "L2")].mean()
    chord_px = np.linspace(line_px[0], line_px[-1], len(ROWS))
    bulge = ((line_px - chord_px) @ rightwards)[_rows("T6", "T11")].mean() / pitch_px
    explained = np.clip(-np.sign(excess) * bulge * EXCESS_PER_PITCH, 0, MAX_EXPLAINED)
    if abs(excess) < MIN_EXCESS + explained:
        return None
    return "right" if excess > 0 else "left"


def _rows(upper: str, lower: str) -> np.ndarray:
    return (USUAL_POSITIONS[upper] <= ROWS) & (USUAL_POSITIONS[lower] >= ROWS)
