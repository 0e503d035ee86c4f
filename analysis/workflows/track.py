"""From a clip and its boxes to trajectories, segment motion and findings."""

from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from analysis.devices import choose_device
from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.cine import Calibration, Cine
from analysis.motion.instability import CRITERIA, SegmentFinding, judge_segments
from analysis.motion.segments import measure_segments
from analysis.progress import Progress, unreported
from analysis.statistics.tracking_errors import LevelErrors, level_errors
from analysis.tracking.interface import find_tracker
from analysis.weights import weights_path, weights_version
from analysis.workflows.checks import check_request
from analysis.workflows.csv_tables import csv_bytes, frames_table, trajectory_table
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.outputs import Outputs, table_of


def analyse_cine(
    cine: Cine,
    boxes: Sequence[Box],
    options: TrackOptions | None = None,
    *,
    truth: Sequence[Box] = (),
    progress: Progress = unreported,
) -> Outputs:
    options, count = options or TrackOptions(), len(cine.frames)
    check_request((count, *cine.frames.shape_yx), boxes, options, truth)
    calibration = Calibration(options.pixel_mm, "given by the user") if options.pixel_mm else cine.calibration
    if options.tracker == IMPORTED:
        trajectory = Trajectory.from_boxes(boxes, count)
        trajectory.confidence[:] = np.nan
    else:
        trajectory = find_tracker(options.tracker).load()(cine.frames, boxes, choose_device(options.device), progress)
    segments, pixel_mm = (measure_segments(trajectory, options.anterior), calibration.pixel_mm if calibration else None)
    results = {"segments": table_of(SegmentFinding, judge_segments(segments, pixel_mm, CRITERIA[options.criteria]))}
    if truth:
        results["errors"] = table_of(LevelErrors, level_errors(trajectory, Trajectory.from_boxes(truth, count)))
    times_s = np.full(count, np.nan) if cine.times_s is None else cine.times_s
    motion = {
        "angle_deg": np.transpose([segment.angle_deg for segment in segments]),
        "translation_mm": np.transpose([segment.translation_px for segment in segments]) * (pixel_mm or np.nan),
        "translation_pct": np.transpose([segment.translation_pct for segment in segments]),
    }
    files = {
        "trajectory.csv": csv_bytes(trajectory_table(trajectory, times_s)),
        "motion.csv": csv_bytes(frames_table({"segment": [segment.name for segment in segments]}, times_s, motion)),
    }
    notes = [*cine.notes, *_losses(trajectory)]
    if calibration is None:
        notes.append("The pixel size is unknown, so translation is judged as a percentage alone.")
    if not segments:
        notes.append("No two marked vertebrae are neighbours, so there is no segment to measure.")
    weights = weights_version(options.tracker) if weights_path(options.tracker).exists() else "none"
    return Outputs(results, files, tuple(notes), f"{version('spinetrace')} {options.tracker} {weights}", calibration)


def _losses(trajectory: Trajectory) -> list[str]:
    lost = (~trajectory.found).sum(axis=0)
    return [
        f"{level} has no pose in {frames} of {len(trajectory.poses)} frames."
        for level, frames in zip(trajectory.levels, lost, strict=True)
        if frames
    ]
