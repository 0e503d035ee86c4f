"""From a clip and its boxes to trajectories, segment motion and findings."""

import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from analysis.devices import choose_device
from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory, first_boxes
from analysis.imaging.cine import Cine
from analysis.progress import Progress, unreported
from analysis.tracking import siamese  # noqa: F401  Loading this module readies the default tracker.
from analysis.tracking.interface import Tracker, find_tracker
from analysis.weights import weights_path, weights_version
from analysis.workflows.checks import check_request
from analysis.workflows.motion_outputs import motion_outputs
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.outputs import Outputs


def analyse_cine(
    cine: Cine,
    boxes: Sequence[Box],
    options: TrackOptions | None = None,
    *,
    truth: Sequence[Box] = (),
    progress: Progress = unreported,
) -> Outputs:
    options, count, frames_per_s = options or TrackOptions(), len(cine.frames), None
    check_request((count, *cine.frames.shape_yx), boxes, options, truth)
    if options.tracker == IMPORTED:
        trajectory = Trajectory.from_boxes(boxes, count)
        trajectory.confidence[:] = np.nan
    else:
        tracker, start = find_tracker(options.tracker).load(), time.perf_counter()
        trajectory = _tracked_once(tracker, cine, boxes, options.device, progress)
        frames_per_s = count / (time.perf_counter() - start)
    weights = weights_version(options.tracker) if weights_path(options.tracker).exists() else "none"
    return motion_outputs(
        trajectory,
        np.full(count, np.nan) if cine.times_s is None else cine.times_s,
        cine.calibration,
        options,
        truth=truth,
        notes=cine.notes,
        repeats=cine.repeats,
        model_version=f"{version('spinetrace')} {options.tracker} {weights}",
        frames_per_s=frames_per_s,
    )


def _tracked_once(tracker: Tracker, cine: Cine, boxes: Sequence[Box], device: str, progress: Progress) -> Trajectory:
    """The tracker sees each X-ray pulse once. A repeat then takes its pulse's poses, and a damaged frame has none."""
    fresh = ~np.isin(np.arange(len(cine.frames)), cine.repeats + cine.damaged)
    pulses = np.where(np.isin(np.arange(len(fresh)), cine.damaged), -1, fresh.cumsum() - 1)
    if on_damaged := [box.frame for box in boxes if pulses[box.frame] < 0]:
        raise InputError(f"Frame {on_damaged[0]} is damaged, and cannot be marked. Mark another frame.")
    moved = [replace(box, frame=int(pulses[box.frame])) for box in boxes]
    tracked = tracker(cine.frames.only(np.flatnonzero(fresh).tolist()), moved, choose_device(device), progress)
    return replace(tracked.at(pulses), shapes=first_boxes(boxes))
