"""Printing results, with intervals that take the patient as the unit."""

import numpy as np


def show(title, table, decimals=2):
    print(f"\n## {title}\n\n{table.round(decimals).to_string()}", flush=True)


def with_interval(totals, counts, decimals=2):
    """The pooled mean, and its 95% interval from resampling patients. Each argument has a value a patient."""
    totals, counts = (np.asarray(one, float)[np.asarray(counts) > 0] for one in (totals, counts))
    if not len(counts):
        return "none"
    drawn = np.random.default_rng(0).integers(len(counts), size=(5000, len(counts)))
    low, high = np.percentile(totals[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [2.5, 97.5])
    return f"{totals.sum() / counts.sum():.{decimals}f} ({low:.{decimals}f}-{high:.{decimals}f})"


def mean_by_patient(rows, column, decimals=2, scale=1):
    groups = rows.dropna(subset=column).astype({column: float}).groupby("patient")[column]
    return f"{with_interval(scale * groups.sum(), groups.count(), decimals)} n={groups.count().sum()}"
