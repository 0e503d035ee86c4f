"""The row that is reported of each body: its name, place, heights, grade and marrow."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from analysis.imaging.volume import ALTERED_HU_FIELD, PHASE_FIELD, Volume
from analysis.measures.bone import Heights, Vertebra, genant
from analysis.scoliosis.named_bodies import NamedBodies
from analysis.scoliosis.naming.names import variant_of
from analysis.scoliosis.outlines.shape import Shape

# Each of these has one endplate only, and so no heights.
ONE_ENDPLATE = ("C2", "S1")


def vertebra_rows(
    volume: Volume, named: NamedBodies, shapes: Mapping[str, Shape], landmarks: np.ndarray
) -> list[Vertebra]:
    """Describe each body, head to foot. `shapes` holds the whole ones by level."""
    heights = {level: shape.heights for level, shape in shapes.items() if level not in ONE_ENDPLATE}
    rows = []
    for level, (x, y, z), sides in zip(named.levels, named.bodies.centres_mm.tolist(), landmarks, strict=True):
        row = Vertebra(level, x, y, z, named.certain, whole=level in shapes)
        row = _with_grade(_with_the_scans_settings(row, volume), heights, volume.slice_mm)
        if row.whole:
            row = replace(row, axial_rotation_deg=shapes[level].axial_rotation_deg, variant=variant_of(level, sides))
        if level in heights and ALTERED_HU_FIELD not in volume.header:
            row = replace(row, trabecular_hu=shapes[level].trabecular_hu)
        rows.append(row)
    return rows


def _with_the_scans_settings(row: Vertebra, volume: Volume) -> Vertebra:
    """Densities can be compared only between scans that were taken alike."""
    return replace(
        row,
        contrast_phase=volume.header.get(PHASE_FIELD),
        kvp=volume.stated_number("KVP"),
        kernel=volume.header.get("ConvolutionKernel"),
        slice_mm=volume.slice_mm,
    )


def _with_grade(row: Vertebra, heights: Mapping[str, Heights], slice_mm: float) -> Vertebra:
    grading = genant(row.level, heights, slice_mm)
    row = replace(
        row,
        genant_grade=grading.grade,
        genant_type=grading.type,
        height_loss_pct=grading.loss_pct,
        height_loss_error_pct=grading.error_pct,
        genant_reason=grading.reason,
    )
    if row.level not in heights or not (grading.grade is not None or heights[row.level].are_sharp(slice_mm)):
        return row
    front, middle, back = heights[row.level].mm.tolist()
    return replace(row, front_height_mm=front, middle_height_mm=middle, back_height_mm=back)
