"""Scoring a trajectory on a clip whose truth is exact."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch

from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.box_table import read_boxes
from analysis.imaging.cine import Cine
from analysis.imaging.frames import Frames
from analysis.imaging.study import read_cine
from analysis.measures.motion.criteria import CRITERIA, DEFAULT_CRITERIA
from analysis.measures.motion.instability import Judging, judge_segments
from analysis.measures.motion.segments import measure_segments
from analysis.progress import unreported
from analysis.statistics.tracking_errors import pose_errors
from analysis.tracking.clip import track_clip
from analysis.tracking.interface import find_tracker
from benchmarks.shared_data import DATA

ROUTINE = ("routine", "routine-slip-mirrored")
HARD = ("low-dose-slip", "twist-and-gas", "fast", "leaves-view")
CLIPS = (*ROUTINE, *HARD, "faint")
GROSS_MM = 3
GROSS_DEG = 5
# A tracker with no angle still has the marked frame's.
MIN_KNOWN = 0.03


@dataclass(frozen=True)
class Clip:
    frames: Frames
    boxes: list[Box]
    truth: Trajectory
    visible: np.ndarray
    pixel_mm: float


def shared_clip(name):
    folder = DATA / "cine" / name
    frames = read_cine(folder / "cine.mp4").frames
    truth = Trajectory.from_boxes(read_boxes(folder / "truth.csv"), len(frames))
    corners = pd.read_csv(folder / "truth.csv").pivot(index="frame", columns="level", values="corners_in_view")
    return Clip(frames, read_boxes(folder / "boxes.csv"), truth, corners[list(truth.levels)].to_numpy() == 4, 0.45)


def simulated_clip(made):
    """A clip of our own simulator, marked on its first frame."""
    return Clip(made.cine.frames, made.truth.boxes_on(0), made.truth, made.truth.found, made.cine.calibration.pixel_mm)


def findings_of(trajectory, pixel_mm, view="lateral"):
    """Each segment's ranges and their standard errors, as the product gives them."""
    findings = judge_segments(measure_segments(trajectory), Judging(CRITERIA[DEFAULT_CRITERIA], pixel_mm, view))
    columns = ["rotation_range_deg", "translation_range_mm", "rotation_sd_deg", "translation_sd_mm"]
    return pd.DataFrame(map(vars, findings))[columns].astype(float).set_axis(["°", "mm", "SE °", "SE mm"], axis=1)


def whole_track(frames, boxes, tracker="siamese"):
    """Track as the product does, with its checks for cuts and zooms."""
    follow = partial(find_tracker(tracker).load(), device=torch.device("cpu"), progress=unreported)
    return track_clip(follow, Cine(frames), boxes).trajectory


def rms(values):
    known = np.asarray(values)[np.isfinite(values)]
    return float(np.sqrt(np.mean(known**2))) if len(known) > MIN_KNOWN * np.size(values) else np.nan


def errors_of(clip, tracked):
    return np.stack([pose_errors(tracked, clip.truth, level) for level in tracked.levels], axis=1)


def score(clip, tracked):
    """Errors are over every pose that was reported, in view or not. No offset is removed."""
    errors = errors_of(clip, tracked)
    distance_px = np.linalg.norm(errors[..., :2], axis=-1)
    pairs = list(zip(measure_segments(tracked), measure_segments(clip.truth), strict=True))
    gross = (distance_px * clip.pixel_mm > GROSS_MM) | (np.abs(errors[..., 2]) > GROSS_DEG)
    return {
        "vertebra_px": rms(distance_px),
        "vertebra_deg": rms(errors[..., 2]),
        "segment_deg": rms([ours.angle_deg - true.angle_deg for ours, true in pairs]),
        "segment_mm": rms([ours.translation_px - true.translation_px for ours, true in pairs]) * clip.pixel_mm,
        "reported_pct": 100 * tracked.found[clip.visible].mean(),
        "gross_pct": 100 * gross.sum() / tracked.found.sum(),
    }
