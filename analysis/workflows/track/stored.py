"""Keeping a clip's result in the store, and reading it back."""

import io
import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Track, Trajectory
from analysis.imaging.image import Calibration
from analysis.marking.found import Aspect
from analysis.measures.motion.rows import SegmentCurves
from analysis.workflows.records.stored_run import StoredRun, stored_run
from analysis.workflows.records.studies import get_run
from analysis.workflows.track.format_0001 import read_early_run
from analysis.workflows.track.result import CURVE_NAMES, MotionResult, TrackedClip
from db.store import Store

TRACK_FILE = "track.npz"


def for_the_store(result: MotionResult) -> MotionResult:
    """Add the file from which the result can be made again."""
    tracked = result.tracked
    file = io.BytesIO()
    about = {
        "shapes": [vars(box) for box in result.trajectory.shapes],
        "marks": [vars(box) for box in tracked.marks],
        "segments": [curves.segment for curves in result.curves],
        "doubt": tracked.track.doubt,
        "calibration": tracked.calibration and asdict(tracked.calibration),
        "repeats": tracked.repeats,
        "notes": tracked.notes,
        "view": tracked.view,
        "aspect": tracked.aspect and asdict(tracked.aspect),
        "dispute": tracked.dispute,
    }
    errors = result.trajectory.link_errors
    known: dict[str, Any] = {} if errors is None else {"link_errors": errors.astype(np.float32)}
    np.savez(
        file,
        **known,
        about=json.dumps(about),
        poses=result.trajectory.poses,
        confidence=result.trajectory.confidence,
        times_s=tracked.times_s,
        curves=np.array([[getattr(curves, name) for name in CURVE_NAMES] for curves in result.curves]),
    )
    return replace(result, files={**result.files, TRACK_FILE: file.getvalue()})


def load_motion(stored: StoredRun) -> MotionResult:
    """Give a finished run's result again."""
    tracked, curves = _unpacked(stored.files[TRACK_FILE]) if TRACK_FILE in stored.files else read_early_run(stored)
    return MotionResult(**stored.common_fields(), tracked=tracked, options=stored.options, curves=curves)


def tracked_boxes(store: Store, run_id: int, frame: int) -> list[Box]:
    """Give where a run has the vertebrae in one frame, if it is finished."""
    if get_run(store, run_id).status != "done":
        return []
    boxes = load_motion(stored_run(store, run_id)).trajectory.boxes_on(frame)
    return [replace(box, is_outline=False) for box in boxes if np.isfinite(box.angle_deg)]


def _unpacked(content: bytes) -> tuple[TrackedClip, list[SegmentCurves]]:
    arrays = np.load(io.BytesIO(content))
    about = json.loads(str(arrays["about"]))
    shapes = tuple(map(Box.from_stored, about["shapes"]))
    trajectory = Trajectory(shapes, arrays["poses"], arrays["confidence"], arrays.get("link_errors"))
    tracked = TrackedClip(
        track=Track(trajectory, about["doubt"]),
        marks=tuple(map(Box.from_stored, about["marks"])),
        times_s=arrays["times_s"],
        calibration=about["calibration"] and Calibration(**about["calibration"]),
        repeats=tuple(about["repeats"]),
        notes=tuple(about["notes"]),
        view=about["view"],
        aspect=about["aspect"] and Aspect(**about["aspect"]),
        dispute=about["dispute"],
    )
    curves = [SegmentCurves(name, *values) for name, values in zip(about["segments"], arrays["curves"], strict=True)]
    return tracked, curves
