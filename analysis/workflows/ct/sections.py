"""A scan's result as a reader wants it, for pages and reports."""

from collections.abc import Sequence

from analysis.measures.bone import Vertebra
from analysis.measures.catalogue import UNKNOWN, figure, labelled, shown
from analysis.measures.curves.angle import Angle
from analysis.measures.findings import NOT_JUDGED, OF_FRACTURES
from analysis.workflows.ct.result import SpineResult
from analysis.workflows.kinds import Section

BODIES_NOTE = (
    "Genant's grades are given from T4 to L4: 1 from a loss of 20%, 2 from 25% and 3 from 40%. At L1, 160 HU or less "
    "suggests osteoporosis and 110 HU or less makes it likely; contrast raises the HU. "
    "A positive rotation is to the left."
)
# What stands before an angle whose curve is cut off.
BOUNDS = {"coronal": "at least", "sagittal": "in view"}


def angles_section(result: SpineResult) -> Section:
    """Give a row for each angle, and say what judged them."""
    note = f"Criteria of {result.criteria}. Lying down, a scoliosis reads about 10° less. ± is one standard error."
    return Section("Angles", [angle_cells(angle) for angle in result.angles], note)


def angle_cells(angle: Angle) -> dict[str, object]:
    """Give one angle with its levels and its finding."""
    fit = f"R² {shown(angle, 'r_squared')}, RMSE {shown(angle, 'rmse_mm')}"
    return {
        "Plane": angle.plane.capitalize(),
        "Region": (angle.region or UNKNOWN).capitalize(),
        "Method": angle.method.capitalize(),
        "Levels": angle.levels,
        **labelled(angle, "apex_level", "side"),
        "Angle": angle_text(angle),
        "Finding": shown(angle, "finding") if angle.criteria else NOT_JUDGED,
        **labelled(angle, "reason"),
        "Fit": fit if angle.method == "tangent" else UNKNOWN,
    }


def angle_text(angle: Angle) -> str:
    """Give an angle's size with its error, and say so if it is only a bound."""
    size = str(shown(angle, "angle_deg"))
    return f"{BOUNDS[angle.plane]} {size}" if angle.at_least else size


def bodies_section(vertebrae: Sequence[Vertebra]) -> Section:
    """Give a row for each body, and say how the scan was taken."""
    settings = labelled(vertebrae[0], "contrast_phase", "kvp", "kernel", "slice_mm")
    taken = "".join(f" {label}: {text}." for label, text in settings.items() if text != UNKNOWN)
    return Section("Vertebral bodies", [_body_cells(vertebra) for vertebra in vertebrae], BODIES_NOTE + taken)


def _body_cells(vertebra: Vertebra) -> dict[str, object]:
    grade = shown(vertebra, "genant_grade")
    heights = (vertebra.front_height_mm, vertebra.middle_height_mm, vertebra.back_height_mm)
    remarks = (
        vertebra.genant_reason if vertebra.fracture else None,
        vertebra.variant and f"{vertebra.variant.capitalize()}.",
    )
    return {
        "Level": vertebra.name if vertebra.whole else f"{vertebra.name} (cut)",
        "Front, middle, back (mm)": UNKNOWN if None in heights else ", ".join(figure(one, 0) for one in heights),
        **labelled(vertebra, "height_loss_pct"),
        "Genant grade": f"{grade}, {vertebra.genant_type}" if vertebra.genant_type else grade,
        "Finding": OF_FRACTURES[vertebra.fracture] if vertebra.fracture else NOT_JUDGED,
        **labelled(vertebra, "trabecular_hu", "axial_rotation_deg"),
        "Why": " ".join(filter(None, remarks)) or UNKNOWN,
    }
