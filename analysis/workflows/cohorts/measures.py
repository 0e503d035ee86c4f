"""The values of a measure for each study of a sample."""

import pandas as pd
from sqlalchemy import Select

from analysis.errors import InputError
from analysis.geometry.levels import LEVELS
from analysis.measures.catalogue import MM
from analysis.measures.curves.sagittal import SAGITTAL_CURVES
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.kinds import kind_named

LARGEST_CURVE = "Largest coronal curve"
SITE_RANKS = {site: rank for rank, site in enumerate([LARGEST_CURVE, *SAGITTAL_CURVES.values(), *LEVELS])}
# Why a patient's value stays out of a statistic.
LOWER_BOUND = "only a lower bound"
PARTLY_SEEN = "not all seen"
UNCERTAIN_LEVEL = "of an uncertain level"
OTHER_SCALE = "calibrated in another way"
NOT_MEASURED = "not measured"


def measured(sample: Sample, measure: str, *, runs: Select | None = None) -> pd.DataFrame:
    """List `study, site, value, left_out`. A site is a segment, a curve or a level, and is ordered from head to foot.

    `left_out` is empty for a usable value, and otherwise says why the value must stay out of a statistic.
    """
    if measure not in sample.measures:
        raise InputError(f"There is no such measure of these studies. Choose from {', '.join(sample.measures)}.")
    rows = kind_named(sample.kind).measured(sample, sample.measures[measure], runs)
    if depends_on_calibration(sample, measure):
        alike = sample.studies["calibration"] == (sample.calibration or sample.calibrations[0])
        rows = rows.assign(
            left_out=rows["left_out"].where(rows["study"].isin(sample.studies.index[alike]), OTHER_SCALE)
        )
    rows = rows.dropna(subset="value")
    return rows.assign(site=in_order(rows["site"]))[["study", "site", "value", "left_out"]]


def depends_on_calibration(sample: Sample, measure: str) -> bool:
    """Say whether a measure is a length in X-rays, which is only as good as their calibration."""
    return sample.measures[measure].unit == MM and bool(sample.calibrations)


def values(sample: Sample, measure: str, *, runs: Select | None = None) -> pd.DataFrame:
    """Give the usable values, with a row for each study and a column for each site."""
    rows = measured(sample, measure, runs=runs)
    return rows[rows["left_out"] == ""].pivot(index="study", columns="site", values="value").sort_index(axis=1)


def in_order(sites: pd.Series) -> pd.Categorical:
    """Order sites from head to foot. Any that is no curve, level or segment comes last."""

    def rank(site: str) -> tuple[list[int], str]:
        # What stands in brackets, such as a posture, only tells sites of one place apart.
        return [SITE_RANKS.get(part, len(SITE_RANKS)) for part in site.partition(" (")[0].split("-")], site

    return pd.Categorical(sites, sorted(sites.unique(), key=rank), ordered=True)
