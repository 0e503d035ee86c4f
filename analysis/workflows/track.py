"""From a clip and its boxes to trajectories, segment motion and findings."""

from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from analysis.devices import choose_device
from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.cine import Cine
from analysis.progress import Progress, unreported
from analysis.tracking.interface import find_tracker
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
    options, count = options or TrackOptions(), len(cine.frames)
    check_request((count, *cine.frames.shape_yx), boxes, options, truth)
    if options.tracker == IMPORTED:
        trajectory = Trajectory.from_boxes(boxes, count)
        trajectory.confidence[:] = np.nan
    else:
        trajectory = find_tracker(options.tracker).load()(cine.frames, boxes, choose_device(options.device), progress)
    weights = weights_version(options.tracker) if weights_path(options.tracker).exists() else "none"
    model_version = f"{version('spinetrace')} {options.tracker} {weights}"
    times_s = np.full(count, np.nan) if cine.times_s is None else cine.times_s
    return motion_outputs(
        trajectory, times_s, cine.calibration, options, truth=truth, notes=cine.notes, model_version=model_version
    )
