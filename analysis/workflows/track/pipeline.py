"""From a clip, with or without boxes, to trajectories, segment motion and findings."""

import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Track, Trajectory
from analysis.imaging.cine import Cine
from analysis.imaging.frames import Frames
from analysis.marking.checks.bones import check_given_by_centres
from analysis.marking.checks.marks import checked_marks
from analysis.marking.checks.tracks import column_of, lies_sideways, trajectory_from_table
from analysis.measures.motion.segments import OTHER_SIDE
from analysis.networks.shipped import weights_path, weights_version
from analysis.progress import Progress, unreported
from analysis.tracking.clip import track_clip
from analysis.tracking.interface import BUILT_IN, find_tracker
from analysis.tracking.marks import starting_boxes
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.results import OVERVIEW_FILE
from analysis.workflows.track.checks import check_request
from analysis.workflows.track.measuring import measure_clip
from analysis.workflows.track.overlay import overview_png
from analysis.workflows.track.result import MotionResult, TrackedClip


def analyse_cine(
    cine: Cine,
    boxes: Sequence[Box] = (),
    options: TrackOptions | None = None,
    *,
    truth: Sequence[Box] = (),
    with_overview: bool = True,
    progress: Progress = unreported,
) -> MotionResult:
    """Track the vertebrae through a clip, and measure and judge each segment.

    With no boxes, the vertebrae, the view and the facing are found in the picture.
    With `truth`, the result includes the track's errors.
    """
    options = options or TrackOptions()
    check_request((len(cine.frames), *cine.frames.shape_yx), boxes, options, truth)
    if options.tracker == IMPORTED:
        tracked = _imported(cine, boxes, options)
        frames_per_s = None
    else:
        tracked, frames_per_s = _tracked(cine, boxes, options, progress)
    model_version = tracker_version(options.tracker)
    if not boxes:
        options = _with_what_was_seen(options, tracked)
        model_version += f", finder {weights_version('finder')}"
    result = measure_clip(tracked, options, truth=truth, model_version=model_version, frames_per_s=frames_per_s)
    return replace(result, files={OVERVIEW_FILE: overview_png(cine.frames, result)}) if with_overview else result


def tracker_version(tracker: str) -> str:
    """Name the program, the tracker and its weights, as a run records them."""
    weights = weights_version(tracker) if weights_path(tracker).exists() else "none"
    return f"{version('spinetrace')} {tracker} {weights}"


def _imported(cine: Cine, rows: Sequence[Box], options: TrackOptions) -> TrackedClip:
    trajectory, dropped = trajectory_from_table(rows, len(cine.frames), upside_down=options.upside_down)
    column = column_of(trajectory, upside_down=options.upside_down)
    check_given_by_centres(cine.frames, column)
    notes = [f"Rows of the trajectory that no spine could follow count as lost: {dropped}."] if dropped else []
    return _with_facts_of(cine, Track(trajectory), column, notes)


def _tracked(cine: Cine, boxes: Sequence[Box], options: TrackOptions, progress: Progress) -> tuple[TrackedClip, float]:
    """Track the clip, and give the frames a second that it took too."""
    # These load torch, which measuring another program's trajectory does not need.
    from analysis.networks.devices import choose_device
    from analysis.workflows.track.finding import check_and_track, find_and_track

    tracker = find_tracker(options.tracker).load()
    device = choose_device(options.device)
    tracking_s = []

    def follow(frames: Frames, starts: Sequence[Box]) -> Trajectory:
        return tracker(frames, starts, device, progress)

    def track_from(marks: Sequence[Box]) -> Track:
        start_s = time.perf_counter()
        track = track_clip(follow, cine, marks, takes_every_box=options.tracker not in BUILT_IN)
        tracking_s.append(time.perf_counter() - start_s)
        return track

    if boxes:
        marks = checked_marks(boxes, upside_down=options.upside_down)
        check_given_by_centres(cine.frames, starting_boxes(marks))
        marked = check_and_track(cine, marks, track_from, device)
    else:
        marked = find_and_track(cine, track_from, device)
    were_turned = any(box.is_upright for box in set(boxes) - set(marked.marks))
    notes = ["Upright boxes did not follow the spine's line, and were turned square to it."] if were_turned else []
    tracked = _with_facts_of(cine, marked.track, marked.marks, notes)
    return replace(tracked, aspect=marked.aspect, dispute=marked.dispute), len(cine.frames) / tracking_s[-1]


def _with_what_was_seen(options: TrackOptions, tracked: TrackedClip) -> TrackOptions:
    """Fill in the view and the facing that the user did not state, and take the way up from the marks."""
    aspect = tracked.aspect
    assert aspect is not None
    anterior = OTHER_SIDE[aspect.anterior] if aspect.upside_down else aspect.anterior
    if lies_sideways(tracked.track.trajectory):
        anterior = None
    return replace(
        options, view=options.view or aspect.view, anterior=options.anterior or anterior, upside_down=aspect.upside_down
    )


def _with_facts_of(cine: Cine, track: Track, marks: Sequence[Box], notes: Sequence[str]) -> TrackedClip:
    return TrackedClip(
        track=track,
        marks=tuple(marks),
        times_s=np.full(len(cine.frames), np.nan) if cine.times_s is None else cine.times_s,
        calibration=cine.calibration,
        repeats=cine.repeats,
        notes=(*cine.notes, *notes),
        view=cine.view,
    )
