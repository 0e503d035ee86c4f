"""From a track to segment motion and findings. Nothing here tracks, so it is quick to do again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory
from analysis.marking.checks.tracks import column_of, impossible_poses
from analysis.measures.findings import Finding
from analysis.measures.motion.criteria import criteria_of
from analysis.measures.motion.disc import measure_disc
from analysis.measures.motion.instability import Judging, judge_segments
from analysis.measures.motion.measures import measure_in_full
from analysis.measures.motion.phase import over_phase, phase_pct
from analysis.measures.motion.rows import PhaseCurves, SegmentCurves
from analysis.measures.motion.segments import Segment, Side, measure_segments
from analysis.statistics.tracking_errors import level_errors
from analysis.statistics.tracking_scores import score_track
from analysis.tracking.interface import BUILT_IN, DEFAULT_TRACKER
from analysis.workflows.options import TrackOptions
from analysis.workflows.tables import ERRORS, MEASURES, PHASES, SCORES, SEGMENTS, ResultTable
from analysis.workflows.track.checks import plausible_calibration
from analysis.workflows.track.orientation import UNKNOWN_VIEW, orientation_of
from analysis.workflows.track.remarks import unmeasured_fusions, warnings_of, who_marked
from analysis.workflows.track.result import MotionResult, TrackedClip


def measure_clip(
    tracked: TrackedClip,
    options: TrackOptions,
    *,
    truth: Sequence[Box],
    model_version: str,
    frames_per_s: float | None = None,
) -> MotionResult:
    """Measure and judge a tracked clip, from those of its poses that are sure and that a spine can have."""
    trajectory = _measurable(tracked.track.trajectory, options.tracker)
    column = column_of(trajectory, upside_down=options.upside_down)
    calibration, scale_note = plausible_calibration(column, options, tracked.calibration)
    pixel_mm = calibration.pixel_mm if calibration else None
    orientation = orientation_of(tracked, options)
    view = orientation.view
    anterior = orientation.anterior

    segments = measure_segments(trajectory, anterior)
    judging = Judging(
        criteria_of(options.criteria),
        pixel_mm,
        view,
        fused=options.fused,
        doubt=tracked.track.doubt,
        uncertain_levels={box.level for box in tracked.marks if not box.level_certain},
    )
    findings = judge_segments(segments, judging)
    if not orientation.view_is_known:
        findings = [
            replace(one, finding=Finding.NOT_ASSESSABLE, reason=UNKNOWN_VIEW, near_limit=None) for one in findings
        ]
    # A repeated frame is no new sample, so what is fitted or averaged leaves it out.
    fresh = np.delete(np.arange(len(tracked.times_s)), list(tracked.repeats))
    once = trajectory.at(fresh)
    segments_once = measure_segments(once, anterior)
    rows: dict[ResultTable, Sequence[Any]] = {
        SEGMENTS: findings,
        MEASURES: measure_in_full(once, segments_once, pixel_mm, anterior, view),
        PHASES: _phases(segments_once) if anterior and segments else [],
    }
    if truth := [box for box in truth if box.level in trajectory.levels]:
        pair = _paired_with_truth(tracked.track.trajectory, truth, fresh)
        rows[ERRORS] = level_errors(*pair)
        rows[SCORES] = [replace(score_track(*pair), frames_per_s=frames_per_s)]

    warnings = warnings_of(tracked, options, orientation)
    notes = [who_marked(tracked.marks), *warnings, *tracked.notes, tracked.track.doubt, scale_note]
    for level, count in zip(trajectory.levels, (~trajectory.found).sum(axis=0), strict=True):
        if count:
            notes.append(f"{level} has no pose to measure in {count} of {len(tracked.times_s)} frames.")
    if calibration is None:
        notes.append("The pixel size is unknown, so translation is judged as a percentage alone.")
    notes.append(unmeasured_fusions(options.fused, findings))
    if not segments:
        notes.append("No two marked vertebrae are neighbours, so there is no segment to measure.")
    return MotionResult(
        rows=rows,
        notes=tuple(filter(None, notes)),
        model_version=model_version,
        calibration=calibration,
        view=view,
        directed=anterior is not None,
        tracked=tracked,
        options=options,
        curves=[_curves(trajectory, segment, pixel_mm or np.nan, anterior) for segment in segments],
    )


def _measurable(trajectory: Trajectory, tracker: str) -> Trajectory:
    if tracker in BUILT_IN:
        # Such a pose is a reader's box that the picture did not bear out.
        trajectory = trajectory.without(trajectory.confidence == 0)
    # The default tracker has seen a sudden step in the picture itself.
    return trajectory.without(impossible_poses(trajectory, spikes=tracker != DEFAULT_TRACKER))


def _paired_with_truth(
    trajectory: Trajectory, truth: Sequence[Box], fresh: np.ndarray
) -> tuple[Trajectory, Trajectory]:
    """Give the track and the true one, over the frames that count."""
    true_track = Trajectory.from_boxes(truth, len(trajectory.poses))
    counted = fresh if true_track.found[fresh].any() else np.arange(len(trajectory.poses))
    return trajectory.at(counted), true_track.at(counted)


def _curves(trajectory: Trajectory, segment: Segment, pixel_mm: float, anterior: Side | None) -> SegmentCurves:
    disc = measure_disc(trajectory, segment, anterior)
    return SegmentCurves(
        segment=segment.name,
        angle_deg=segment.angle_deg,
        translation_mm=segment.translation_px * pixel_mm,
        translation_pct=segment.translation_pct,
        disc_front_mm=disc.front_px * pixel_mm,
        disc_back_mm=disc.back_px * pixel_mm,
        slip_pct=disc.slip_pct,
    )


def _phases(segments: Sequence[Segment]) -> list[PhaseCurves]:
    phases = phase_pct(segments)
    return [
        PhaseCurves(one.name, over_phase(one.angle_deg, phases), over_phase(one.translation_pct, phases))
        for one in segments
    ]
