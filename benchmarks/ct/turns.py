"""Axial rotation and pelvic incidence, in scans turned by known angles. No scan has a true value of either."""

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from analysis.simulation.rescans import cropped, turned
from benchmarks.ct.folds import held_out_scans, measured, rng_of
from benchmarks.report import mean_by_patient, show

MOST_TURN_DEG = 25
MOST_PITCH_DEG = 12
# Round the lowest bodies, this takes in the hips.
PELVIS_REACH_MM = 190
# The heads' centres lie 85 mm or more below S1's.
ABOVE_THE_HIPS_MM = 65


def rotation_errors(scan, spine, models, rng):
    """How far each body's rotation is from following a turn of the patient about the scanner's axis."""
    turn_deg = rng.choice([-1, 1]) * rng.uniform(10, MOST_TURN_DEG)
    rotation = Rotation.from_euler("z", turn_deg, degrees=True)
    after = measured(turned(scan.volume, rotation, scan.points_mm, 90), models)
    for one in after.vertebrae if after else ():
        before = min(spine.vertebrae, key=lambda other: abs(other.z_mm - one.z_mm))
        if one.whole and before.whole and one.level not in ("C2", "S1"):
            # A body that leans takes part of the turn as a tilt.
            up = spine.shapes[before.level].half_axes_mm[2]
            yield abs(one.axial_rotation_deg - before.axial_rotation_deg - turn_deg * up[2] / np.linalg.norm(up))


def incidence_deg(spine):
    return spine.pelvis.pelvic_incidence_deg if spine and spine.pelvis else None


def pelvis_row(scan, spine, models):
    row = {
        "scan": scan.name,
        "as it is": incidence_deg(spine),
        "its error": spine.pelvis and spine.pelvis.uncertainty_deg,
    }
    for way in (1, -1):
        rotation = Rotation.from_euler("xz", [way * MOST_PITCH_DEG, way * 8], degrees=True)
        volume = turned(scan.volume, rotation, scan.points_mm[-4:], PELVIS_REACH_MM)
        row[f"pitched {way * MOST_PITCH_DEG}°"] = incidence_deg(measured(volume, models))
    sacrum_z_mm = scan.centres.set_index("level").loc["S1", "z_mm"]
    without_hips = cropped(scan.volume, sacrum_z_mm - ABOVE_THE_HIPS_MM, sacrum_z_mm + 200)
    return row | {"with the hips cut off": incidence_deg(measured(without_hips, models))}


def main():
    errors = []
    pelves = []
    for scan, models, _ in held_out_scans():
        rng = rng_of(scan)
        spine = measured(scan.volume, models)
        errors += [{"patient": scan.patient, "error": error} for error in rotation_errors(scan, spine, models, rng)]
        if "S1" in spine.shapes:
            pelves.append(pelvis_row(scan, spine, models))
    errors = pd.DataFrame(errors)
    figures = {"mean error °": mean_by_patient(errors, "error"), "95% are within °": errors["error"].quantile(0.95)}
    show("Axial rotation", pd.Series(figures).to_frame(""))
    show("Pelvic incidence", pd.DataFrame(pelves), 1)


if __name__ == "__main__":
    main()
