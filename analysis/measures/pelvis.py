"""Pelvic incidence, which does not change with posture, and so can be read from a scan as from a film."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from analysis.measures.catalogue import DEGREES, Measure

INCIDENCE = Measure(
    "Pelvic incidence",
    "The line from the hip axis to the middle of S1's endplate, against the endplate's normal",
    DEGREES,
    decimals=0,
    error="uncertainty_deg",
    compared=True,
    in_dicom=True,
)
# The error that comes from where the endplate's middle and the heads' centres are put.
PLACING_SD_DEG = 1.5


@dataclass(frozen=True)
class Pelvis:
    """The pelvis of a scan that shows S1 and both femoral heads. The fields are the columns of pelvis.csv."""

    level: Annotated[str, Measure("Level", "The vertebra whose top endplate was measured")]
    pelvic_incidence_deg: Annotated[float, INCIDENCE]
    uncertainty_deg: Annotated[float, Measure("Standard error", "One standard error of the angle", DEGREES, decimals=0)]


def pelvic_incidence_deg(endplate_mm: np.ndarray, normal: np.ndarray, heads_mm: np.ndarray) -> float:
    """Compute the incidence as seen along the hip axis. `heads_mm` holds the heads' centres, the left first."""
    axis = (heads_mm[0] - heads_mm[1]) / np.linalg.norm(heads_mm[0] - heads_mm[1])
    line = endplate_mm - heads_mm.mean(axis=0)
    in_plane = line @ normal - (line @ axis) * (normal @ axis)
    return float(np.degrees(np.arctan2(np.cross(line, normal) @ axis, in_plane)))
