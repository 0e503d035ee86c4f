"""Detection, centres and outlines on patients left out of training. Run `benchmarks.ct.folds` first."""

import sys

import numpy as np
import pandas as pd

from analysis.geometry.levels import LABELS
from analysis.scoliosis.outlines.label_map import label_map
from benchmarks.ct.folds import MATCH_PITCHES, held_out_scans, measured
from benchmarks.report import mean_by_patient, show

SETTINGS = (("both", "network"), ("network", "network"), ("cascade", "network"))


def compare(scan, spine):
    """A row for each whole body from C3 to L5, and the count of whole bodies reported where there is none."""
    centres = spine.bodies.centres_mm if spine else np.full((1, 3), np.inf)
    distances = np.linalg.norm(scan.points_mm[:, None] - centres, axis=-1)
    pitches = np.linalg.norm(np.gradient(scan.points_mm, scan.level_numbers, axis=0), axis=1)
    matches = distances < MATCH_PITCHES * pitches[:, None]
    labels = label_map(scan.bodies, spine.bodies, spine.levels) if spine and scan.bodies else None
    rows = []
    for index, body in scan.centres.query("whole and level not in ('C2', 'S1', 'S2')").iterrows():
        nearest = distances[index].argmin()
        row = {"scan": scan.name, "patient": scan.patient, "level": body.level, "published": body.published}
        row["found"] = matches[index, nearest]
        if row["found"] and body.published and labels is None:
            row["point_mm"] = distances[index, nearest]
        elif row["found"] and body.published:
            row["centre_mm"] = distances[index, nearest]
            row["sagittal_mm"] = np.linalg.norm((centres[nearest] - scan.points_mm[index])[1:])
            ours = labels == LABELS[spine.levels[nearest]]
            true = scan.bodies.hu == LABELS[body.level]
            row["dice"] = 2 * (ours & true).sum() / (ours.sum() + true.sum())
        rows.append(row)
    return rows, int((spine.bodies.whole & ~matches.any(axis=0)).sum()) if spine else 0


def summary(rows, false_bodies):
    rows = pd.DataFrame(rows)
    published = rows[rows["published"]]
    ours = rows[~rows["published"]]
    return {
        "found %, published labels": mean_by_patient(published, "found", 1, 100),
        "found %, model-labelled": mean_by_patient(ours, "found", 1, 100),
        "false bodies": f"{false_bodies} in {rows['scan'].nunique()} scans",
        "from points with no mask mm": mean_by_patient(published, "point_mm"),
        "centre error mm": mean_by_patient(published, "centre_mm"),
        "in the sagittal plane mm": mean_by_patient(published, "sagittal_mm"),
        "Dice": mean_by_patient(published, "dice", 3),
    }


def main():
    scans = list(held_out_scans())
    for detector, outline in [sys.argv[1:]] if sys.argv[1:] else SETTINGS:
        results = [
            compare(scan, measured(scan.volume, models, detector=detector, outline=outline))
            for scan, models, _ in scans
        ]
        rows = [row for some, _ in results for row in some]
        show(
            f"Detector {detector}, outline {outline}",
            pd.Series(summary(rows, sum(count for _, count in results))).to_frame(""),
        )
        print("Missed:", [f"{row['scan']} {row['level']}" for row in rows if not row["found"]])
        print("False bodies in:", [scan.name for (scan, *_), (_, count) in zip(scans, results, strict=True) if count])


if __name__ == "__main__":
    main()
