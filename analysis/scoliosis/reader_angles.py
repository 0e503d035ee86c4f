"""Cobb angles whose end vertebrae a reader chose, or whose lines a reader drew."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from analysis.errors import InputError
from analysis.geometry.levels import LEVELS
from analysis.scoliosis.coronal import coronal_angle
from analysis.scoliosis.results import Angle
from analysis.scoliosis.stance import SIDEWAYS, Stance

# Two lines, each of two points: mm across the view (LPS x or y), and z.
Lines = Sequence[Sequence[Sequence[float]]]
MIN_LINE_MM = 8


@dataclass(frozen=True)
class ReaderAngle:
    """Either `lines`, or the z of the two end vertebrae's centres, which outlasts a change of names."""

    plane: Literal["coronal", "sagittal"]
    ends_z_mm: Sequence[float] | None = None
    lines: Lines | None = None


def with_reader_angles(
    automatic: Sequence[Angle], stance: Stance, readers: Sequence[ReaderAngle]
) -> tuple[list[Angle], dict[Angle, Lines]]:
    """A reader's coronal curve takes the place of the Cobb angle that it mostly covers."""
    angles, drawn = list(automatic), {}
    for reader in readers:
        if reader.lines:
            drawn[angle := _drawn(stance, reader.plane, np.array(reader.lines, float))] = reader.lines
        else:
            angle = _chosen(stance, np.array(reader.ends_z_mm))
        angles = [other for other in angles if not _covers(angle, other)] + [angle]
    return sorted(
        angles, key=lambda one: (one.plane, one.plane == "coronal" and one.method, LEVELS.index(one.upper_level))
    ), drawn


def _chosen(stance: Stance, ends_z_mm: np.ndarray) -> Angle:
    upper, lower = sorted(np.abs(stance.centres_mm[:, 2] - ends_z_mm[:, None]).argmin(axis=1).tolist())
    _check_ends(upper, lower)
    tilts, sd_deg = stance.tilts_deg(SIDEWAYS)
    plate = 0 if stance.levels[lower] == "S1" else 1
    angle = coronal_angle(
        stance,
        "cobb",
        upper,
        lower,
        tilts[lower, plate] - tilts[upper, 0],
        np.hypot(sd_deg[upper, 0], sd_deg[lower, plate]),
    )
    return replace(angle, reason=f"{angle.reason} End vertebrae chosen by the reader.")


def _drawn(stance: Stance, plane: str, lines: np.ndarray) -> Angle:
    lines = lines[np.argsort(-lines[:, :, 1].mean(axis=1))]
    across, rise = (lines[:, 1] - lines[:, 0]).T
    if not (np.abs(across) > MIN_LINE_MM).all():
        raise InputError("Draw each of the two lines along an endplate, from one side to the other.")
    (top, bottom), heights = lines[:, :, 1].mean(axis=1), stance.centres_mm[:, 2]
    upper, lower = int((heights >= top).sum()), int((heights > bottom).sum()) - 1
    _check_ends(upper, lower)
    bulge_deg = float(-np.diff(np.degrees(np.arctan(rise / across)))[0])
    if plane == "coronal":
        angle = coronal_angle(stance, "cobb", upper, lower, bulge_deg, 0)
        return replace(angle, uncertainty_deg=None, reason=f"{angle.reason} Drawn by the reader.")
    reason = f"Drawn by the reader: {'kyphosis' if bulge_deg > 0 else 'lordosis'}. No range applies."
    return Angle(
        "sagittal",
        None,
        "cobb",
        stance.levels[upper],
        stance.levels[lower],
        None,
        None,
        abs(bulge_deg),
        False,
        "not_assessable",
        None,
        reason,
    )


def _check_ends(upper: int, lower: int) -> None:
    if lower <= upper:
        raise InputError("A Cobb angle must span at least two whole vertebrae.")


def _covers(reader: Angle, other: Angle) -> bool:
    (top, bottom), (upper, lower) = (
        (LEVELS.index(one.upper_level), LEVELS.index(one.lower_level)) for one in (reader, other)
    )
    same_kind = reader.plane == other.plane == "coronal" and other.method == "cobb"
    return same_kind and 2 * (min(bottom, lower) - max(top, upper)) > min(bottom - top, lower - upper)
