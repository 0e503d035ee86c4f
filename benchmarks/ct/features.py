"""The scoliosis paper's comparison, on held-out patients: HOG, LBP and Haar alone against their fusion.

Each runs the paper's own stages, the cascade and then DRLSE. The scores go to analysis/networks/weights/held_out_*.csv,
which the dashboard shows.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import auc, roc_curve

from analysis.networks.shipped import SHIPPED, weights_path
from analysis.scoliosis.detection.cascade import cascade_name, load_cascades
from analysis.scoliosis.detection.evaluation import window_counts
from analysis.scoliosis.detection.features import KINDS
from benchmarks.clip_scores import rms
from benchmarks.ct.accuracy import compare
from benchmarks.ct.folds import held_out_scans, measured
from benchmarks.report import mean_by_patient, show

COUNTS = ["on_body", "off_body"]


def subject_row(bodies, false_bodies, spine):
    angles = spine.angles if spine else []
    fit = next((one for one in angles if (one.plane, one.method) == ("coronal", "tangent")), None)
    published = bodies["published"]
    return {
        "labels": "published" if published.all() else "mixed" if published.any() else "model-labelled",
        "bodies": len(bodies),
        "found": bodies["found"].sum(),
        "false_bodies": false_bodies,
        "centre_error_mm": bodies["centre_mm"].mean() if "centre_mm" in bodies else None,
        "r_squared": fit and fit.r_squared,
        "rmse_mm": fit and fit.rmse_mm,
    }


def summary(windows, bodies, false_bodies):
    false_alarms, hits, _ = roc_curve(
        np.repeat([1, 0], len(windows)),
        np.tile(windows["score"], 2),
        sample_weight=windows[COUNTS].to_numpy().T.ravel(),
    )
    return {
        "AUC": f"{auc(false_alarms, hits):.4f}",
        "hits at 1% false alarms": f"{np.interp(0.01, false_alarms, hits):.3f}",
        "bodies found %": mean_by_patient(bodies, "found", 1, 100),
        "false bodies": false_bodies,
        "centre error mm": mean_by_patient(bodies, "centre_mm"),
        "in the sagittal plane mm": mean_by_patient(bodies, "sagittal_mm"),
        "RMSE mm": f"{rms(bodies['centre_mm']):.2f}",
        "Dice": mean_by_patient(bodies, "dice", 3),
    }


def main():
    windows = []
    bodies = []
    subjects = []
    for scan, models, folder in held_out_scans():
        whole = scan.centres.query("whole and level != 'S2'")
        counts = window_counts(scan.volume, list(whole["level"]), scan.points_mm[whole.index], folder)
        windows.append(counts.assign(patient=scan.patient))
        spines = {}
        for kind in KINDS:
            cascades = load_cascades(weights_path(cascade_name(kind), folder))
            spines[kind] = measured(
                scan.volume, replace(models, cascades=cascades), detector="cascade", outline="drlse"
            )
        for kind, spine in (spines | {"default": measured(scan.volume, models)}).items():
            rows, false_bodies = compare(scan, spine)
            bodies.append(pd.DataFrame(rows).assign(features=kind))
            about = {"patient": scan.patient, "scan": scan.name, "features": kind}
            subjects.append(about | subject_row(bodies[-1], false_bodies, spine))
    windows = pd.concat(windows).groupby(["patient", "features", "score"], as_index=False)[COUNTS].sum()
    bodies = pd.concat(bodies)
    subjects = pd.DataFrame(subjects).sort_values(["patient", "scan"], kind="stable")
    windows.to_csv(SHIPPED / "held_out_windows.csv", index=False)
    subjects.to_csv(SHIPPED / "held_out_subjects.csv", index=False, float_format="%.4f")
    false_bodies = subjects.groupby("features")["false_bodies"].sum()
    table = {
        kind: summary(*(one[one["features"] == kind] for one in (windows, bodies)), false_bodies[kind])
        for kind in KINDS
    }
    on_body, off_body = windows.query("features == 'fused'")[COUNTS].sum()
    show(f"{on_body} windows on a body and {off_body} off", pd.DataFrame(table).T)


if __name__ == "__main__":
    main()
