"""What the browser needs to show a measured CT with no further help from the server."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from skimage.measure import marching_cubes

from analysis.imaging.display import jpeg_url
from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.outlines.patches import OFFSETS
from analysis.scoliosis.overview import SIDES, body_label
from analysis.scoliosis.spine import Spine
from analysis.scoliosis.views import PX_PER_MM, View, angle_label, line_at, outlines_px

# The pictures hold this range, within which the viewer sets its window.
RANGE_HU = (-500, 1300)
AXIAL_STEP_MM = 3.0
AXIAL_PIXEL_MM = 0.8
AXIAL_SIDE_PX = 170
# The axial picture takes in the arch, so its middle lies behind the body.
AXIAL_BEHIND_MM = 15


def viewer_json(volume: Volume, labels: Volume, spine: Spine, views: Sequence[View]) -> bytes:
    """Write the sheets, the axial slices and the bodies' surfaces as JSON."""
    bodies = [
        {"level": one.level, "label": body_label(one), "whole": one.whole, "centre": [one.x_mm, one.y_mm, one.z_mm]}
        for one in spine.vertebrae
    ]
    content = {
        "rangeHu": RANGE_HU,
        "bodies": bodies,
        "views": [_sheet(view) for view in views],
        "axial": _axial_slices(volume, labels, spine),
        "readerAngles": [f"{one.plane} angle, {one.upper_level} to {one.lower_level}" for one in spine.reader_angles],
        # The viewer cuts the file off here.
        "surfaces": _surfaces(spine),
    }
    return json.dumps(content, default=lambda array: np.round(array.astype(float), 1).tolist()).encode()


def _picture(hu: np.ndarray, corner_mm: np.ndarray, pixel_mm: float) -> dict[str, Any]:
    grey = np.interp(hu, RANGE_HU, (0, 255)).astype(np.uint8)
    return {
        "picture": jpeg_url(grey, quality=92),
        "box": np.append(corner_mm - pixel_mm / 2, np.array(hu.shape[::-1]) * pixel_mm),
    }


def _sheet(view: View) -> dict[str, Any]:
    angles = [
        {"label": angle_label(angle), "levels": f"{angle.upper_level} to {angle.lower_level}", "lines": lines}
        for angle, lines in view.angles
    ]
    drawn = {
        "plane": view.plane,
        "sides": SIDES[view.plane],
        "outlines": view.outlines_mm,
        "curve": view.curve_mm,
        "tangents": view.tangents_mm,
        "angles": angles,
    }
    return _picture(view.hu, view.corner_mm, 1 / PX_PER_MM) | drawn


def _axial_slices(volume: Volume, labels: Volume, spine: Spine) -> list[dict[str, Any]]:
    centres = spine.bodies.centres_mm
    slices = []
    heights = np.arange(centres[:, 2].max() + 45, centres[:, 2].min() - 45, -AXIAL_STEP_MM)
    offsets = np.stack(np.meshgrid(*[np.arange(AXIAL_SIDE_PX) * AXIAL_PIXEL_MM] * 2, 0), axis=-1)[:, :, 0]
    for z, middle in zip(heights, line_at(centres, heights), strict=True):
        corner = middle + [0, AXIAL_BEHIND_MM] - AXIAL_SIDE_PX * AXIAL_PIXEL_MM / 2
        points = offsets + np.append(corner, z)
        outlines = [corner + one * AXIAL_PIXEL_MM for one in outlines_px(sample(labels, points, outside=0) > 0.5)]
        slices.append(
            _picture(sample(volume, points), corner, AXIAL_PIXEL_MM) | {"z": z, "middle": middle, "outlines": outlines}
        )
    return slices


def _surfaces(spine: Spine) -> list[dict[str, Any]]:
    surfaces = []
    patches = spine.bodies.patches
    for level, inside, centre, steps in zip(
        spine.levels, spine.bodies.inside, patches.centres_mm, patches.steps_mm, strict=True
    ):
        corners, faces, *_ = marching_cubes(np.pad(inside, 1), 0.5)
        surfaces.append(
            {
                "level": level,
                "corners": centre + (corners[:, ::-1] - 1 + OFFSETS[0, 0, 0]) @ steps,
                "faces": faces.tolist(),
            }
        )
    return surfaces
