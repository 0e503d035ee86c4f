"""How common each finding is. What could not be assessed is counted apart, and never as normal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.statistics.intervals import share
from analysis.workflows.cohorts.measures import SAGITTAL_CURVES, angles, in_order, measured
from analysis.workflows.cohorts.sample import Sample
from db.tables import SegmentResult, VertebraResult

# Ranked, so that the greatest of several is their joint finding.
CLEAR, UNKNOWN, FLAGGED = range(3)
STATES = {"within": CLEAR, "normal": CLEAR, "not_assessable": UNKNOWN, "exceeds": FLAGGED, "abnormal": FLAGGED}
ANY_SEGMENT, ANY_CURVE = "Any segment", "Any scoliosis"
# A region is clear of scoliosis only where these levels were in view.
REGION_LEVELS = {"thoracic": ("T4", "T11"), "thoracolumbar": ("T12", "L1"), "lumbar": ("L2", "L4")}
THRESHOLDS = 60


@dataclass(frozen=True)
class Findings:
    """`states` has a row for each patient's chosen study, and a column for each site.

    `criteria` lists those that the studies were judged by. Only the first count here, and `left_out` patients do not.
    """

    states: pd.DataFrame
    criteria: list[str]
    left_out: int = 0


def findings(sample: Sample, criteria: str | None = None) -> Findings:
    """By the named criteria, or else by the commonest."""
    studies = sample.one_each().index
    if sample.kind == "ct":
        return Findings(_of_scans(sample).reindex(studies).fillna(UNKNOWN).astype(int), [])
    rows = sample.rows(SegmentResult, SegmentResult.segment, SegmentResult.finding, SegmentResult.criteria)
    rows = rows[rows["study"].isin(studies)]
    used = sorted(rows["criteria"].value_counts().index, key=lambda name: name != criteria)
    kept = studies.difference(rows.loc[~rows["criteria"].isin(used[:1]), "study"], sort=False)
    rows = rows[rows["study"].isin(kept)]
    table = rows.assign(site=in_order(rows["segment"]), state=rows["finding"].map(STATES))
    states = table.pivot(index="study", columns="site", values="state").sort_index(axis=1).rename(columns=str)
    states = pd.concat([states, states.max(axis=1).rename(ANY_SEGMENT)], axis=1)
    return Findings(states.reindex(kept).fillna(UNKNOWN).astype(int), used, len(studies) - len(kept))


def prevalence(found: Findings) -> pd.DataFrame:
    """For each site: the patients in each state, and the share flagged among those assessed."""
    flagged, clear, unknown = ((found.states == state).sum().to_numpy() for state in (FLAGGED, CLEAR, UNKNOWN))
    return _prevalence(flagged, clear, unknown).set_axis(found.states.columns).reset_index(names="site")


def prevalence_by_threshold(sample: Sample, measure: str) -> pd.DataFrame:
    """The same, were this one measure judged against each of a range of thresholds.

    A lower bound counts as flagged while it is over the threshold, and as not assessable from there on.
    """
    studies, rows = sample.one_each().index, measured(sample, measure)
    rows = rows[rows["study"].isin(studies)]
    thresholds = np.linspace(0, rows["value"].quantile(0.995) * 1.05, THRESHOLDS)
    tables = {}
    for site, some in rows.groupby("site"):
        flagged = (some["value"].to_numpy() > thresholds[:, None]).sum(axis=1)
        clear = (some["value"].to_numpy()[some["sound"]] <= thresholds[:, None]).sum(axis=1)
        tables[site] = _prevalence(flagged, clear, len(studies) - flagged - clear).assign(threshold=thresholds)
    return pd.concat(tables, names=["site", None]).reset_index("site") if tables else pd.DataFrame()


def _prevalence(flagged: np.ndarray, clear: np.ndarray, unknown: np.ndarray) -> pd.DataFrame:
    estimate = share(flagged, flagged + clear)
    counts = {"flagged": flagged, "not_flagged": clear, "not_assessable": unknown}
    return pd.DataFrame(counts | {"prevalence_pct": estimate.value, "low": estimate.low, "high": estimate.high})


def _of_scans(sample: Sample) -> pd.DataFrame:
    rows = angles(sample, "cobb").assign(state=lambda rows: rows["finding"].map(STATES))
    coronal, sagittal = (rows[rows["plane"] == plane] for plane in ("coronal", "sagittal"))
    states = {ANY_CURVE: coronal.groupby("study")["state"].max()}
    ends = [level for levels in REGION_LEVELS.values() for level in levels]
    seen = sample.rows(
        VertebraResult, VertebraResult.level, where=VertebraResult.whole & VertebraResult.level.in_(ends)
    )
    for region, levels in REGION_LEVELS.items():
        in_view = seen[seen["level"].isin(levels)].groupby("study").size() == len(levels)
        elsewhere = in_view.map({True: CLEAR, False: UNKNOWN}).reindex(states[ANY_CURVE].index).fillna(UNKNOWN)
        here = coronal[coronal["region"] == region].groupby("study")["state"].max()
        states[f"{region.capitalize()} scoliosis"] = pd.concat([elsewhere, here], axis=1).max(axis=1)
    for region in ("thoracic", "lumbar"):
        states[SAGITTAL_CURVES[region]] = sagittal[sagittal["region"] == region].groupby("study")["state"].max()
    return pd.DataFrame(states)
