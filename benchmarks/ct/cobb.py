"""Cobb angles of real scans that were straightened and then bent by known angles, on held-out patients."""

import numpy as np
import pandas as pd

from analysis.measures.curves.stance import SIDEWAYS
from analysis.measures.findings import Finding
from analysis.scoliosis.spine import stance_of
from analysis.simulation.bends import bend_scan, lean_scan
from benchmarks.ct.folds import held_out_scans, measured, rng_of
from benchmarks.report import mean_by_patient, show

MIN_BODIES = 7
LEANS_DEG = (45, 65)
MIN_BODIES_FOR_TWO_CURVES = 11
# Its published points lie up to 9 mm from the bodies' centres, so they cannot straighten it.
OFF_CENTRE = ("pancreas-0001",)


def cases(scan, rng):
    """Each case's scan, and its curves as (upper body, lower body, leftwards angle). The first is straight."""
    centres = scan.centres.query("whole and level not in ('C2', 'S1', 'S2')")
    points = scan.points_mm[centres.index]
    count = len(centres)
    if count < MIN_BODIES or scan.name in OFF_CENTRE:
        return
    yield bend_scan(scan.volume, points, {0: 0.0}), []
    for double in (False, count >= MIN_BODIES_FOR_TWO_CURVES):
        span = min((count - 3) // (1 + double), 6)
        ends = count - 2 - rng.integers(count - 2 - span * (1 + double)) - span * np.arange(2 + double)[::-1]
        angles = rng.choice([-1, 1]) * rng.uniform(15, min(70, 12 * span), 1 + double) * [1, -1][: 1 + double]
        tilts = np.append(0, np.cumsum(angles))
        tilts -= (tilts.max() + tilts.min()) / 2
        levels = centres["level"].to_numpy()[ends]
        yield (
            bend_scan(scan.volume, points, dict(zip(ends, tilts, strict=True))),
            list(zip(levels, levels[1:], angles, strict=False)),
        )


def coronal_angles(spine):
    return [angle for angle in spine.angles if angle.plane == "coronal"] if spine else []


def own_tilts(scan, volume, spine):
    """The endplates' tilts in a straightened scan, under the labels' names."""
    centres = spine.bodies.centres_mm[spine.bodies.whole]
    shapes = spine.shapes
    tilts = stance_of(shapes, centres).tilts_deg(SIDEWAYS)[0]
    heights = centres[:, 2] - volume.bounds_mm()[0][2] + scan.volume.bounds_mm()[0][2]
    levels = scan.centres["level"].to_numpy()[np.abs(heights[:, None] - scan.points_mm[:, 2]).argmin(axis=1)]
    return dict(zip(levels, tilts, strict=True))


def straight_row(spine):
    angles = [one for one in coronal_angles(spine) if one.method == "cobb"]
    largest = max(angles, key=lambda one: one.angle_deg, default=None)
    return {
        "bodies": spine.bodies.whole.sum() if spine else 0,
        "largest": largest and largest.angle_deg,
        "its error": largest and largest.uncertainty_deg,
        "scoliotic": any(one.finding == Finding.FLAGGED for one in angles),
    }


def kyphotic(volume, spine, lean_deg):
    """A straightened scan whose top bodies lean that far forwards, over a lower spine that leans a little back."""
    centres = spine.bodies.centres_mm
    return lean_scan(volume, centres, {1: -lean_deg, min(len(centres) - 1, 8): 10.0})


def curve_rows(angles, curves, own_tilts):
    """Each imposed curve against the largest reported one that is convex to the same side.

    Real endplates are not square to the spine. `net` takes off what they read in the straightened scan.
    """
    for upper, lower, leftwards in curves:
        same_side = [
            one for one in angles if one.method == "cobb" and one.side == ("left" if leftwards > 0 else "right")
        ]
        row = {"levels": f"{upper}-{lower}", "true": abs(leftwards), "found": bool(same_side), "curves": len(curves)}
        if same_side:
            best = max(same_side, key=lambda one: one.angle_deg)
            error = best.angle_deg - abs(leftwards)
            row |= {"signed": error, "error": abs(error), "covered": abs(error) <= 2 * best.uncertainty_deg}
            if {upper, lower} <= own_tilts.keys():
                row["net"] = abs(error - np.sign(leftwards) * (own_tilts[lower][1] - own_tilts[upper][0]))
                row["net_covered"] = row["net"] <= 2 * best.uncertainty_deg
        yield row


def main():
    rows = []
    straight = []
    for scan, models, _ in held_out_scans():
        rng = rng_of(scan)
        about = {"scan": scan.name, "patient": scan.patient, "slice_mm": scan.volume.head_to_foot_spacing_mm}
        for volume, curves in cases(scan, rng):
            spine = measured(volume, models)
            if not curves:
                tilts = own_tilts(scan, volume, spine)
                straight.append(about | {"lean": "its own"} | straight_row(spine))
                lean_deg = rng.uniform(*LEANS_DEG)
                leaning = measured(kyphotic(volume, spine, lean_deg), models)
                straight.append(about | {"lean": f"{lean_deg:.0f}°"} | straight_row(leaning))
            rows += [about | row for row in curve_rows(coronal_angles(spine), curves, tilts)]
    rows = pd.DataFrame(rows)
    show("Each imposed curve", rows.drop(columns="patient"), 1)
    show("Straightened scans", pd.DataFrame(straight).drop(columns="patient"), 1)
    figures = {
        "found with the right side %": mean_by_patient(rows, "found", 1, 100),
        "mean absolute error °": mean_by_patient(rows, "error"),
        "  slices to 3 mm": mean_by_patient(rows[rows["slice_mm"] < 3.1], "error"),
        "  single curves": mean_by_patient(rows[rows["curves"] == 1], "error"),
        "  double curves": mean_by_patient(rows[rows["curves"] == 2], "error"),
        "net of the scan's own tilts °": mean_by_patient(rows, "net"),
        "  net, single curves": mean_by_patient(rows[rows["curves"] == 1], "net"),
        "  net, double curves": mean_by_patient(rows[rows["curves"] == 2], "net"),
        "  net, slices to 3 mm": mean_by_patient(rows[rows["slice_mm"] < 3.1], "net"),
        "  net, within two standard errors %": mean_by_patient(rows, "net_covered", 1, 100),
        "mean signed error °": mean_by_patient(rows, "signed"),
        "within two standard errors %": mean_by_patient(rows, "covered", 1, 100),
    }
    show("Cobb", pd.Series(figures).to_frame(""))


if __name__ == "__main__":
    main()
