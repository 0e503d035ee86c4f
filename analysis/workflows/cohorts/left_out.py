"""Who is missing from a figure and why, and whether a mean of the rest would mislead."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.workflows.cohorts.measures import LOWER_BOUND, NOT_MEASURED, PARTLY_SEEN, UNCERTAIN_LEVEL, measured
from analysis.workflows.cohorts.sample import Sample

# These have to do with the patient's spine, so the patients who remain may differ from those left out.
SELECTIVE = (LOWER_BOUND, PARTLY_SEEN, UNCERTAIN_LEVEL)
MAX_SELECTIVE_SHARE = 0.1
MISLEADING = "Too many values are left out for a mean of the rest to hold."


@dataclass(frozen=True)
class LeftOut:
    """Of some patients at one site: how many are left out for each reason."""

    counts: Mapping[str, int]
    patients: int
    misleads: bool

    @property
    def total(self) -> int:
        """How many patients are left out."""
        return sum(self.counts.values())

    @property
    def why(self) -> str:
        """Each reason with its count, as a phrase."""
        return ", ".join(f"{count:,} {reason}" for reason, count in self.counts.items())

    def __str__(self) -> str:
        if not self.total:
            return f"None of the {self.patients:,} patients is left out."
        return f"{self.total:,} of {self.patients:,} patients are left out: {self.why}."


def count_left_out(rows: pd.DataFrame, patients: int) -> LeftOut:
    """Count who is missing from `rows`, which are `measured` values of some of the `patients` at one site."""
    reasons = rows["left_out"]
    counts = reasons[reasons != ""].value_counts().to_dict()
    if patients > len(rows):
        counts[NOT_MEASURED] = patients - len(rows)
    usable = rows.loc[reasons == "", "value"]
    selective_count = int(reasons.isin(SELECTIVE).sum())
    too_many = selective_count > MAX_SELECTIVE_SHARE * (len(usable) + selective_count)
    # The true mean is at least that with the bounds at face value, however few they are.
    least_mean = rows.loc[reasons.isin(("", LOWER_BOUND)), "value"].mean()
    shown_too_low = least_mean - usable.mean() > np.nan_to_num(usable.sem()) / 2 + 1e-9
    return LeftOut(counts, patients, bool(too_many or shown_too_low))


def left_out_by_site(sample: Sample, measure: str) -> dict[str, LeftOut]:
    """Count the sample's patients who have no usable value of a measure, at each site where some study has one."""
    studies = sample.one_each().index
    return {
        site: count_left_out(rows[rows["study"].isin(studies)], len(studies))
        for site, rows in measured(sample, measure).groupby("site")
    }
