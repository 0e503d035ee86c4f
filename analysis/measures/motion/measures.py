"""Everything that is measured of a segment beside its ranges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.geometry.trajectory import Trajectory
from analysis.measures.motion.disc import measure_disc, sure_slip_grade
from analysis.measures.motion.kinematics import centre_of_rotation, change_from_start, laxity, motion_shares
from analysis.measures.motion.rows import SegmentMeasures
from analysis.measures.motion.segments import Segment, Side, View

MIN_TURN_FOR_RATIO_DEG = 3


def measure_in_full(
    trajectory: Trajectory,
    segments: Sequence[Segment],
    pixel_mm: float | None,
    anterior: Side | None,
    view: View = "lateral",
) -> list[SegmentMeasures]:
    """Measure each segment as far as the view, the facing, the scale and the marks allow."""
    shares = motion_shares(segments) if segments else np.empty((0, 0))
    shapes = {box.level: box for box in trajectory.shapes}
    rows = []
    for number, segment in enumerate(segments):
        values: dict[str, Any] = {}
        pose_count = np.isfinite(segment.angle_deg).sum()
        if pose_count:
            values = _of_the_disc(trajectory, segment, pixel_mm or np.nan, anterior)
        if pose_count > 1:
            if view == "frontal":
                turned = change_from_start(segment.angle_deg)
                values |= {"bend_left_deg": -np.nanmin(turned), "bend_right_deg": np.nanmax(turned)}
            else:
                values |= _of_the_turn(trajectory, segment, pixel_mm or np.nan, anterior)
        if len(shares):
            spread = np.ptp(shares, axis=1)
            values |= {
                "share_pct": 100 * shares[:, number].mean(),
                "sharing_inequality": spread.mean(),
                "sharing_variability": spread.std(),
            }
        known: dict[str, Any] = {
            name: value if isinstance(value, str) else float(value) for name, value in values.items() if value == value
        }
        rows.append(
            SegmentMeasures(
                segment.name, bool(shapes[segment.upper].corners_px and shapes[segment.lower].corners_px), **known
            )
        )
    return rows


def _of_the_disc(trajectory: Trajectory, segment: Segment, pixel_mm: float, anterior: Side | None) -> dict[str, Any]:
    disc = measure_disc(trajectory, segment, anterior)
    first = np.isfinite(segment.angle_deg).argmax()
    values = {
        "disc_height_mm": disc.mean_px[first] * pixel_mm,
        "disc_height_pct": 100 * disc.mean_px[first] / segment.upper_depth_px,
        "disc_front_mm": disc.front_px[first] * pixel_mm,
        "disc_back_mm": disc.back_px[first] * pixel_mm,
    }
    if np.isfinite(disc.slip_pct).any():
        worst = disc.slip_pct[np.nanargmax(np.abs(disc.slip_pct))]
        values["slip_pct"] = worst
        bodies = [box for box in trajectory.shapes if box.level in (segment.upper, segment.lower)]
        if grade := sure_slip_grade(worst, bodies):
            values["slip_grade"] = grade
    return values


def _of_the_turn(trajectory: Trajectory, segment: Segment, pixel_mm: float, anterior: Side | None) -> dict[str, Any]:
    turned = change_from_start(segment.angle_deg)
    forwards = {"left": -1, "right": 1, None: np.nan}[anterior]
    flexion = np.nanmax(turned)
    extension = -np.nanmin(turned)
    values: dict[str, Any] = {"flexion_deg": flexion, "extension_deg": extension} if anterior else {}
    if flexion + extension >= MIN_TURN_FOR_RATIO_DEG:
        px_per_deg = (np.nanmax(segment.translation_px) - np.nanmin(segment.translation_px)) / (flexion + extension)
        values |= {
            "translation_mm_per_deg": px_per_deg * pixel_mm,
            "translation_pct_per_deg": 100 * px_per_deg / segment.upper_depth_px,
        }
    if centre := centre_of_rotation(trajectory, segment):
        lower = trajectory.shapes[trajectory.levels.index(segment.lower)]
        x, y = 100 * (centre[0] - lower.outline_px.mean(axis=0)) / lower.width_px
        values |= {
            "centre_forward_pct": forwards * x,
            "centre_up_pct": -y,
            "centre_sd_pct": 100 * centre[1] / lower.width_px,
        }
    # With no sensor on the trunk, the highest marked vertebra stands in for it.
    if slope := laxity(segment, trajectory.poses[:, 0, 2] * (forwards if anterior else 1)):
        values["laxity"], values["laxity_sd"] = slope
    return values
