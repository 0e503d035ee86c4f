"""A real scan bent sideways by known angles."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import PchipInterpolator, make_smoothing_spline
from scipy.spatial import KDTree

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume, to_stored_hu

REACH_MM = 90
STEP_MM = 0.25
SMOOTHING_MM = 15


def bend_scan(volume: Volume, centres_mm: np.ndarray, tilts_deg: Mapping[int, float]) -> Volume:
    """Straighten the spine through `centres_mm` (head to foot), and then tilt each body in `tilts_deg`.

    A tilt is the lean of a body's top to the patient's left. Those bodies turn as a whole and are the most tilted, so
    the Cobb angle between two of them is the difference of their tilts. The slices are as thick as the scan's.
    """
    low, high = volume.bounds_mm()
    x, _, z = centres_mm[::-1].T
    heights = np.arange(low[2], high[2], STEP_MM)
    inner = heights.clip(z[0], z[-1])
    side = make_smoothing_spline(z, x, lam=SMOOTHING_MM**4 / np.diff(z).mean())
    line = np.column_stack([side(inner) + side(inner, 1) * (heights - inner), heights])
    own = np.arctan(side(inner, 1))

    half_pitches = np.abs(np.gradient(centres_mm[:, 2])) * 0.45
    knots = {
        centres_mm[body, 2] + way * half_pitches[body]: tilt for body, tilt in tilts_deg.items() for way in (-1, 1)
    }
    knots |= {min(knots) - 120: 0.0, max(knots) + 120: 0.0}
    levels = sorted(knots)
    tilt = np.radians(
        PchipInterpolator(levels, [knots[level] for level in levels])(heights.clip(levels[0], levels[-1]))
    )
    bent = np.cumsum(np.column_stack([np.sin(tilt), np.cos(tilt)]) * STEP_MM / np.cos(own)[:, None], axis=0)

    spacing = np.array([*[max(volume.spacing_mm.min(), 1.2)] * 2, volume.head_to_foot_spacing_mm])
    first = np.array([bent[:, 0].min() - REACH_MM, centres_mm[:, 1].min() - REACH_MM, bent[0, 1]])
    last = np.array([bent[:, 0].max() + REACH_MM, centres_mm[:, 1].max() + REACH_MM, bent[-1, 1]])
    xs, ys, zs = (np.arange(*axis) for axis in zip(first, last, spacing, strict=True))
    coronal = np.stack(np.meshgrid(xs, zs), axis=-1)
    nearest = KDTree(bent).query(coronal)[1]
    offsets = coronal - bent[nearest]
    turn = (own - tilt)[nearest]
    points = np.empty((len(zs), len(ys), len(xs), 3), np.float32)
    points[..., 0] = (line[nearest, 0] + offsets[..., 0] * np.cos(turn) + offsets[..., 1] * np.sin(turn))[:, None]
    points[..., 2] = (line[nearest, 1] - offsets[..., 0] * np.sin(turn) + offsets[..., 1] * np.cos(turn))[:, None]
    points[..., 1] = ys[:, None]
    affine = np.diag([*spacing, 1])
    affine[:3, 3] = first
    return Volume(to_stored_hu(sample(volume, points)), affine)


def lean_scan(volume: Volume, centres_mm: np.ndarray, leans_deg: Mapping[int, float]) -> Volume:
    """Do as `bend_scan` does in the sagittal plane. A lean is that of a body's top towards the back."""
    swap = np.eye(4)[[1, 0, 2, 3]]
    bent = bend_scan(Volume(volume.hu, swap @ volume.affine), centres_mm[:, [1, 0, 2]], leans_deg)
    return Volume(bent.hu, swap @ bent.affine)
