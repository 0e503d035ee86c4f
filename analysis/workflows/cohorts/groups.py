"""A measure's distribution and course in each group of patients, and the differences between groups."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from itertools import combinations

import pandas as pd

from analysis.errors import InputError
from analysis.motion.phase import PHASES_PCT
from analysis.statistics.groups import Difference, compare, holm
from analysis.statistics.intervals import mean
from analysis.workflows.cohorts.measures import distinct_sites, values
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.outputs import unpacked
from db.tables import PhaseResult, SegmentResult


def distribution(sample: Sample, measure: str, split: str | None = None, cut: float | None = None) -> pd.DataFrame:
    """`group, site, study, patient_id, patient, value`: one value for each patient, group and site."""
    table, groups = values(sample, measure), sample.groups(split, cut)
    parts = [
        studies[["patient_id", "patient"]].assign(group=group, site=str(site), value=table[site]).dropna(subset="value")
        for site in table
        for group, studies in groups.items()
    ]
    columns = ["group", "site", "study", "patient_id", "patient", "value"]
    return pd.concat(parts).reset_index(names="study")[columns] if parts else pd.DataFrame(columns=columns)


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Of a `distribution`, with the mean's 95% interval."""
    table = []
    for (site, group), some in rows.groupby(["site", "group"], sort=False)["value"]:
        estimate, quartiles = mean(some.to_numpy()), some.quantile([0.25, 0.5, 0.75])
        table.append((site, group, len(some), estimate.value, estimate.low, estimate.high, some.std(), *quartiles))
    columns = ["site", "group", "patients", "mean", "low", "high", "sd", "lower_quartile", "median", "upper_quartile"]
    return pd.DataFrame(table, columns=columns)


def differences(rows: pd.DataFrame) -> pd.DataFrame:
    """Of a `distribution`: each pair of groups at each site. `p_holm` is corrected for all the tests in the table."""
    return tested(
        {
            site: {group: one.set_index("patient_id")["value"] for group, one in some.groupby("group", sort=False)}
            for site, some in rows.groupby("site", sort=False)
        }
    )


def tested(samples: Mapping[str, Mapping[str, pd.Series]]) -> pd.DataFrame:
    """`samples` holds a value for each patient, by site and group. Where there is no test, `note` says why."""
    table = []
    for site, groups in samples.items():
        for first, second in combinations(groups, 2):
            try:
                result = asdict(compare(groups[first], groups[second])) | {"note": ""}
            except InputError as error:
                result = {"note": str(error)}
            table.append({"site": site, "first": first, "second": second} | result)
    tests = pd.DataFrame(table, columns=["site", "first", "second", *(one.name for one in fields(Difference)), "note"])
    return tests.assign(p_holm=holm(tests["p"]))


def segments_with_curves(sample: Sample) -> list[str]:
    return distinct_sites(sample, PhaseResult)


def mean_curves(
    sample: Sample, segment: str, column: str = "angle_deg", split: str | None = None, cut: float | None = None
) -> pd.DataFrame:
    """`group, phase_pct, patients, mean, low, high, sd` of "angle_deg" or "translation_pct", from full extension.

    Only clips count whose facing is known, and whose whole movement was seen.
    """
    rows = sample.rows(PhaseResult, getattr(PhaseResult, column), where=PhaseResult.segment == segment)
    partly = sample.rows(SegmentResult, where=(SegmentResult.segment == segment) & ~SegmentResult.whole_movement)
    curves = pd.DataFrame(unpacked(rows[column], len(PHASES_PCT)), rows["study"]).drop(partly["study"], errors="ignore")
    parts = []
    for group, studies in sample.groups(split, cut).items():
        if len(some := curves[curves.index.isin(studies.index)].dropna()):
            estimate = mean(some.to_numpy())
            about = {"group": group, "phase_pct": PHASES_PCT, "patients": len(some), "mean": estimate.value}
            parts.append(pd.DataFrame(about | {"low": estimate.low, "high": estimate.high, "sd": some.std()}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
