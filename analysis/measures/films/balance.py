"""How the trunk stands on the pelvis: the pelvic angles, and where the plumb line from C7 falls."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import HIPS
from analysis.geometry.levels import LEVELS
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.stance import BACKWARDS
from analysis.measures.films.column import FilmColumn
from analysis.measures.films.rows import Balance
from analysis.measures.findings import Finding

# Where the hip axis can lie: in lengths of S1's endplate from its middle, and as the pelvic incidence that follows.
HIP_DISTANCES = (1.5, 5.5)
INCIDENCES_DEG = (5, 120)
# Each judged measure's title, unit and usual error, and its limits. The second begins SRS-Schwab's marked grade.
LIMITS = {
    "incidence_less_lordosis_deg": ("Incidence less lordosis", "°", 3, (10, 20)),
    "sagittal_axis_mm": ("The sagittal vertical axis", " mm", 4, (40, 95)),
    "coronal_balance_mm": ("The plumb line's offset", " mm", 3, (20,)),
}


def film_balance(column: FilmColumn, angles: Sequence[Angle]) -> Balance | None:
    """Measure and judge a film's balance, as far as it shows it. `angles` are the film's own."""
    if "S1" not in column.levels or column.boxes[-1].corners_px is None:
        return None
    values: dict[str, float | str] = {}
    # A patient who lies or bends, or a film on its side, has no plumb line.
    is_upright = column.posture != "lying" and not column.is_bent and column.turn_deg % 180 == 0
    if column.view == "lateral" and column.anterior:
        values = _of_the_pelvis(column, angles, is_upright=is_upright)
    if is_upright and column.pixel_mm and "C7" in column.levels:
        values |= _of_the_plumb_line(column, column.pixel_mm)
    if not values:
        return None
    return _judged(Balance(column.frame, Finding.NOT_ASSESSABLE, "", **values), column)  # type: ignore[arg-type]


def hips_px(column: FilmColumn) -> np.ndarray:
    """Give the femoral heads' centres that are marked, as (0 to 2, 2). One stands for two that overlap."""
    return np.reshape([point for box in column.boxes for name, *point in box.landmarks_px if name in HIPS], (-1, 2))


def _of_the_pelvis(column: FilmColumn, angles: Sequence[Angle], *, is_upright: bool) -> dict[str, float | str]:
    slope_deg = -float(column.stance.between("L1", "S1", LEVELS).tilts_deg(BACKWARDS)[0][-1, 0])
    values: dict[str, float | str] = {"sacral_slope_deg": slope_deg} if is_upright else {}
    if not len(hips := hips_px(column)):
        return values
    endplate = column.corners_of("S1")[0]
    back, up = endplate.mean(axis=0) - column.to_patient(hips.mean(axis=0))
    tilt_deg = float(np.degrees(np.arctan2(back, up)))
    incidence_deg = slope_deg + tilt_deg
    distance = np.hypot(back, up) / np.linalg.norm(endplate[1] - endplate[0])
    if not (HIP_DISTANCES[0] < distance < HIP_DISTANCES[1] and INCIDENCES_DEG[0] < incidence_deg < INCIDENCES_DEG[1]):
        raise InputError(
            "No femoral heads can lie there, as seen from S1. Mark their centres, below and in front of it."
        )
    values |= {"pelvic_incidence_deg": incidence_deg} | ({"pelvic_tilt_deg": tilt_deg} if is_upright else {})
    for angle in angles:
        if angle.region == "lumbar" and not (angle.at_least or column.is_bent):
            values["incidence_less_lordosis_deg"] = incidence_deg - angle.angle_deg
    return values


def _of_the_plumb_line(column: FilmColumn, pixel_mm: float) -> dict[str, float | str]:
    plumb_px = column.corners_of("C7")[..., 0].mean()
    sacrum_px = column.corners_of("S1")[0, :, 0]
    if column.view == "lateral":
        return {"sagittal_axis_mm": float(sacrum_px[1] - plumb_px) * pixel_mm} if column.anterior else {}
    leftwards_mm = float(plumb_px - sacrum_px.mean()) * pixel_mm
    side: dict[str, float | str] = {"coronal_side": "left" if leftwards_mm > 0 else "right"} if column.left else {}
    return {"coronal_balance_mm": abs(leftwards_mm)} | side


def _judged(balance: Balance, column: FilmColumn) -> Balance:
    if not (values := {name: value for name in LIMITS if (value := getattr(balance, name)) is not None}):
        return replace(balance, reason="No limit applies to these measures.")
    if not column.is_standing_at_rest:
        return replace(balance, reason="The limits hold only for standing.")
    balance = replace(balance, is_judged=True)
    # A name that is off by one hardly moves a plumb line, but changes the lordosis and the sacral endplate.
    if column.view == "lateral" and not column.names_are_certain:
        return replace(balance, reason="Which body is S1 is uncertain. Confirm or correct the names.")
    excesses = []
    close_calls = []
    for name, value in values.items():
        title, unit, error, limits = LIMITS[name]
        if value - error > limits[0]:
            excesses.append(f"{title} is over {max(limit for limit in limits if value > limit)}{unit}.")
        elif value > limits[0]:
            close_calls.append(f"{title} is over {limits[0]}{unit} by less than its uncertainty: too close to call.")
    if excesses:
        return replace(balance, finding=Finding.FLAGGED, reason=" ".join(excesses))
    if close_calls:
        return replace(balance, reason=" ".join(close_calls))
    return replace(balance, finding=Finding.CLEAR, reason="No limit is exceeded.")
