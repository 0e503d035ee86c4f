"""From places on the spine's line to outlined bodies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from analysis.geometry.levels import usual_pitch_mm
from analysis.imaging.resampling import interpolate, sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.detection.column import Column
from analysis.scoliosis.detection.line import body_axes
from analysis.scoliosis.outlines.body_network import VOXELS_PER_PITCH
from analysis.scoliosis.outlines.patches import OFFSETS, Patches

ROUNDS = 3
# In pitches: a patch that is this near to its outline's centre would give the same outline again.
SETTLED = 0.025
# In pitches: the least distance between two bodies, and the least volume of one, cubed.
MIN_GAP = 0.45
MIN_VOLUME = 0.1
# The dens or a disc can pass for one more body at an end, but its outline is this much vaguer than the rest.
MAX_END_DOUBT = 1.65
# Where an arch lies, to the left, back and top of its body. A tenth or more of that is bone in real scans.
ARCH_PITCHES = np.mgrid[-0.8:0.8:13j, 0.9:2:12j, -0.5:0.5:9j].reshape(3, -1).T  # type: ignore[misc]
ARCH_HU = 150
MIN_ARCH_SHARE = 0.015
# A body is cut when more than this share of it lies against the scan's edge.
MAX_SHARE_AT_EDGE = 0.025


@dataclass(frozen=True)
class Bodies:
    """Head to foot. `inside` is shaped as the patches, from 0 to 1. `whole` is false where the scan cuts a body."""

    patches: Patches
    inside: np.ndarray
    centres_mm: np.ndarray
    whole: np.ndarray

    def __len__(self) -> int:
        return len(self.whole)

    def only(self, chosen: np.ndarray) -> "Bodies":
        """Pick some of the bodies, by their indices or by a mask."""
        patches = Patches(*(part[chosen] for part in vars(self.patches).values()))
        return Bodies(patches, self.inside[chosen], self.centres_mm[chosen], self.whole[chosen])

    def with_body(self, at: int, body: "Bodies") -> "Bodies":
        """Put one more body before the one at that index."""
        parts = zip(vars(self.patches).values(), vars(body.patches).values(), strict=True)
        patches = Patches(*(np.insert(old, at, new, axis=0) for old, new in parts))
        rest = (
            np.insert(getattr(self, part), at, getattr(body, part), axis=0)
            for part in ("inside", "centres_mm", "whole")
        )
        return Bodies(patches, *rest)

    @property
    def gap_ratios(self) -> np.ndarray:
        """Each distance from a body to the next, as a multiple of those near it."""
        gaps = np.linalg.norm(np.diff(self.centres_mm, axis=0), axis=1)
        return gaps / np.array([np.median(gaps[max(0, at - 2) : at + 3]) for at in range(len(gaps))])

    def inside_at(self, index: int, points_mm: np.ndarray) -> np.ndarray:
        """Read one body's outline at LPS points (..., 3)."""
        offsets = (points_mm - self.patches.centres_mm[index]) @ np.linalg.inv(self.patches.steps_mm[index])
        voxels = torch.from_numpy(offsets - OFFSETS[0, 0, 0]).float()
        return interpolate(torch.from_numpy(self.inside[index])[None], voxels)[0].numpy()

    @property
    def pitches_mm(self) -> np.ndarray:
        """The distance between neighbouring bodies that each patch was scaled by."""
        return np.linalg.norm(self.patches.steps_mm[:, 0], axis=1) * VOXELS_PER_PITCH

    @property
    def ups(self) -> np.ndarray:
        """The unit vector along the spine's line at each body, towards the head."""
        return body_axes(self.patches.steps_mm[:, 2])[:, 2]


