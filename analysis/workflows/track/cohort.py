"""The values and findings of a cohort's clips."""

import numpy as np
import pandas as pd
from sqlalchemy import Select

from analysis.measures.catalogue import Measure
from analysis.measures.findings import Finding
from analysis.measures.motion.criteria import FUSION
from analysis.measures.motion.instability import NOT_COVERED
from analysis.workflows.cohorts.findings import Findings, for_each
from analysis.workflows.cohorts.measures import LOWER_BOUND, PARTLY_SEEN, in_order
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.records.rows import sql_table
from analysis.workflows.tables import MEASURES, SEGMENTS

ANY_SEGMENT = "Any segment"


def measured(sample: Sample, measure: Measure, runs: Select | None) -> pd.DataFrame:
    """List `study, site, value, left_out` of one measure of the segments."""
    if measure.name in SEGMENTS.measures:
        rows = sample.rows(SEGMENTS, "whole_movement", site="segment", value=measure.name, runs=runs)
        return rows.assign(left_out=np.where(rows["whole_movement"], "", LOWER_BOUND))
    # A run of store format 0001 holds figures for plain boxes that only corners can give.
    usable = sql_table(MEASURES).c.corners_marked if measure.needs_corners else True
    rows = sample.rows(MEASURES, site="segment", value=measure.name, where=usable, runs=runs)
    if not measure.needs_movement:
        return rows.assign(left_out="")
    rows = rows.merge(sample.rows(SEGMENTS, "whole_movement", site="segment", runs=runs))
    return rows.assign(left_out=np.where(rows["whole_movement"], "", PARTLY_SEEN))


def findings(sample: Sample, criteria: str | None) -> Findings:
    """Gather each patient's findings at each segment, by the named criteria or else by the commonest."""
    studies = sample.one_each().index
    is_covered = sql_table(SEGMENTS).c.reason != NOT_COVERED
    rows = sample.rows(SEGMENTS, "segment", "finding", "criteria", "whole_movement", "view", covered=is_covered)
    rows = rows[rows["study"].isin(studies) & (rows["view"] == (sample.view or "lateral"))]
    # A fused level has limits of its own under any criteria, and so is a site of its own.
    is_fused = rows["criteria"] == FUSION
    rows = rows.assign(segment=rows["segment"].mask(is_fused, rows["segment"] + " (fused)"))
    free = rows[~is_fused]
    used = sorted(free["criteria"].value_counts().index, key=lambda name: name != criteria)
    kept = studies.difference(free.loc[~free["criteria"].isin(used[:1]), "study"], sort=False)
    judged_sites = list(free.loc[free["covered"] & free["study"].isin(kept), "segment"].unique())
    rows = rows[rows["study"].isin(kept)]
    rows = rows.assign(
        site=in_order(rows["segment"]),
        flagged=rows["finding"] == Finding.FLAGGED,
        assessed=rows["whole_movement"] & (rows["finding"] != Finding.NOT_ASSESSABLE),
    )
    flagged, assessed = (
        for_each(kept, rows.pivot(index="study", columns="site", values=name).sort_index(axis=1).rename(columns=str))
        for name in ("flagged", "assessed")
    )
    flagged[ANY_SEGMENT] = flagged.any(axis=1)
    fused_or_free = [assessed[site] | assessed.get(f"{site} (fused)", False) for site in judged_sites]
    assessed[ANY_SEGMENT] = np.all(fused_or_free, axis=0) & bool(judged_sites)
    return Findings(flagged, assessed, used, len(studies) - len(kept))
