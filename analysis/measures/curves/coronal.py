"""Scoliosis: every coronal curve's Cobb angle, and the paper's tangent angle beside them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from analysis.geometry.levels import LEVELS
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.criteria import LYING, MIN_BODIES_FOR_NORMAL, SCOLIOSIS_DEG, CurveCriteria
from analysis.measures.curves.stance import SIDEWAYS, UPWARDS, Stance
from analysis.measures.curves.tangents import TANGENT_REASON, TangentFit, fit_tangents
from analysis.measures.findings import Finding

# A swing of the tilt smaller than this neither makes a curve nor ends one.
MIN_CURVE_DEG = 5.0
MIN_CURVE_BODIES = 3
FIRST = "C3"
LAST = "L6"
# Each region reaches down to this apex.
REGIONS = {
    "C6": "cervical",
    "T1": "cervicothoracic",
    "T11": "thoracic",
    "L1": "thoracolumbar",
    "L4": "lumbar",
    "S1": "lumbosacral",
}


def coronal_angles(
    whole: Stance, criteria: CurveCriteria = LYING, *, first: str = FIRST, margin_sds: int = 1
) -> list[Angle]:
    """Measure and judge every curve's Cobb angle from `first` down, and add the tangent angle of the largest.

    A curve is flagged once it passes the threshold by `margin_sds` standard errors.
    """
    stance = whole.between(first, LAST, LEVELS)
    if len(stance.levels) < MIN_CURVE_BODIES:
        return []
    tilts, sd_deg = stance.tilts_deg(SIDEWAYS)
    leans = np.average(tilts, axis=1, weights=sd_deg**-2)
    curves = [ends for ends in pairwise(_turning_points(leans)) if ends[1] - ends[0] + 1 >= MIN_CURVE_BODIES]
    angles = []
    for upper, lower in curves or [_widest_pair(leans)]:
        leftwards_deg = tilts[lower, 1] - tilts[upper, 0]
        error_deg = np.hypot(sd_deg[upper, 0], sd_deg[lower, 1])
        angle = coronal_angle(
            stance, "cobb", upper, lower, leftwards_deg, error_deg, first=first, margin_sds=margin_sds
        )
        angles.append(replace(angle, criteria=criteria.name))
    if fit := _tangents_of_largest(stance, angles):
        tangent = coronal_angle(stance, "tangent", fit.upper, max(fit.lower, fit.upper + 1), fit.angle_deg, fit.sd_deg)
        tangent = replace(tangent, r_squared=fit.r_squared, rmse_mm=fit.rmse_mm)
        angles.append(replace(tangent, finding=Finding.NOT_ASSESSABLE, reason=TANGENT_REASON))
    return angles


def doubted_along_straight_centres(angle: Angle, stance: Stance) -> Angle:
    """Take the flag off a Cobb angle whose bodies do not bend with it. Uneven endplates alone are no scoliosis."""
    if angle.finding != Finding.FLAGGED:
        return angle
    upper, lower = (stance.levels.index(level) for level in (angle.upper_level, angle.lower_level))
    down_mm, offsets_mm = stance.off_chord_mm(SIDEWAYS, upper, lower)
    bulge_mm = np.max(offsets_mm[upper : lower + 1] * (1 if angle.side == "left" else -1))
    # An arc turns by eight times its bulge over its length.
    if np.degrees(8 * bulge_mm / down_mm[lower]) >= MIN_CURVE_DEG:
        return angle
    reason = f"The endplates are over {SCOLIOSIS_DEG:g}° apart, but the bodies' centres run straight between them."
    return replace(angle, finding=Finding.NOT_ASSESSABLE, reason=reason)


def tangent_directions(whole: Stance, automatic: Sequence[Angle]) -> dict[str, np.ndarray]:
    """Give the two tangents of `coronal_angles` for drawing: unit steps (x, z), by the level that each passes."""
    stance = whole.between(FIRST, LAST, LEVELS)
    cobb_angles = [angle for angle in automatic if (angle.plane, angle.method) == ("coronal", "cobb")]
    fit = _tangents_of_largest(stance, cobb_angles) if cobb_angles else None
    if fit is None:
        return {}
    chord = (stance.centres_mm[-1] - stance.centres_mm[0])[[SIDEWAYS, UPWARDS]]
    steps = chord + np.outer(fit.slopes, [-chord[1], chord[0]])
    levels = (stance.levels[fit.upper], stance.levels[fit.lower])
    return dict(zip(levels, steps / np.linalg.norm(steps, axis=1, keepdims=True), strict=True))


def _tangents_of_largest(stance: Stance, cobb_angles: Sequence[Angle]) -> TangentFit | None:
    """One polynomial smooths several small curves into a large one, and flaps at its ends. So keep to one curve."""
    largest = max(cobb_angles, key=lambda angle: angle.angle_deg)
    ends = (stance.levels.index(largest.upper_level), stance.levels.index(largest.lower_level))
    return fit_tangents(*stance.off_chord_mm(SIDEWAYS), within=ends)


def _turning_points(leans_deg: np.ndarray) -> list[int]:
    """The most tilted bodies, alternately one way and the other."""
    points = [0, *(np.flatnonzero(np.diff(np.diff(leans_deg) > 0)) + 1).tolist(), len(leans_deg) - 1]
    while len(points) > 1 and (swings := np.abs(np.diff(leans_deg[points]))).min() < MIN_CURVE_DEG:
        least = int(swings.argmin())
        if least == 0:
            del points[0]
        elif least == len(swings) - 1:
            del points[-1]
        else:
            del points[least : least + 2]
    return points


def _widest_pair(leans_deg: np.ndarray) -> tuple[int, int]:
    swings = np.triu(np.abs(leans_deg - leans_deg[:, None]) + 1, MIN_CURVE_BODIES - 1)
    return divmod(int(swings.argmax()), len(leans_deg))


def coronal_angle(
    stance: Stance,
    method: Literal["cobb", "tangent"],
    upper: int,
    lower: int,
    leftwards_deg: float,
    sd_deg: float,
    *,
    first: str = FIRST,
    margin_sds: int = 1,
) -> Angle:
    """Describe and judge the angle between two of the stance's bodies."""
    levels = stance.levels
    angle_deg = abs(float(leftwards_deg))
    curved = angle_deg >= MIN_CURVE_DEG
    open_above = upper == 0 and LEVELS.index(levels[0]) > LEVELS.index(first)
    open_below = lower == len(levels) - 1 and LEVELS.index(levels[-1]) < LEVELS.index("L5")
    cut_off = open_above or open_below
    apex = region = None
    if curved:
        offsets = stance.off_chord_mm(SIDEWAYS, upper, lower)[1] * np.sign(leftwards_deg)
        apex = levels[upper + 1 + offsets[upper + 1 : max(lower, upper + 2)].argmax()]
        region = next(name for lowest, name in REGIONS.items() if LEVELS.index(apex) <= LEVELS.index(lowest))
    finding = Finding.NOT_ASSESSABLE
    if angle_deg - margin_sds * sd_deg > SCOLIOSIS_DEG:
        finding = Finding.FLAGGED
        reason = f"Over {SCOLIOSIS_DEG:g}°, the threshold for scoliosis."
    elif angle_deg > SCOLIOSIS_DEG:
        times = f"{margin_sds} times " if margin_sds > 1 else ""
        reason = f"Over {SCOLIOSIS_DEG:g}° by less than {times}its uncertainty: too close to call."
    elif curved and cut_off:
        reason = f"Under {SCOLIOSIS_DEG:g}° in view, but the picture cuts the curve off."
    elif len(levels) < MIN_BODIES_FOR_NORMAL:
        reason = f"Under {SCOLIOSIS_DEG:g}° in view, but too little of the spine shows."
    else:
        finding = Finding.CLEAR
        reason = f"Not over {SCOLIOSIS_DEG:g}°. In view: {levels[0]} to {levels[-1]}."
    side: Literal["left", "right"] | None = ("left" if leftwards_deg > 0 else "right") if curved else None
    return Angle(
        plane="coronal",
        region=region,
        method=method,
        upper_level=levels[upper],
        lower_level=levels[lower],
        apex_level=apex,
        side=side,
        angle_deg=angle_deg,
        at_least=curved and cut_off,
        finding=finding,
        uncertainty_deg=float(sd_deg),
        reason=reason,
    )
