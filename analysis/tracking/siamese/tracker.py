"""The default tracker: the siamese search, the layered refinement, a verdict on each pose, and its errors."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import torch

from analysis.geometry.boxes import BOX_CORNERS, Box
from analysis.geometry.poses import local_to_image
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.frames import Frames
from analysis.networks.shipped import load_network
from analysis.progress import Progress, part_of
from analysis.tracking.confidence import confidence_of
from analysis.tracking.detail import DetailFilter, body_size_px
from analysis.tracking.lag import measure_lag
from analysis.tracking.marks import anchored
from analysis.tracking.siamese.finder import Finder
from analysis.tracking.siamese.network import PlainPixels, SiameseNetwork
from analysis.tracking.siamese.refinement import refine
from analysis.tracking.siamese.search import search, search_again
from analysis.tracking.siamese.smoothing import smooth_poses
from analysis.tracking.siamese.workers import workers
from analysis.tracking.vetting import borne_out

MIN_CONFIDENCE = 0.3
# How strongly a layer must show: where the search held its vertebra, and where it only guessed.
MIN_GAIN = 0.35
MIN_GAIN_OF_A_GUESS = 0.7
MAX_GUESSED_FRAMES = 3
MIN_CORNERS_IN_VIEW = 3


def track(
    frames: Frames,
    boxes: Sequence[Box],
    device: torch.device,
    progress: Progress,
    *,
    learned: bool = True,
) -> Trajectory:
    """Track the marked vertebrae through a clip. Without `learned` the search sees plain pixels, for the ablation."""
    marks = Trajectory.from_boxes(boxes, len(frames))
    with workers() as each:
        detail = DetailFilter(frames, body_size_px(boxes))
        network = load_network(SiameseNetwork(), "siamese", device) if learned else PlainPixels().to(device)
        finder = Finder(network, detail, marks.shapes)
        seen = search(finder, marks, part_of(progress, 0, 0.35))
        if lag := measure_lag(detail, seen.poses, seen.held):
            detail = DetailFilter(frames, detail.body_px, lag)
            finder = Finder(network, detail, marks.shapes)
            seen = search(finder, marks, part_of(progress, 0.35, 0.45))
        fit = refine(detail, seen, partial(search_again, finder, seen), each, part_of(progress, 0.45, 1))
    confidence = confidence_of(fit.variances, detail.body_px)
    candidates = cv2.dilate(seen.held.astype(np.uint8), np.ones((2 * MAX_GUESSED_FRAMES + 1, 1), np.uint8)) > 0
    shown = fit.gains > np.where(seen.held, MIN_GAIN, MIN_GAIN_OF_A_GUESS)
    held = borne_out(detail, fit.poses, candidates & shown & (confidence > MIN_CONFIDENCE), marks.found)
    poses, errors = smooth_poses(fit, held, detail.body_px)
    # Where the picture alone gives no pose, a box is shown as it is with no confidence, and ties nothing else.
    alone = (marks.found & ~held)[..., None]
    ties = np.where(alone & np.expand_dims(held.any(axis=0), 1), np.nan, marks.poses)
    poses = np.stack([anchored(poses[:, n], ties[:, n]) for n in range(held.shape[1])], 1)
    poses = np.where(alone, marks.poses, poses)
    corners = local_to_image(poses[:, :, None], np.stack([BOX_CORNERS * box.size_px for box in marks.shapes]))
    confidence = confidence * held
    held = held & (detail.in_view(corners).sum(axis=2) >= MIN_CORNERS_IN_VIEW) | marks.found
    return Trajectory(marks.shapes, np.where(held[..., None], poses, np.nan), confidence * held, errors)
