"""From a trajectory to segment motion and findings. Nothing here tracks, so it is quick to do again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.cine import Calibration
from analysis.motion.criteria import criteria_of
from analysis.motion.disc import measure_disc
from analysis.motion.instability import SegmentFinding, judge_segments
from analysis.motion.measures import SegmentMeasures, measure_in_full
from analysis.motion.phase import over_phase, phase_pct
from analysis.motion.segments import Segment, measure_segments
from analysis.statistics.tracking_errors import LevelErrors, level_errors
from analysis.statistics.tracking_scores import score_track
from analysis.tracking.confidence import expected_errors
from analysis.tracking.interface import DEFAULT_TRACKER
from analysis.workflows.csv_tables import csv_bytes, frames_table, trajectory_table
from analysis.workflows.options import COMPARISON_NOTE, FOR_COMPARISON, TrackOptions
from analysis.workflows.outputs import Outputs, packed, table_of


def motion_outputs(
    trajectory: Trajectory,
    times_s: np.ndarray,
    own_calibration: Calibration | None,
    options: TrackOptions,
    *,
    truth: Sequence[Box],
    notes: Sequence[str],
    repeats: Sequence[int],
    model_version: str,
    frames_per_s: float | None = None,
) -> Outputs:
    """`own_calibration` is the clip's, and `times_s` is NaN where it has no timing."""
    calibration = options.calibration(own_calibration)
    pixel_mm = calibration.pixel_mm if calibration else None
    body_px = float(np.median([np.sqrt(box.size_px.prod()) for box in trajectory.shapes]))
    errors = expected_errors(trajectory.confidence, body_px) if options.tracker == DEFAULT_TRACKER else None
    segments = measure_segments(trajectory, options.anterior, errors)
    # A repeated frame is no new sample, so what is fitted or averaged leaves it out.
    fresh = np.delete(np.arange(len(times_s)), list(repeats))
    once = trajectory.at(fresh)
    segments_once = measure_segments(once, options.anterior, None if errors is None else errors[fresh])
    results = {
        "segments": table_of(SegmentFinding, judge_segments(segments, pixel_mm, criteria_of(options.criteria))),
        "measures": table_of(SegmentMeasures, measure_in_full(once, segments_once, pixel_mm, options.anterior)),
    }
    summaries = {"phases": _phases(segments_once)} if options.anterior and segments else {}
    if truth := [box for box in truth if box.level in trajectory.levels]:
        true_track = Trajectory.from_boxes(truth, len(times_s))
        counted = fresh if true_track.found[fresh].any() else np.arange(len(times_s))
        pair = trajectory.at(counted), true_track.at(counted)
        results["errors"] = table_of(LevelErrors, level_errors(*pair))
        scores = {
            name: packed(value) if isinstance(value, np.ndarray) else value
            for name, value in vars(score_track(*pair)).items()
        }
        summaries["scores"] = pd.DataFrame([scores | {"frames_per_s": frames_per_s}], dtype=object)
    discs, scale = [measure_disc(trajectory, segment, options.anterior) for segment in segments], pixel_mm or np.nan
    curves = {
        "angle_deg": [segment.angle_deg for segment in segments],
        "translation_mm": [segment.translation_px * scale for segment in segments],
        "translation_pct": [segment.translation_pct for segment in segments],
        "disc_front_mm": [disc.front_px * scale for disc in discs],
        "disc_back_mm": [disc.back_px * scale for disc in discs],
        "slip_pct": [disc.slip_pct for disc in discs],
    }
    motion = frames_table(
        {"segment": [segment.name for segment in segments]},
        times_s,
        {name: np.transpose(one) for name, one in curves.items()},
    )
    files = {"trajectory.csv": csv_bytes(trajectory_table(trajectory, times_s)), "motion.csv": csv_bytes(motion)}
    lost = zip(trajectory.levels, (~trajectory.found).sum(axis=0), strict=True)
    notes = [*notes, *(f"{level} has no pose in {count} of {len(times_s)} frames." for level, count in lost if count)]
    if options.tracker in FOR_COMPARISON:
        notes.append(COMPARISON_NOTE)
    if calibration is None:
        notes.append("The pixel size is unknown, so translation is judged as a percentage alone.")
    if not segments:
        notes.append("No two marked vertebrae are neighbours, so there is no segment to measure.")
    return Outputs(results, files, tuple(notes), model_version, calibration, summaries)


def _phases(segments: Sequence[Segment]) -> pd.DataFrame:
    phases = phase_pct(segments)
    rows = [
        (one.name, packed(over_phase(one.angle_deg, phases)), packed(over_phase(one.translation_pct, phases)))
        for one in segments
    ]
    return pd.DataFrame(rows, columns=["segment", "angle_deg", "translation_pct"])
