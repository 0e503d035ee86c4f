"""The rims of a labelled scan's bodies, from which simulated X-rays take their corners."""

from functools import partial

import numpy as np

from analysis.scoliosis.models import Models
from analysis.scoliosis.outlines.bodies import outlined_at
from analysis.scoliosis.outlines.patches import OFFSETS, network_outlines
from analysis.scoliosis.outlines.shape import Endplate, measure_shape
from analysis.scoliosis.training.dataset import LabelledScan, sacral_endplate
from analysis.simulation.rims import Rims

# S1 and C2 have one endplate each. Their marks are rectangles, this high for each unit of that endplate's depth.
SACRUM_HEIGHT = 0.65
AXIS_HEIGHT = 0.9
# In pitches: how far a rim stands proud of its dished endplate, and the width of the strip that gives an extent.
RIM_RISE = 0.008
STRIP = 0.15


def measure_rims(scan: LabelledScan, models: Models) -> Rims:
    """Outline each body of a scan, and fit an ellipse to each of its endplates."""
    down = np.gradient(scan.points_mm, scan.level_numbers, axis=0)
    kept = (scan.centres["level"] != "S2").to_numpy()
    pitches_mm = np.linalg.norm(down, axis=1)[kept]
    up = scan.ups[kept]
    outline = partial(network_outlines, network=models.body)
    bodies = outlined_at(scan.volume, scan.points_mm[kept], up, pitches_mm, outline, rounds=2)
    levels = tuple(scan.centres["level"][kept])
    ellipses = []
    for index, pitch_mm in enumerate(pitches_mm):
        middle_mm = bodies.patches.centres_mm[index]
        steps_mm = bodies.patches.steps_mm[index]
        shape = measure_shape(
            scan.volume, levels[index], bodies.centres_mm[index], up[index], pitch_mm, models.endplates
        )
        inside_mm = middle_mm + OFFSETS[bodies.inside[index] > 0.5] @ steps_mm
        top = _ellipse(shape.top, shape.left, inside_mm, pitch_mm, outwards=1)
        ellipses.append([top, _ellipse(shape.bottom, shape.left, inside_mm, pitch_mm, outwards=-1)])
    parts = np.array(ellipses)
    whole = scan.centres["whole"].to_numpy(bool)[kept]
    if (ends_mm := sacral_endplate(scan)) is not None:
        parts[-1, 0] = [ends_mm.mean(axis=0), parts[-2, 1, 1], (ends_mm[1] - ends_mm[0]) / 2]
    if levels[-1] == "S1":
        parts[-1, 1] = _raised(parts[-1, 0], -SACRUM_HEIGHT)
    if levels[0] == "C2":
        parts[0, 0] = _raised(parts[0, 1], AXIS_HEIGHT)
    return Rims(levels, parts[:, :, 0], parts[:, :, 1], parts[:, :, 2], whole)


def _ellipse(plate: Endplate, left: np.ndarray, inside_mm: np.ndarray, pitch_mm: float, *, outwards: int) -> np.ndarray:
    """A rim's centre, and the steps from it to its left and its back."""
    back = np.cross(plate.normal, left)
    back /= np.linalg.norm(back)
    axes = np.stack([np.cross(back, plate.normal), back, outwards * plate.normal])
    local = (inside_mm - plate.centre_mm) @ axes.T
    local = local[local[:, 2] > np.quantile(local[:, 2], 0.4)]
    # Through the middle only, since the outline runs a little way into the pedicles.
    off_centre = np.abs(local[:, :2] - np.median(local[:, :2], axis=0))
    strips = off_centre < np.maximum(STRIP * pitch_mm, np.quantile(off_centre, 0.2, axis=0))
    low, high = np.transpose([np.quantile(local[strips[:, 1 - axis], axis], [0.002, 0.998]) for axis in (0, 1)])
    centre_mm = plate.centre_mm + (low + high) / 2 @ axes[:2] + RIM_RISE * pitch_mm * axes[2]
    return np.vstack([centre_mm, (high - low)[:, None] / 2 * axes[:2]])


def _raised(ellipse: np.ndarray, depths: float) -> np.ndarray:
    """The same rim, moved towards the head by that many times its depth."""
    centre_mm, left_mm, back_mm = ellipse
    up_mm = 2 * depths * np.cross(left_mm / np.linalg.norm(left_mm), back_mm)
    return np.array([centre_mm + up_mm, left_mm, back_mm])
