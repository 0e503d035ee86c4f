"""The values and findings of a cohort's films. Postures, and the two views of a movement, are never pooled."""

import numpy as np
import pandas as pd
from sqlalchemy import Select, literal

from analysis.measures.catalogue import Measure
from analysis.measures.curves.angle import BY_METHOD
from analysis.measures.curves.sagittal import SAGITTAL_CURVES
from analysis.measures.findings import Finding
from analysis.workflows.cohorts.findings import Findings, for_each
from analysis.workflows.cohorts.measures import LARGEST_CURVE, LOWER_BOUND, PARTLY_SEEN, UNCERTAIN_LEVEL
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.records.rows import sql_table
from analysis.workflows.tables import ANGLES, BALANCE, DISCS, FILMS, HEIGHTS, MEASURES, SEGMENTS, ResultTable
from analysis.workflows.track import cohort as of_clips

COBB = BY_METHOD["cobb"]
OF_A_MOVEMENT = (
    "flexion_deg",
    "extension_deg",
    "centre_forward_pct",
    "centre_up_pct",
    "bend_left_deg",
    "bend_right_deg",
)
# Each table of single films, with the column that names the site. Balance is of the whole trunk.
SITE_COLUMNS: dict[ResultTable, str | None] = {BALANCE: None, DISCS: "segment", HEIGHTS: "level"}
TRUNK = "Trunk"


def cohort_measures() -> dict[str, Measure]:
    """Give the Cobb angle, the measures of a movement, and those of single films."""
    declared = [one for table in (SEGMENTS, *SITE_COLUMNS) for one in table.measures.values() if one.compared]
    return {one.name: one for one in (COBB, *declared, *(MEASURES.measures[name] for name in OF_A_MOVEMENT))}


def measured(sample: Sample, measure: Measure, runs: Select | None) -> pd.DataFrame:
    """List `study, site, value, left_out` of one measure."""
    if measure.name in SEGMENTS.measures:
        rows = sample.rows(SEGMENTS, "view", "whole_movement", site="segment", value=measure.name, runs=runs)
        sites = rows["site"].where(rows["view"] == "lateral", rows["site"] + " (sideways)")
        return rows.assign(site=sites, left_out=np.where(rows["whole_movement"], "", LOWER_BOUND))
    if measure.name in OF_A_MOVEMENT:
        view = "frontal" if measure.name.startswith("bend") else "lateral"
        whole = sample.rows(
            SEGMENTS, "whole_movement", site="segment", where=sql_table(SEGMENTS).c.view == view, runs=runs
        )
        rows = sample.rows(MEASURES, site="segment", value=measure.name, runs=runs).merge(whole)
        return rows.assign(left_out=np.where(rows["whole_movement"], "", PARTLY_SEEN))
    rows = _curves(sample, runs) if measure == COBB else _of_single_films(sample, measure, runs)
    rows = rows.dropna(subset=["site", "value"]).merge(_films(sample, runs), on=["study", "frame"])
    # No posture changes a bone's own shape.
    if not (measure.name in HEIGHTS.measures or measure.name == "pelvic_incidence_deg"):
        rows["site"] += " (" + rows["stance"] + ")"
    is_misnamed = ~rows["level_certain"] & ~rows["site"].str.startswith(LARGEST_CURVE)
    rows["left_out"] = rows["left_out"].mask(is_misnamed, UNCERTAIN_LEVEL)
    # Of a study's films in one posture, the first counts.
    return rows.sort_values(["frame", "value"], ascending=[True, False]).drop_duplicates(["study", "site"])


def findings(sample: Sample, criteria: str | None) -> Findings:
    """Gather each patient's scoliosis, slips and balance, and the instability of each segment."""
    moving = of_clips.findings(sample, criteria)
    films = _films(sample, None)
    curves = sample.rows(ANGLES, "frame", "plane", "region", "at_least", "finding", "criteria")
    curves = curves.dropna(subset="criteria").merge(films, on=["study", "frame"])
    sagittal = curves[curves["plane"] == "sagittal"]
    sagittal = sagittal.assign(shown=~sagittal["at_least"] & sagittal["level_certain"])
    balance = sample.rows(BALANCE, "frame", "finding", where=sql_table(BALANCE).c.is_judged)
    balance = balance.merge(films, on=["study", "frame"])
    slips = sample.rows(DISCS, "finding", where=sql_table(DISCS).c.slip_pct.is_not(None))
    # `shown` says whether the film shows enough, whatever was found on it.
    by_site = {
        "Scoliosis": curves[curves["plane"] == "coronal"].assign(shown=True),
        **{site: sagittal[sagittal["region"] == region] for region, site in SAGITTAL_CURVES.items()},
        "Sagittal balance": balance[balance["view"] == "lateral"].assign(shown=lambda rows: rows["level_certain"]),
        "Coronal balance": balance[balance["view"] == "frontal"].assign(shown=True),
        "Slip at any level": slips.assign(shown=True),
    }
    flagged = {}
    assessed = {}
    for site, rows in by_site.items():
        if len(rows):
            flagged[site] = (rows["finding"] == Finding.FLAGGED).groupby(rows["study"]).any()
            assessed[site] = rows["shown"].groupby(rows["study"]).any()
    studies = moving.flagged.index
    tables = [for_each(studies, pd.DataFrame(table)) for table in (flagged, assessed)]
    if moving.assessed.any(axis=None) or moving.flagged.any(axis=None):
        tables = [own.join(other) for own, other in zip(tables, (moving.flagged, moving.assessed), strict=True)]
    return Findings(tables[0], tables[1], moving.criteria, moving.left_out)


def _films(sample: Sample, runs: Select | None) -> pd.DataFrame:
    """List each film's `stance`, which is its bend or else its posture."""
    films = sample.rows(FILMS, "frame", "view", "posture", "bend", "level_certain", runs=runs)
    at_rest = films["posture"].fillna("posture unknown")
    return films.assign(stance=films["bend"].where(films["bend"].notna() & (films["bend"] != "neutral"), at_rest))


def _curves(sample: Sample, runs: Select | None) -> pd.DataFrame:
    rows = sample.rows(ANGLES, "frame", "plane", "region", "at_least", value="angle_deg", runs=runs)
    is_coronal = rows["plane"] == "coronal"
    reasons = np.where(is_coronal, LOWER_BOUND, PARTLY_SEEN)
    return rows.assign(
        site=rows["region"].map(SAGITTAL_CURVES).astype(str).mask(is_coronal, LARGEST_CURVE),
        left_out=np.where(rows["at_least"], reasons, ""),
    )


def _of_single_films(sample: Sample, measure: Measure, runs: Select | None) -> pd.DataFrame:
    table = next(table for table in SITE_COLUMNS if measure.name in table.measures)
    site = SITE_COLUMNS[table] or literal(TRUNK)
    return sample.rows(table, "frame", site=site, value=measure.name, runs=runs).assign(left_out="")
