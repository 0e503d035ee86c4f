"""What is reported of a curve. The fields are the columns of angles.csv."""

from dataclasses import dataclass
from typing import Annotated, Literal

from analysis.measures.catalogue import DEGREES, MM, Measure
from analysis.measures.findings import OF_CURVES, Finding

FRAME = Measure("Film", "The film's place in its study, counted from 0. Empty for a CT")
POSTURE = Measure("Posture", "A film's: standing, sitting or lying. Empty where unknown, and for a CT")
# The measure that `angle_deg` is, by the method that gave it.
BY_METHOD = {
    "cobb": Measure(
        "Cobb angle",
        "The angle between the end vertebrae's outer endplates",
        DEGREES,
        compared=True,
        snomed="285285000",
        name="cobb_deg",
    ),
    "tangent": Measure(
        "Tangent angle",
        "The angle between two tangents of the curve through the bodies' centres",
        DEGREES,
        compared=True,
        name="tangent_deg",
    ),
}


@dataclass(frozen=True)
class Angle:
    """One curve by one method."""

    plane: Annotated[Literal["coronal", "sagittal"], Measure("Plane", "coronal or sagittal")]
    region: Annotated[str | None, Measure("Region", "The part of the spine")]
    method: Annotated[
        Literal["cobb", "tangent"], Measure("Method", "cobb from endplates or tangent from the fitted curve")
    ]
    upper_level: Annotated[str, Measure("Upper end", "The upper end vertebra")]
    lower_level: Annotated[str, Measure("Lower end", "The lower end vertebra")]
    apex_level: Annotated[str | None, Measure("Apex", "The vertebra furthest to the side")]
    side: Annotated[
        Literal["left", "right"] | None, Measure("Convex", "The patient's side to which the curve is convex")
    ]
    angle_deg: Annotated[
        float,
        Measure(
            "Angle",
            "The angle in the study's posture. A sagittal one is negative where the usual curve is reversed",
            DEGREES,
            error="uncertainty_deg",
        ),
    ]
    at_least: Annotated[bool, Measure("Cut off", "True where the picture cuts the curve off")]
    finding: Annotated[
        Finding, Measure("Finding", "normal, abnormal or not_assessable. The last is never normal", wording=OF_CURVES)
    ]
    uncertainty_deg: Annotated[
        float | None, Measure("Standard error", "One standard error of the angle", DEGREES, in_dicom=True)
    ]
    reason: Annotated[str, Measure("Why", "Why the finding is what it is")]
    r_squared: Annotated[float | None, Measure("R²", "Of the curve fitted through the centres", decimals=3)] = None
    rmse_mm: Annotated[float | None, Measure("RMSE", "The centres' root mean square distance from that curve", MM)] = (
        None
    )
    criteria: Annotated[str | None, Measure("Criteria", "What judged the angle. Empty where it is only reported")] = (
        None
    )
    frame: Annotated[int | None, FRAME] = None
    posture: Annotated[str | None, POSTURE] = None

    @property
    def levels(self) -> str:
        """The end vertebrae, as in "T5 to T11"."""
        return f"{self.upper_level} to {self.lower_level}"
