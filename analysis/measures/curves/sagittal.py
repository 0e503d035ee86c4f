"""Kyphosis and lordosis, judged only where the whole region is in view and its end levels are certain."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from analysis.geometry.levels import LEVELS
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.criteria import LYING, CurveCriteria
from analysis.measures.curves.stance import BACKWARDS, Stance
from analysis.measures.curves.tangents import TANGENT_REASON, fit_tangents
from analysis.measures.findings import Finding

TOP = 0
BOTTOM = 1
MIN_BODIES = 3


@dataclass(frozen=True)
class Region:
    """A stretch of the spine with a sagittal curve of its own."""

    name: str
    upper: str
    lower: str
    # +1 where the usual curve bulges backwards.
    bulge: int


REGIONS = (Region("cervical", "C2", "C7", -1), Region("thoracic", "T4", "T12", 1), Region("lumbar", "L1", "S1", -1))
SAGITTAL_CURVES = {"cervical": "Cervical lordosis", "thoracic": "Thoracic kyphosis", "lumbar": "Lumbar lordosis"}


def sagittal_angles(whole: Stance, criteria: CurveCriteria = LYING, *, names_certain: bool = True) -> list[Angle]:
    """Measure each region that is in view by both methods. Only its Cobb angle is judged."""
    angles = []
    for region in REGIONS:
        stance = whole.between(region.upper, region.lower, LEVELS)
        if len(stance.levels) < MIN_BODIES:
            continue
        # C2 has no top endplate, and S1 no bottom one.
        ends = ([0, -1], [BOTTOM if stance.levels[0] == "C2" else TOP, TOP if stance.levels[-1] == "S1" else BOTTOM])
        tilts, sd_deg = (values[ends] for values in stance.tilts_deg(BACKWARDS))
        cobb = _angle(stance, region, "cobb", tilts[1] - tilts[0], np.hypot(*sd_deg))
        angles.append(_judged(cobb, region, criteria, names_certain=names_certain))
        if fit := fit_tangents(*stance.off_chord_mm(BACKWARDS), to_the_ends=True):
            tangent = _angle(stance, region, "tangent", fit.angle_deg, fit.sd_deg)
            angles.append(replace(tangent, reason=TANGENT_REASON, r_squared=fit.r_squared, rmse_mm=fit.rmse_mm))
    return angles


def _angle(
    stance: Stance, region: Region, method: Literal["cobb", "tangent"], backwards_deg: float, sd_deg: float
) -> Angle:
    upper = stance.levels[0]
    lower = stance.levels[-1]
    return Angle(
        plane="sagittal",
        region=region.name,
        method=method,
        upper_level=upper,
        lower_level=lower,
        apex_level=None,
        side=None,
        angle_deg=float(region.bulge * backwards_deg),
        at_least=(upper, lower) != (region.upper, region.lower),
        finding=Finding.NOT_ASSESSABLE,
        uncertainty_deg=float(sd_deg),
        reason="",
    )


def _judged(angle: Angle, region: Region, criteria: CurveCriteria, *, names_certain: bool) -> Angle:
    angle = replace(angle, reason=criteria.why_no_range)
    if angle.at_least:
        angle = replace(angle, reason=f"The picture does not show all of {region.upper} to {region.lower}.")
    if region.name not in criteria.sagittal_deg:
        return angle
    angle = replace(angle, criteria=criteria.name)
    if angle.at_least:
        return angle
    if not names_certain:
        return replace(angle, reason="The names of its end levels are uncertain.")
    low, high = criteria.sagittal_deg[region.name]
    outside_deg = max(low - angle.angle_deg, angle.angle_deg - high)
    if outside_deg <= 0:
        return replace(angle, finding=Finding.CLEAR, reason=f"Within {low}-{high}°, the range for standing.")
    if outside_deg > (angle.uncertainty_deg or 0):
        return replace(angle, finding=Finding.FLAGGED, reason=f"Outside {low}-{high}°, the range for standing.")
    return replace(angle, reason=f"Outside {low}-{high}° by less than its uncertainty: too close to call.")
