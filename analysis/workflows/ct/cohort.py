"""The values and findings of a cohort's scans."""

import numpy as np
import pandas as pd
from sqlalchemy import Select

from analysis.measures.bone import DENSITY_LEVELS, GRADED_LEVELS, OSTEOPOROSIS_LIKELY_HU
from analysis.measures.catalogue import Measure
from analysis.measures.curves.angle import BY_METHOD
from analysis.measures.curves.criteria import MIN_BODIES_FOR_NORMAL
from analysis.measures.curves.sagittal import SAGITTAL_CURVES
from analysis.measures.findings import Finding
from analysis.workflows.cohorts.findings import Findings, for_each
from analysis.workflows.cohorts.measures import (
    LARGEST_CURVE,
    LOWER_BOUND,
    PARTLY_SEEN,
    UNCERTAIN_LEVEL,
)
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.records.rows import sql_table
from analysis.workflows.tables import ANGLES, PELVIS, VERTEBRAE

ANY_CURVE = "Any scoliosis"
# A scan counts for a region only where these levels are in view, with certain names.
REGION_LEVELS = {"thoracic": ("T4", "T11"), "thoracolumbar": ("T12", "L1"), "lumbar": ("L2", "L4")}
METHOD_OF = {measure.name: method for method, measure in BY_METHOD.items()}


def measured(sample: Sample, measure: Measure, runs: Select | None) -> pd.DataFrame:
    """List `study, site, value, left_out` of one measure of the curves or the bodies."""
    if measure.name in METHOD_OF:
        return _curves(sample, METHOD_OF[measure.name], runs)
    if measure.name in PELVIS.measures:
        return sample.rows(PELVIS, site="level", value=measure.name, runs=runs).assign(left_out="")
    is_known = sql_table(VERTEBRAE).c[measure.name].is_not(None)
    rows = sample.rows(VERTEBRAE, "level_certain", site="level", value=measure.name, where=is_known, runs=runs)
    return rows.assign(left_out=np.where(rows["level_certain"], "", UNCERTAIN_LEVEL))


def findings(sample: Sample, criteria: str | None) -> Findings:
    """Gather which scans are flagged at each site, and which show enough of it to count."""
    rows = _angles(sample, "cobb").dropna(subset="criteria")
    rows = rows.assign(flagged=rows["finding"] == Finding.FLAGGED)
    coronal, sagittal = (rows[rows["plane"] == plane] for plane in ("coronal", "sagittal"))
    shown = _reach(sample)
    flagged = {ANY_CURVE: coronal.groupby("study")["flagged"].any()}
    assessed = {ANY_CURVE: shown["bodies"] >= MIN_BODIES_FOR_NORMAL}
    bodies = sql_table(VERTEBRAE).c
    ends = [level for levels in REGION_LEVELS.values() for level in levels]
    seen = sample.rows(VERTEBRAE, "level", where=bodies.whole & bodies.level_certain & bodies.level.in_(ends))
    for region, levels in REGION_LEVELS.items():
        site = f"{region.capitalize()} scoliosis"
        flagged[site] = coronal[coronal["region"] == region].groupby("study")["flagged"].any()
        in_view = seen[seen["level"].isin(levels)].groupby("study").size() == len(levels)
        assessed[site] = in_view & assessed[ANY_CURVE].reindex(in_view.index)
    for region, site in SAGITTAL_CURVES.items():
        if len(curves := sagittal[sagittal["region"] == region].set_index("study")):
            flagged[site] = curves["flagged"]
            assessed[site] = ~curves["at_least"] & shown["certain"].reindex(curves.index)
    for site, (is_flagged, is_assessed) in _bone_health(sample).items():
        flagged[site], assessed[site] = is_flagged, is_assessed
    studies = sample.one_each().index
    return Findings(for_each(studies, pd.DataFrame(flagged)), for_each(studies, pd.DataFrame(assessed)), [])


def _bone_health(sample: Sample) -> dict[str, tuple[pd.Series, pd.Series]]:
    """Give, for each site, which studies are flagged and which count."""
    bodies = sql_table(VERTEBRAE).c
    columns = ("level", "genant_grade", "genant_reason", "trabecular_hu")
    rows = sample.rows(VERTEBRAE, *columns, where=bodies.whole & bodies.level.in_(GRADED_LEVELS))
    grades = rows["genant_grade"].astype(float)
    is_sure = rows["genant_reason"].isna()
    marks = pd.DataFrame({"graded": grades.notna(), "any": (grades > 0) & is_sure, "worse": (grades > 1) & is_sure})
    counts = marks.groupby(rows["study"]).sum()
    is_assessed = (counts["graded"] == rows.groupby("study").size()) & (counts["graded"] >= MIN_BODIES_FOR_NORMAL)
    usable = rows[rows["trabecular_hu"].notna() & ~(grades > 1)]
    by_level = usable.pivot(index="study", columns="level", values="trabecular_hu").reindex(columns=DENSITY_LEVELS)
    density_hu = by_level.astype(float).bfill(axis=1)[DENSITY_LEVELS[0]]
    return {
        "Any fracture": (counts["any"] > 0, is_assessed),
        "Moderate or severe fracture": (counts["worse"] > 0, is_assessed),
        f"Low density ({OSTEOPOROSIS_LIKELY_HU} HU or less)": (
            density_hu <= OSTEOPOROSIS_LIKELY_HU,
            density_hu.notna(),
        ),
    }


def _curves(sample: Sample, method: str, runs: Select | None) -> pd.DataFrame:
    """List each scan's largest coronal curve, and its sagittal regions."""
    rows = _angles(sample, method, runs).join(_reach(sample, runs), on="study")
    coronal = rows["plane"] == "coronal"
    reasons = {
        LOWER_BOUND: coronal & rows["at_least"],
        # With few bodies in view, an angle says nothing of the spine beyond them.
        PARTLY_SEEN: rows["at_least"] | (coronal & (rows["bodies"] < MIN_BODIES_FOR_NORMAL)),
        UNCERTAIN_LEVEL: ~coronal & ~rows["certain"].fillna(False).astype(bool),
    }
    rows = rows.assign(
        site=rows["region"].map(SAGITTAL_CURVES).mask(coronal, LARGEST_CURVE),
        left_out=np.select(list(reasons.values()), list(reasons), ""),
    )
    return rows.dropna(subset="site").sort_values("value").drop_duplicates(["study", "site"], keep="last")


def _angles(sample: Sample, method: str, runs: Select | None = None) -> pd.DataFrame:
    columns = ("plane", "region", "at_least", "finding", "criteria")
    return sample.rows(ANGLES, *columns, value="angle_deg", where=sql_table(ANGLES).c.method == method, runs=runs)


def _reach(sample: Sample, runs: Select | None = None) -> pd.DataFrame:
    """Give, by study, how many whole `bodies` from C3 to L5 a scan shows, and whether their names are `certain`."""
    bodies = sql_table(VERTEBRAE).c
    counted = bodies.whole & bodies.level.not_in(("C1", "C2", "S1"))
    rows = sample.rows(VERTEBRAE, "level_certain", where=counted, runs=runs)
    return rows.groupby("study")["level_certain"].agg(bodies="size", certain="all")
