"""A body's own axes, endplates, heights and marrow, read from the scan round its outline."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from analysis.imaging.resampling import interpolate, sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.body_network import PATCH_ZYX, VOXELS_PER_PITCH
from analysis.scoliosis.line import body_axes

# The columns in which an endplate is sought, as shares of the body's half-width and half-depth.
FOOTPRINT = np.array([(x, y) for x in np.linspace(-0.8, 0.8, 13) for y in np.linspace(-0.8, 0.8, 11) if np.hypot(x, y) < 0.83])
# Lengths are in pitches.
HEIGHTS = np.arange(-0.75, 0.751, 0.015)
EDGE_BLUR, EDGE_REACH = 0.025, 0.06
SYMMETRY_RADII = np.linspace(0.4, 1.5, 12)
SYMMETRY_DEG = np.arange(0, 360, 2)
MAX_AXIAL_TURN_DEG = 44
METAL_HU = 1800
# An endplate's columns are far from independent: about this many are.
INDEPENDENT_COLUMNS = 10
MIN_TILT_SD_DEG = 0.7


@dataclass(frozen=True)
class Endplate:
    """A plane. Its normal points to the head; `sd_deg` is the standard error of its sideways tilt."""

    centre_mm: np.ndarray
    normal: np.ndarray
    sd_deg: float


@dataclass(frozen=True)
class Shape:
    left: np.ndarray
    half_width_mm: float
    top: Endplate
    bottom: Endplate
    # Front, middle and back.
    heights_mm: np.ndarray
    trabecular_hu: float | None


def measure_shape(volume: Volume, patch_centre_mm: np.ndarray, steps_mm: np.ndarray, inside: np.ndarray, centre_mm: np.ndarray) -> Shape:
    pitch = float(np.linalg.norm(steps_mm[0])) * VOXELS_PER_PITCH

    def outline_at(points_mm: np.ndarray) -> np.ndarray:
        voxels = (points_mm - patch_centre_mm) @ np.linalg.inv(steps_mm) + (np.array(PATCH_ZYX[::-1]) - 1) / 2
        return interpolate(torch.from_numpy(inside)[None], torch.from_numpy(voxels).float())[0].numpy()

    up, heights = steps_mm[2], HEIGHTS * pitch
    for _ in range(2):
        axes = _symmetric_axes(volume, centre_mm, up, pitch)
        rays = outline_at(centre_mm + 1.4 * heights[:, None, None] * axes[:2])
        half_mm = (rays.sum(axis=0) * 1.4 * (heights[1] - heights[0]) / 2).clip(min=0.2 * pitch)
        across = FOOTPRINT * half_mm
        points = centre_mm + (across @ axes[:2])[:, None] + heights[:, None] * axes[2]
        outline, hu = outline_at(points), sample(volume, points, outside=None)
        surfaces = [_surface(outline[:, ::side], hu[:, ::side], pitch) * side for side in (1, -1)]
        top, bottom = (_endplate(centre_mm, axes, across, *surface) for surface in surfaces)
        up = top.normal + bottom.normal
    thickness = surfaces[0][0] - surfaces[1][0]
    midline = np.abs(FOOTPRINT[:, 0]) < 0.3
    profile = _robust_fit(np.vander(FOOTPRINT[midline, 1], 3), thickness[midline])[0]
    core = (np.hypot(*(FOOTPRINT + np.array([0, 0.1])).T) < 0.55)[:, None] & (np.abs(heights) < 0.22 * np.median(thickness))
    marrow = float(hu[core].mean()) if core.any() and hu[outline > 0.5].max(initial=0) < METAL_HU else None
    return Shape(axes[0], float(half_mm[0]), top, bottom, np.polyval(profile, [-0.8, 0, 0.8]), marrow)


def _symmetric_axes(volume: Volume, centre_mm: np.ndarray, up: np.ndarray, pitch_mm: float) -> np.ndarray:
    """Left, back and up, turned about `up` until the vertebra and its arch are their own mirror image."""
    left, back, up = body_axes(up)
    angles = np.radians(SYMMETRY_DEG)[:, None]
    ring = (np.cos(angles) * back + np.sin(angles) * left) * SYMMETRY_RADII[:, None, None]
    points = centre_mm + pitch_mm * (ring + np.array([-0.1, 0.1, 0.3])[:, None, None, None] * up)
    bone = sample(volume, points, outside=None).clip(100, 600)
    spectrum = np.fft.rfft(bone - bone.mean(axis=-1, keepdims=True))
    # A ring convolved with itself peaks at twice the angle of its mirror line.
    match = np.fft.irfft((spectrum**2).sum(axis=(0, 1)), 4 * len(angles))
    turns = (np.arange(len(match)) / len(match) * 180 + 90) % 180 - 90
    turn = np.radians(turns[np.where(np.abs(turns) <= MAX_AXIAL_TURN_DEG, match, -np.inf).argmax()])
    return np.stack([np.cos(turn) * left - np.sin(turn) * back, np.cos(turn) * back + np.sin(turn) * left, up])


def _surface(outline: np.ndarray, hu: np.ndarray, pitch_mm: float) -> np.ndarray:
    """Each column's height in mm, (2, columns): where bone gives way to disc, and where the outline ends."""
    step = HEIGHTS[1] - HEIGHTS[0]
    highest = (np.maximum.accumulate(outline[:, ::-1], axis=1).sum(axis=1) - 0.5) * step + HEIGHTS[0]
    fall = -ndimage.gaussian_filter1d(hu.clip(0, 1000), EDGE_BLUR / step, axis=1, order=1)
    nearness = np.exp(-(((HEIGHTS - highest[:, None]) / EDGE_REACH) ** 2) / 2)
    weights = (fall.clip(min=0) + 0.5) ** 3 * nearness + 1e-12
    return np.stack([weights @ HEIGHTS / weights.sum(axis=1), highest]) * pitch_mm


def _endplate(centre_mm: np.ndarray, axes: np.ndarray, across_mm: np.ndarray, edge_mm: np.ndarray, outline_mm: np.ndarray) -> Endplate:
    # The squares take up the endplate's dish, which would otherwise count as scatter.
    design = np.column_stack([across_mm, np.ones(len(across_mm)), FOOTPRINT**2 - (FOOTPRINT**2).mean(axis=0)])
    (plane, scatter_mm), (outline_plane, _) = _robust_fit(design, edge_mm), _robust_fit(design, outline_mm)
    normal = np.array([-plane[0], -plane[1], 1]) @ axes
    slope_sd = np.hypot(scatter_mm / across_mm[:, 0].std() / np.sqrt(INDEPENDENT_COLUMNS), (plane[0] - outline_plane[0]) / 2)
    sd_deg = float(np.hypot(np.degrees(slope_sd), MIN_TILT_SD_DEG))
    return Endplate(centre_mm + plane[2] * axes[2], normal / np.linalg.norm(normal), sd_deg)


def _robust_fit(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """Least squares with Cauchy weights: the coefficients, and the residuals' typical size."""
    weights = np.ones(len(values))
    for _ in range(5):
        coefficients = np.linalg.lstsq(design * weights[:, None], values * weights)[0]
        residuals = values - design @ coefficients
        scatter = 1.5 * float(np.median(np.abs(residuals))) + 0.05
        weights = (1 + (residuals / (2.4 * scatter)) ** 2) ** -0.5
    return coefficients, scatter