def outline_bodies(
    volume: Volume, column: Column, places: np.ndarray, outline: Callable[[Patches], np.ndarray]
) -> Bodies:
    """Empty and doubled places are dropped."""
    places = _with_cut_ends(volume, column, places)
    usual = usual_pitch_mm(column.level[places])
    pitches = usual * np.clip(np.median(np.gradient(places) / usual), 0.7, 1.3)
    bodies = outlined_at(
        volume, column.line.points_mm[places], column.line.axes[places, 2], pitches, outline, rounds=ROUNDS
    )
    inside = bodies.inside
    centres = bodies.centres_mm
    sizes = (inside > 0.5).sum(axis=(1, 2, 3)) / VOXELS_PER_PITCH**3
    doubt = np.minimum(inside, 1 - inside).sum(axis=(1, 2, 3)) / (inside.sum(axis=(1, 2, 3)) + 1e-6)
    sizes[[0, -1]] *= doubt[[0, -1]] < MAX_END_DOUBT * np.median(doubt)
    kept: list[int] = []
    for index in np.argsort(-sizes):
        gaps = np.linalg.norm(centres[kept] - centres[index], axis=1)
        if sizes[index] >= MIN_VOLUME and (gaps > MIN_GAP * pitches[index]).all():
            kept.append(index)
    return bodies.only(np.sort(np.array(kept, int)))


def outlined_at(
    volume: Volume,
    centres_mm: np.ndarray,
    up: np.ndarray,
    pitches_mm: np.ndarray,
    outline: Callable[[Patches], np.ndarray],
    *,
    rounds: int,
) -> Bodies:
    """Outline the body round each centre. After each round, a patch that is off its outline's centre is moved."""
    patches = Patches.cut(volume, centres_mm.copy(), up, pitches_mm)
    inside = outline(patches)
    for _ in range(rounds - 1):
        centres_mm = patches.centroids_mm(inside)
        moved = np.linalg.norm(centres_mm - patches.centres_mm, axis=1) > SETTLED * pitches_mm
        if moved.any():
            again = Patches.cut(volume, centres_mm[moved], up[moved], pitches_mm[moved])
            patches.centres_mm[moved], patches.hu[moved], inside[moved] = again.centres_mm, again.hu, outline(again)
    whole = [_is_whole(volume, *body) for body in zip(patches.centres_mm, patches.steps_mm, inside, strict=True)]
    return Bodies(patches, inside, patches.centroids_mm(inside), np.array(whole))


def _with_cut_ends(volume: Volume, column: Column, places: np.ndarray) -> np.ndarray:
    """Neither detector sees a body that the scan cuts, so one is proposed wherever the column runs into the edge."""
    in_scan = np.flatnonzero(volume.contains(column.line.points_mm))
    proposed = []
    for end, pitch, edge in (
        (places[0], places[0] - places[1], in_scan[0]),
        (places[-1], places[-1] - places[-2], in_scan[-1]),
    ):
        if 0.8 < (edge - end) / pitch < 1.5 and 0 < edge < len(column.line) - 1:
            proposed.append(end + round(pitch * min(1, (edge - end) / pitch - 0.1)))
    return np.sort(np.append(places, proposed)).astype(int)


def have_arches(volume: Volume, bodies: Bodies) -> bool:
    """Say whether the bodies have bone behind them.

    The sternum's segments pass for vertebral bodies, but have no bone behind them.
    """
    behind = bodies.centres_mm[:, None] + VOXELS_PER_PITCH * ARCH_PITCHES @ bodies.patches.steps_mm
    return bool(np.median((sample(volume, behind) > ARCH_HU).mean(axis=1)) > MIN_ARCH_SHARE)


def _is_whole(volume: Volume, centre_mm: np.ndarray, steps_mm: np.ndarray, inside: np.ndarray) -> bool:
    voxels = volume.to_voxels(centre_mm + OFFSETS[inside > 0.5] @ steps_mm)
    margin = np.linalg.norm(steps_mm[0]) / volume.spacing_mm - 0.5
    at_edge = ((voxels < margin) | (voxels > np.array(volume.hu.shape[::-1]) - 1 - margin)).any(axis=1)
    return bool(at_edge.sum() < MAX_SHARE_AT_EDGE * len(voxels))
