"""Simulated clips of each kind that a clinic brings, with exact truth. They are rendered once, and kept in build/."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pandas as pd

from analysis.geometry.boxes import Box
from analysis.geometry.levels import LUMBAR_TO_SACRUM
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.frames import Frames
from analysis.marking.training.pictures import CORNER_COLUMNS, MODEL_LABELS
from analysis.scoliosis.training.dataset import load_scans
from analysis.simulation.clip_sets import EFFECTS, random_scene, with_effect
from analysis.simulation.film_layers import film_anatomy
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.workflows.site.train import TUNING_SCANS, anatomies_of
from benchmarks.clip_scores import Clip
from benchmarks.shared_data import BUILD, DATA

# Each kind's source of bones, view and effects.
KINDS = {
    "plain": ("scan", "lateral", ()),
    **{effect: ("scan", "lateral", (effect,)) for effect in EFFECTS},
    "all at once": ("scan", "lateral", ("lag", "sharpening", "motion blur", "distortion", "metal", "moving table")),
    "side-bending": ("scan", "frontal", ("twist",)),
    "real lateral film": ("film", "lateral", ()),
    "real frontal film": ("film", "frontal", ()),
}
# The errors were calibrated on the first group's clips. The network has learned from none of the second's patients.
SCANS = {
    "calibration": ("totalseg-s0009", "hcc-009", "pancreas-0001", "r01-001", "colonog-0518", "hcc-002"),
    "test": (*TUNING_SCANS, "verse005"),
}
FRAME_COUNTS = (120, 45, 90)
BODY_PX = 60
MIN_FILM_PITCH_PX = 45


def clinic_clip(group, kind, number):
    """One kind's clip of that number. Clips of one number differ only in their effects and their bones."""
    path = BUILD / "clinic" / f"{group}-{kind}-{number}.npz"
    if not path.exists():
        made = _rendered(group, kind, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        sizes = [box.size_px for box in made.truth.shapes]
        pixel_mm = made.cine.calibration.pixel_mm
        np.savez(path, frames=list(made.cine.frames), poses=made.truth.poses, sizes=sizes, pixel_mm=pixel_mm)
    kept = np.load(path)
    poses = kept["poses"]
    levels = LUMBAR_TO_SACRUM[-poses.shape[1] :]
    boxes = [
        Box(0, level, *pose[:2], *size, pose[2])
        for level, pose, size in zip(levels, poses[0].tolist(), kept["sizes"].tolist(), strict=True)
    ]
    truth = Trajectory(tuple(boxes), poses, np.ones(poses.shape[:2]))
    return Clip(Frames(kept["frames"]), boxes, truth, truth.found, float(kept["pixel_mm"]))


def _rendered(group, kind, number):
    source, view, effects = KINDS[kind]
    if source == "scan":
        anatomy = _scan_anatomy(SCANS[group][number % len(SCANS[group])], view)
    else:
        anatomy = _film_anatomy(2 * number + list(SCANS).index(group), view)
    seed = 8000 + 1000 * list(SCANS).index(group) + number
    rng = np.random.default_rng(seed)
    frame_count = FRAME_COUNTS[number % len(FRAME_COUNTS)]
    movement, detector, clutter = random_scene(anatomy, seed, frame_count=frame_count, body_px=BODY_PX)
    # Low dose and metal are kinds of their own.
    scene = movement, replace(detector, photons=rng.uniform(1500, 8000)), replace(clutter, implants=())
    for effect in effects:
        scene = with_effect(scene, effect, anatomy.levels, rng)
    return simulate_clip(anatomy, *scene, seed=seed)


@cache
def _scans():
    return {scan.name: scan for scan in load_scans(DATA / "ct")}


@cache
def _scan_anatomy(name, view):
    return anatomies_of([_scans()[name]], view)[0]


def _film_anatomy(number, view):
    """The lowest bodies of a film that is large enough, with our model-labelled corners."""
    films = []
    for file, rows in pd.read_csv(MODEL_LABELS).groupby("file"):
        corners = rows[list(CORNER_COLUMNS)].to_numpy(float).reshape(-1, 4, 2)[-len(LUMBAR_TO_SACRUM) :]
        pitch_px = np.median(np.linalg.norm(np.diff(corners.mean(axis=1), axis=0), axis=1))
        if (
            len(corners) >= 5
            and pitch_px > MIN_FILM_PITCH_PX
            and (rows["view"].iloc[0] == "frontal") == (view == "frontal")
        ):
            films.append((file, corners))
    file, corners = films[number % len(films)]
    levels = LUMBAR_TO_SACRUM[-len(corners) :]
    boxes = [Box.around(0, level, one, on_bone=False) for level, one in zip(levels, corners, strict=True)]
    return film_anatomy(cv2.imread(str(DATA / "films" / file), cv2.IMREAD_GRAYSCALE), boxes, view)
