"""Finding the spine in a scan, with no click."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch.nn import functional

from analysis.errors import InputError
from analysis.geometry.patient_axes import transform_points
from analysis.imaging.resampling import interpolate, upright
from analysis.imaging.volume import AIR_HU, Volume
from analysis.scoliosis.detection.column_network import SIZE_MULTIPLE, SPACING_MM, ColumnMaps, ColumnNetwork
from analysis.scoliosis.detection.line import SpineLine

NO_SPINE = "No usable spine was found in this scan. It must show at least two whole vertebral bodies."
# A slice adds to the path where the line's probability is above this, and costs where it is below.
BREAK_EVEN = 0.2
SIDESTEP_COSTS = (0.0, 0.02, 0.08)
MIN_LENGTH_MM = 30.0
OVERSHOOT_MM = 15.0
# Only this far round the first, whole-scan path is looked at again, mirrored.
MARGIN_VOXELS = 18
# That first look only places the second, so it can take the scan smaller.
FIRST_LOOK_SCALE = 0.8
BONE_HU = 150
# The spine is sought this many voxels to either side of the skeleton's middle.
SEARCH_HALF_WIDTH = 45


@dataclass(frozen=True)
class Column:
    """The line, and what the network says at each place on it."""

    line: SpineLine
    on_line: np.ndarray
    at_centre: np.ndarray
    # A rough position in the usual column: 0 at C1, 24 at S1.
    level: np.ndarray


def find_column(volume: Volume, network: ColumnNetwork) -> Column | None:
    """Find the line of the vertebral bodies, and what the network says of each place on it. None if there is none."""
    coarse = upright(volume, SPACING_MM)
    bone = coarse.hu > BONE_HU
    if bone.sum() < 100:
        raise InputError(f"{NO_SPINE} It shows no bone: check that it is a CT, in Hounsfield units.")
    hu = torch.from_numpy(coarse.hu).to(next(network.parameters()).device)
    _, rows, columns = np.nonzero(bone)
    front, back = np.percentile(rows, [0.5, 99.5])
    middle = np.median(columns)
    x0, x1, y0, y1 = (
        max(0, round(edge))
        for edge in (middle - SEARCH_HALF_WIDTH, middle + SEARCH_HALF_WIDTH + 1, front - 8, back + 9)
    )
    searched = hu[:, y0:y1, x0:x1]
    smaller = functional.interpolate(searched[None, None], scale_factor=FIRST_LOOK_SCALE, mode="trilinear")[0, 0]
    rough = _best_path(next(_maps(network, smaller))[0].sigmoid().cpu().numpy())
    rough = (rough + 0.5) / FIRST_LOOK_SCALE - 0.5 + [x0, y0, 0]
    # Averaging with the mirror image steadies the maps, and makes left and right exactly alike.
    reach = np.maximum(np.abs(rough[:, :2] - rough[:, :2].mean(axis=0)).max(axis=0), 0) + MARGIN_VOXELS
    low = np.append(rough[:, :2].mean(axis=0) - reach, 0).round().clip(min=0).astype(int)
    high = (rough[:, :2].mean(axis=0) + reach).round().astype(int) + 1
    near = hu[:, low[1] : high[1], low[0] : high[0]]
    pairs = zip(_maps(network, near), _maps(network, near.flip(2)), strict=True)
    maps = ColumnMaps(*((plain + mirrored.flip(3)).cpu() / 2 for plain, mirrored in pairs))
    on_line = maps.line.sigmoid()
    path_mm = transform_points(coarse.affine, _best_path(on_line[0].numpy()) + low)
    if len(path_mm) * SPACING_MM < MIN_LENGTH_MM:
        return None
    line = SpineLine.through(path_mm, smoothing_mm=9, overshoot_mm=OVERSHOOT_MM)

    def read(values: torch.Tensor, points_mm: np.ndarray) -> np.ndarray:
        return interpolate(values, torch.from_numpy(coarse.to_voxels(points_mm) - low).float()).numpy()

    beside = np.array([-3.0, 0.0, 3.0])
    around = line.across(beside, beside[:, None])
    inside = volume.contains(line.points_mm)
    return Column(
        line,
        read(on_line, around)[0].max(axis=(1, 2)) * inside,
        read(maps.centre.sigmoid(), around)[0].max(axis=(1, 2)) * inside,
        read(maps.level, line.points_mm)[0],
    )


def _maps(network: ColumnNetwork, hu: torch.Tensor) -> Iterator[torch.Tensor]:
    """The network's maps in turn, each (channels, z, y, x) on the grid of `hu`."""
    margin = SIZE_MULTIPLE // 2
    padding = [side for count in hu.shape[::-1] for side in (margin, margin + -count % SIZE_MULTIPLE)]
    padded = functional.pad(hu, padding, value=AIR_HU)[None]
    z, y, x = (slice(margin, margin + count) for count in hu.shape)
    with torch.no_grad():
        maps = network(padded)
    return (functional.interpolate(part, padded.shape[1:])[0, :, z, y, x] for part in maps)


def _best_path(probability: np.ndarray) -> np.ndarray:
    """The best connected run of slices, as a fractional (x, y, z) voxel in each, head to foot."""
    totals = np.ascontiguousarray(probability - BREAK_EVEN)
    for below, level in pairwise(totals):
        reachable = [
            cv2.dilate(below, np.ones((2 * step + 1,) * 2, np.uint8)) - cost for step, cost in enumerate(SIDESTEP_COSTS)
        ]
        level += np.max(reachable, axis=0).clip(min=0)
    reach = len(SIDESTEP_COSTS) - 1
    steps = np.abs(np.arange(-reach, reach + 1))
    costs = np.array(SIDESTEP_COSTS)[np.maximum(steps, steps[:, None])]
    padded = np.pad(totals, ((0, 0), (reach, reach), (reach, reach)), constant_values=-1)
    weights = np.pad(probability**2, ((0, 0), (reach, reach), (reach, reach)))
    top, y, x = (int(index) for index in np.unravel_index(int(totals.argmax()), totals.shape))
    path = []
    for z in range(top, -1, -1):
        window = np.s_[y : y + len(steps), x : x + len(steps)]
        if z < top:
            options = padded[z][window] - costs
            if options.max() <= 0:
                break
            down, across = divmod(int(options.argmax()), len(steps))
            y, x = y + down - reach, x + across - reach
        weight = weights[z, y : y + len(steps), x : x + len(steps)] + 1e-6
        offsets = np.arange(-reach, reach + 1) / weight.sum()
        path.append([x + weight.sum(axis=0) @ offsets, y + weight.sum(axis=1) @ offsets, z])
    return np.array(path)
