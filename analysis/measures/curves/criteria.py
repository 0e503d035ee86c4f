"""Named limits for the spine's curves."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from analysis.errors import InputError

# Lying down makes a scoliosis smaller, so one that is over this on a CT is over it standing too.
SCOLIOSIS_DEG = 10.0
# Fewer whole bodies than this can show a scoliosis, but cannot rule one out.
MIN_BODIES_FOR_NORMAL = 5


@dataclass(frozen=True)
class CurveCriteria:
    """Coronal Cobb angles are judged against SCOLIOSIS_DEG, and the regions in `sagittal_deg` against their ranges."""

    name: str
    sagittal_deg: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # The reason that is given for a sagittal region that has no range.
    why_no_range: str = "No normal range holds lying down."

    def __str__(self) -> str:
        ranges = [f"{region} curve outside {low:g}-{high:g}°" for region, (low, high) in self.sagittal_deg.items()]
        return f"{self.name}: {'; '.join([f'coronal Cobb angle over {SCOLIOSIS_DEG:g}°', *ranges])}"


# Lying flattens the lumbar curve by about 13°, so the ranges for standing would flag most healthy people.
LYING = CurveCriteria("Lying down")
STANDING = CurveCriteria("Standing ranges", {"cervical": (35, 45), "thoracic": (20, 45), "lumbar": (40, 60)})
# A film's criteria go by its posture. Healthy necks fall well short of the paper's cervical range, so none uses that.
OF_STANDING_FILMS = CurveCriteria(
    "Standing film",
    {region: limits for region, limits in STANDING.sagittal_deg.items() if region != "cervical"},
    "No confirmed range holds for the neck.",
)
OF_OTHER_FILMS = CurveCriteria("Film not known to be standing", why_no_range="The ranges hold only for standing.")
CURVE_CRITERIA = {"lying": LYING, "standing": STANDING}


def curve_criteria_of(name: str) -> CurveCriteria:
    """Find the criteria by their key."""
    if name not in CURVE_CRITERIA:
        raise InputError(f"A CT has no criteria '{str(name)[:40]}'. Choose {' or '.join(CURVE_CRITERIA)}.")
    return CURVE_CRITERIA[name]
