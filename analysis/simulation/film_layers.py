"""A real film taken apart into layers, so that real bone can be moved by known amounts."""

from collections.abc import Sequence

import cv2
import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.poses import image_to_local
from analysis.measures.motion.segments import View
from analysis.simulation.layers import SOFT_STEP_MM, Anatomy, Layer

STEP_MM = 0.5
# Films have no scale, so their bodies are taken to lie this far apart.
PITCH_MM = 35.0
# What is finer than this is bone. The rest moves as soft tissue.
BONE_DETAIL_MM = 6.0
# A film's greys have no unit. Its detail over the bodies is given this spread, in mm of water.
BONE_CONTRAST_MM = 3.5
# How far a vertebra's own detail reaches to either side, in its widths, and over how many mm two vertebrae's blend.
REACH_WIDTHS = 1.9
BLEND_MM = 1.5


def film_anatomy(picture: np.ndarray, boxes: Sequence[Box], view: View) -> Anatomy:
    """Give each marked vertebra the detail that lies nearer to it than to another. Bone must be bright.

    The layers add up to the film, and each moves as one, so the truth is exact whatever a layer holds.
    A film has no depth, so nothing twists. `boxes` are neighbours, from head to foot.
    """
    poses = np.array([box.pose for box in boxes])
    pixel_mm = PITCH_MM / np.median(np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1))
    poses_mm = poses * [pixel_mm, pixel_mm, 1]
    sizes_mm = np.array([box.size_px for box in boxes]) * pixel_mm
    zoom = pixel_mm / STEP_MM
    film = cv2.resize(picture.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    detail = film - cv2.GaussianBlur(film, (0, 0), BONE_DETAIL_MM / STEP_MM)

    points_mm = np.stack(np.meshgrid(*map(np.arange, film.shape[::-1])), axis=-1) * STEP_MM
    across, along = np.abs([image_to_local(pose, points_mm) for pose in poses_mm]).transpose(3, 0, 1, 2)
    widths, heights = sizes_mm.T[..., None, None]
    shares = np.exp((along.min(axis=0) - along) / BLEND_MM)
    shares /= shares.sum(axis=0)
    shares *= ((REACH_WIDTHS * widths - across) / 8).clip(0, 1) * ((0.8 * PITCH_MM - along) / 8).clip(0, 1)
    to_water_mm = BONE_CONTRAST_MM / detail[((across < widths / 2) & (along < 0.6 * heights)).any(axis=0)].std()
    shadows = (to_water_mm * shares * detail).astype(np.float32)

    shrink = STEP_MM / SOFT_STEP_MM
    rest = to_water_mm * film - shadows.sum(axis=0)
    rest = cv2.resize(rest, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return Anatomy(
        levels=tuple(box.level for box in boxes),
        poses_mm=poses_mm,
        sizes_mm=sizes_mm,
        bones=tuple(_flat(shadow, STEP_MM) for shadow in shadows),
        pelvis=_flat(np.zeros_like(rest), SOFT_STEP_MM),
        soft_tissue=_flat(rest, SOFT_STEP_MM),
        view=view,
    )


def _flat(shadow: np.ndarray, step_mm: float) -> Layer:
    """Make a layer with no depth, cut down to what it covers."""
    left, top, width, height = cv2.boundingRect((shadow != 0).astype(np.uint8))
    part = shadow[None, top : top + max(height, 1), left : left + max(width, 1)]
    return Layer(part.copy(), np.array([left, top]) * step_mm, step_mm, np.zeros(1))
