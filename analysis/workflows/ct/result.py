"""A measured CT scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.measures.bone import Vertebra, density_body, has_low_density
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.criteria import CurveCriteria
from analysis.measures.curves.tangents import fitted_curve
from analysis.measures.findings import Finding
from analysis.workflows.results import Result
from analysis.workflows.tables import ANGLES, VERTEBRAE

LABELS_FILE = "bodies.nii.gz"
# What the store keeps of a run, to show it and to correct it.
VIEWER_FILE = "viewer.json"
BODIES_FILE = "bodies.npz"


@dataclass(frozen=True, kw_only=True)
class SpineResult(Result):
    """Each body's name, place and shape, and each curve's angles. `curve_mm` (points, 3) runs through the centres."""

    criteria: CurveCriteria
    curve_mm: np.ndarray

    @property
    def vertebrae(self) -> Sequence[Vertebra]:
        """The bodies, head to foot."""
        return self.rows_of(VERTEBRAE)

    @property
    def angles(self) -> Sequence[Angle]:
        """The curves' angles."""
        return self.rows_of(ANGLES)

    @property
    def names_are_certain(self) -> bool:
        """Whether a landmark or a reader has fixed the level names."""
        return all(vertebra.level_certain for vertebra in self.vertebrae)

    def findings(self) -> Iterator[Finding]:
        """Yield the findings of the judged angles, the graded levels and the marrow."""
        yield from (angle.finding for angle in self.angles if angle.criteria)
        yield from filter(None, (vertebra.fracture for vertebra in self.vertebrae))
        if (body := density_body(self.vertebrae)) and has_low_density(body):
            yield Finding.FLAGGED

    def further_tables(self) -> dict[str, pd.DataFrame]:
        """Give the fitted curve."""
        return {"curve": pd.DataFrame(self.curve_mm, columns=["x_mm", "y_mm", "z_mm"])}


def curve_through(vertebrae: Sequence[Vertebra]) -> np.ndarray:
    """Fit the curve through the whole bodies' centres."""
    return fitted_curve(np.array([vertebra.centre_mm for vertebra in vertebrae if vertebra.whole]))
