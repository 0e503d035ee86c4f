"""Sensitivity and specificity of the default criteria, on simulated patients that the tracker never trained on.

A normal segment turns and slides 30-80% of its limits. An abnormal one slides or turns 20% past a limit.
`not_assessable` counts as a miss in both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.geometry.boxes import Box
from analysis.geometry.levels import LUMBAR_TO_SACRUM
from analysis.geometry.trajectory import Trajectory
from analysis.measures.motion.criteria import CRITERIA, DEFAULT_CRITERIA, LUMBAR_SEGMENTS
from analysis.measures.motion.segments import measure_segments
from analysis.scoliosis.training.dataset import load_scans
from analysis.simulation.clip_sets import phantom_anatomy, random_scene
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.movement import move
from analysis.workflows.site.train import TUNING_SCANS, anatomies_of
from analysis.workflows.track.pipeline import analyse_cine
from benchmarks.report import mean_by_patient, show
from benchmarks.shared_data import DATA

PATIENTS = 40
LIMITS = CRITERIA[DEFAULT_CRITERIA]


def ranges(anatomy, movement, seed):
    """Each segment's true turn in degrees and slide in mm."""
    poses = move(anatomy, movement, np.random.default_rng(seed))
    shapes = tuple(
        Box(0, level, *pose[:2], *size, pose[2])
        for level, pose, size in zip(anatomy.levels, poses[0], anatomy.sizes_mm, strict=True)
    )
    segments = measure_segments(Trajectory(shapes, poses, np.ones(poses.shape[:2])))
    return np.array([(np.ptp(one.angle_deg), np.ptp(one.translation_px)) for one in segments])


def patient(anatomy, seed, abnormal, rng):
    movement, detector, clutter = random_scene(anatomy, seed, frame_count=90, body_px=60)
    uppers = anatomy.levels[:-1]
    limits = np.column_stack(
        [
            [LIMITS.rotation_deg[segment] for segment in LUMBAR_SEGMENTS],
            np.minimum(LIMITS.translation_mm, LIMITS.translation_pct / 100 * anatomy.sizes_mm[:-1, 0]),
        ]
    )
    shares = rng.uniform(0.3, 0.8, limits.shape)
    shares[abnormal, rng.integers(2, size=abnormal.sum())] = 1.2
    wanted = shares * limits
    asked = wanted.copy()
    # A turn slides the body a little too, so the slip is adjusted until the measured slide is the wanted one.
    for _ in range(6):
        movement = replace(
            movement,
            turn_deg=dict(zip(uppers, asked[:, 0], strict=True)),
            slip_mm=dict(zip(uppers, asked[:, 1], strict=True)),
        )
        true = ranges(anatomy, movement, seed)
        asked += wanted - true
    clip = simulate_clip(anatomy, movement, detector, clutter, seed=seed)
    rows = analyse_cine(clip.cine, clip.truth.boxes_on(0)).results["segments"]
    errors = rows[["rotation_range_deg", "translation_range_mm"]].to_numpy(float) - true
    covered = np.abs(errors) <= 2 * rows[["rotation_sd_deg", "translation_sd_mm"]].to_numpy(float)
    right = rows["finding"] == np.where(abnormal, "exceeds", "within")
    return rows.assign(
        patient=seed,
        abnormal=abnormal,
        true_share=(true / limits).max(axis=1),
        right=right,
        error_deg=abs(errors[:, 0]),
        error_mm=abs(errors[:, 1]),
        covered=covered.mean(axis=1),
    )


def main():
    scans = [scan for scan in load_scans(DATA / "ct") if scan.name in TUNING_SCANS]
    anatomies = [replace(one, levels=LUMBAR_TO_SACRUM) for one in (*anatomies_of(scans), phantom_anatomy(3000))]
    rng = np.random.default_rng(0)
    abnormal = rng.permutation(np.arange(5 * PATIENTS) % 2 == 0).reshape(PATIENTS, 5)
    rows = pd.concat(
        [patient(anatomies[n % len(anatomies)], 7000 + n, abnormal[n], rng) for n in range(PATIENTS)], ignore_index=True
    )
    show(
        "Misses",
        rows.loc[
            ~rows["right"],
            ["patient", "segment", "true_share", "finding", "tracked_pct", "error_deg", "error_mm", "near_limit"],
        ],
    )
    show("The true share of the limit", rows.groupby("abnormal")["true_share"].agg(["min", "max"]))
    figures = {
        "sensitivity %": mean_by_patient(rows[rows["abnormal"]], "right", 1, 100),
        "specificity %": mean_by_patient(rows[~rows["abnormal"]], "right", 1, 100),
        "error of a rotation range °": mean_by_patient(rows, "error_deg"),
        "error of a translation range mm": mean_by_patient(rows, "error_mm"),
        "within two standard errors %": mean_by_patient(rows, "covered", 1, 100),
        "said to be near the limit %": mean_by_patient(rows, "near_limit", 1, 100),
    }
    show("Findings", pd.Series(figures).to_frame(""))


if __name__ == "__main__":
    main()
