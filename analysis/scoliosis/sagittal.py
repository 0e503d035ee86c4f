"""Kyphosis and lordosis, judged only where the whole region is in view."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from analysis.geometry.levels import LEVELS
from analysis.scoliosis.results import Angle, Finding
from analysis.scoliosis.stance import BACKWARDS, Stance
from analysis.scoliosis.tangents import fit_tangents

TOP, BOTTOM = 0, 1
MIN_BODIES = 3


@dataclass(frozen=True)
class Region:
    name: str
    upper: str
    lower: str
    # +1 where the usual curve bulges backwards.
    bulge: int
    normal_deg: tuple[float, float] | None


# The paper's 35-45° for the neck is well above what healthy necks show from C2 to C7, so it judges nothing.
REGIONS = (
    Region("cervical", "C2", "C7", -1, None),
    Region("thoracic", "T4", "T12", 1, (20, 45)),
    Region("lumbar", "L1", "S1", -1, (40, 60)),
)


def sagittal_angles(whole: Stance) -> list[Angle]:
    angles = []
    for region in REGIONS:
        stance = whole.between(region.upper, region.lower, LEVELS)
        if len(stance.levels) < MIN_BODIES:
            continue
        # C2 has no top endplate, and S1 no bottom one.
        ends = ([0, -1], [BOTTOM if stance.levels[0] == "C2" else TOP, TOP if stance.levels[-1] == "S1" else BOTTOM])
        tilts, sd_deg = (values[ends] for values in stance.tilts_deg(BACKWARDS))
        angles.append(_angle(stance, region, "cobb", tilts[1] - tilts[0], np.hypot(*sd_deg)))
        if fit := fit_tangents(*stance.off_chord_mm(BACKWARDS), to_the_ends=True):
            angles.append(_angle(stance, region, "tangent", fit.angle_deg, fit.sd_deg, fit.r_squared, fit.rmse_mm))
    return angles


def _angle(
    stance: Stance,
    region: Region,
    method: Literal["cobb", "tangent"],
    backwards_deg: float,
    sd_deg: float,
    r_squared: float | None = None,
    rmse_mm: float | None = None,
) -> Angle:
    upper, lower, angle_deg = stance.levels[0], stance.levels[-1], float(region.bulge * backwards_deg)
    cut_off = (upper, lower) != (region.upper, region.lower)
    finding: Finding = "not_assessable"
    if cut_off:
        reason = f"The scan does not show all of {region.upper} to {region.lower}."
    elif region.normal_deg is None:
        reason = "No normal range is confirmed for the neck."
    else:
        low, high = region.normal_deg
        outside_deg = max(low - angle_deg, angle_deg - high)
        if outside_deg <= 0:
            finding, reason = "normal", f"Within {low}-{high}°, the range for standing."
        elif outside_deg > sd_deg:
            finding, reason = "abnormal", f"Outside {low}-{high}°, the range for standing."
        else:
            reason = f"Outside {low}-{high}° by less than its uncertainty: too close to call."
    return Angle(
        "sagittal",
        region.name,
        method,
        upper,
        lower,
        None,
        None,
        angle_deg,
        cut_off,
        finding,
        float(sd_deg),
        reason,
        r_squared,
        rmse_mm,
    )
