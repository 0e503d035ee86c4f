"""Cobb angles on simulated frontal films of held-out scans that were straightened and then bent by known angles."""

import numpy as np
import pandas as pd

from analysis.measures.findings import Finding
from analysis.scoliosis.training.dataset import load_scans
from analysis.simulation.bends import bend_scan
from analysis.simulation.radiographs import frontal_film
from analysis.workflows.site.train import FINDER_TEST_SCANS
from benchmarks.ct.cobb import curve_rows
from benchmarks.films.measuring import curves_of, measured
from benchmarks.report import show
from benchmarks.shared_data import DATA

BENDS_A_SCAN = 6
MAX_SPAN = 6
MAX_DEG_A_LEVEL = 10


def cases(scan, rng):
    """Each case's scan, and its curves as (upper body, lower body, leftwards angle). The first is straight."""
    centres = scan.centres.query("whole and level not in ('C2', 'S1', 'S2')")
    points = scan.points_mm[centres.index]
    yield bend_scan(scan.volume, points, {0: 0.0}), []
    span = min(len(points) - 2, MAX_SPAN)
    for _ in range(BENDS_A_SCAN):
        upper = rng.integers(1, len(points) - span)
        angle_deg = rng.choice([-1, 1]) * rng.uniform(15, MAX_DEG_A_LEVEL * span)
        levels = centres["level"].to_numpy()[[upper, upper + span]]
        yield (
            bend_scan(scan.volume, points, {upper: -angle_deg / 2, upper + span: angle_deg / 2}),
            [(*levels, angle_deg)],
        )


def main():
    rng = np.random.default_rng(0)
    rows = []
    straight = {}
    for scan in (scan for scan in load_scans(DATA / "ct") if scan.name in FINDER_TEST_SCANS):
        for number, (volume, curves) in enumerate(cases(scan, rng)):
            angles = curves_of(
                measured([frontal_film(volume).pixels], left="right", keep_as=f"bent-{scan.name}-{number}")
            )
            rows += [{"scan": scan.name} | row for row in curve_rows(angles, curves, {})]
            if not curves:
                flagged = any(one.finding == Finding.FLAGGED for one in angles)
                straight[scan.name] = {
                    "largest °": round(angles[0].angle_deg, 1) if angles else None,
                    "flagged": flagged,
                }
    figures = pd.DataFrame(rows).drop(columns=["levels", "curves"]).set_index("scan").astype(float)
    show(f"{len(figures)} imposed curves", pd.concat([figures.groupby("scan").mean(), figures.agg(["mean", "max"])]))
    show("Straightened scans", pd.DataFrame(straight).T)
