"""Corrections of a clip's marks that leave its track as it is, and so need neither its pixels nor a job."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.geometry.boxes import Box
from analysis.geometry.levels import head_to_foot
from analysis.geometry.trajectory import Trajectory
from analysis.marking.checks.marks import checked_marks
from analysis.tracking.detail import body_size_px
from analysis.tracking.interface import BUILT_IN
from analysis.tracking.marks import held_level_under, with_outlines
from analysis.workflows.kinds import Request
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.track.measuring import measure_clip
from analysis.workflows.track.pipeline import tracker_version
from analysis.workflows.track.result import MotionResult, TrackedClip
from analysis.workflows.track.stored import for_the_store, load_motion

# A track holds only for these options. The others say how to judge it.
TRACKING_OPTIONS = ("tracker", "upside_down")


def measure_same_track(stored: StoredRun, request: Request) -> MotionResult | None:
    """Measure a finished run's track with the request's marks and options. Give None where tracking is needed."""
    options = request.options
    # A plug-in is given every box, so any of them may change its track.
    if not request.marks or options.tracker not in BUILT_IN:
        return None
    if any(getattr(options, name) != getattr(stored.options, name) for name in TRACKING_OPTIONS):
        return None
    earlier = load_motion(stored)
    if not earlier.model_version.startswith(tracker_version(options.tracker)):
        return None
    tracked = with_new_marks(earlier.tracked, checked_marks(request.marks, upside_down=options.upside_down))
    if tracked is None:
        return None
    return for_the_store(measure_clip(tracked, options, truth=stored.truth, model_version=earlier.model_version))


def with_new_marks(tracked: TrackedClip, marks: Sequence[Box]) -> TrackedClip | None:
    """Give the same movement with the outlines and names of `marks`, if each lies on a bone that was followed.

    A level with no mark is dropped. A box on a lost or a new bone gives None, and so does a box taken from a level
    that stays, since the track may rest on it.
    """
    trajectory = tracked.track.trajectory
    body_px = body_size_px(trajectory.shapes)
    pairs = {(held_level_under(trajectory, box, body_px), box.level) for box in marks}
    names = {old: new for old, new in pairs if old}
    if not len(pairs) == len(names) == len(set(names.values())):
        return None
    places = {(box.frame, box.level) for box in marks}
    if any((box.frame, names[box.level]) not in places for box in tracked.marks if box.level in names):
        return None
    is_renamed = any(old != new for old, new in names.items())
    # New names, and names in dispute, are held against the picture's landmarks, unless it showed none.
    if tracked.dispute or (is_renamed and any(box.level_certain for box in tracked.marks)):
        return None
    renamed = _renamed(trajectory, names)
    if renamed.levels != head_to_foot(renamed.levels):
        return None
    return replace(tracked, track=replace(tracked.track, trajectory=with_outlines(renamed, marks)), marks=tuple(marks))


def _renamed(trajectory: Trajectory, names: dict[str, str]) -> Trajectory:
    """Keep the levels that have a new name, under it."""
    kept = [place for place, level in enumerate(trajectory.levels) if level in names]
    shapes = tuple(replace(box, level=names[box.level]) for box in trajectory.shapes if box.level in names)
    return replace(trajectory.of_levels(kept), shapes=shapes)
