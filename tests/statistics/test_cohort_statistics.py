import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from analysis.errors import InputError
from analysis.statistics.agreement import agreement, icc
from analysis.statistics.groups import compare, holm
from analysis.statistics.intervals import mean, reference_range, share
from analysis.statistics.roc import auc_interval, roc_curve

RNG = np.random.default_rng(0)
FIRST, SECOND = pd.Series(RNG.normal(10, 2, 14)), pd.Series(RNG.normal(9, 4, 14))


def test_the_icc_of_shrout_and_fleiss():
    """Their Table 2, of six targets and four judges, gives an ICC(2,1) of 0.29."""
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    assert icc(ratings) == pytest.approx((0.290, 0.019, 0.761), abs=0.001)


def test_bland_and_altmans_peak_flow_meters():
    """Their 1986 paper finds a bias of −2.1 l/min with a standard deviation of 38.8."""
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    result = agreement(np.column_stack([large, mini]).astype(float))
    assert result.bias == pytest.approx((-2.1, -22.0, 17.8), abs=0.06)
    assert (result.lower_limit[0], result.upper_limit[0]) == pytest.approx((-2.1 - 76, -2.1 + 76), abs=0.1)
    assert result.smallest_detectable_change == pytest.approx(1.96 * 38.8, abs=0.1)


@pytest.mark.parametrize("paired", [False, True])
def test_the_comparison_is_welchs_or_the_paired_test(paired):
    second = SECOND if paired else SECOND[:9].set_axis(range(100, 109))
    expected = stats.ttest_rel(FIRST, second) if paired else stats.ttest_ind(FIRST, second, equal_var=False)
    result, swapped = compare(FIRST, second[::-1]), compare(second, FIRST)
    assert (result.p, result.low, result.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))
    assert (swapped.p, swapped.g, swapped.low) == pytest.approx((result.p, -result.g, -result.high))


def test_intervals_and_corrections_match_the_libraries():
    counts, totals = np.array([0, 3, 40]), np.array([9, 20, 40])
    estimate = share(counts, totals)
    assert [estimate.low, estimate.high] == pytest.approx(
        100 * np.array(proportion_confint(counts, totals, method="wilson"))
    )
    estimate = mean(np.append(FIRST, np.nan))
    assert (estimate.low, estimate.high) == pytest.approx(stats.ttest_1samp(FIRST, 0).confidence_interval())
    p_values = pd.Series([0.04, np.nan, 0.001, 0.03, 0.9])
    assert list(holm(p_values).dropna()) == pytest.approx(multipletests(p_values.dropna(), method="holm")[1])
    scores, ill = np.round(np.append(FIRST, SECOND)), np.arange(28) < 14
    assert roc_curve(scores, ill, ~ill).auc == pytest.approx(roc_auc_score(ill, scores))


def test_too_few_patients_give_a_message_and_no_number():
    few = FIRST[:4].to_numpy()
    for attempt in (
        lambda: compare(FIRST[:4], SECOND),
        lambda: auc_interval(few, SECOND.to_numpy()),
        lambda: agreement(np.column_stack([few, few + 1])),
        lambda: reference_range(few),
    ):
        with pytest.raises(InputError, match="Too few patients"):
            attempt()
    assert np.isnan([mean(few).low, share(np.array(1), np.array(4)).high]).all()
    with pytest.raises(InputError, match="do not vary"):
        compare(FIRST, FIRST + 1)


def test_intervals_cover_the_truth_nineteen_times_in_twenty():
    rng, hits = np.random.default_rng(1), []
    for _ in range(1000):
        own = rng.normal(0, 2, 30)
        first, second = (pd.Series(own + rng.normal(shift, 1, 30)) for shift in (1, 0))
        overlapping, rated = compare(first[:20], second[10:]), agreement(np.column_stack([first - 1, second]))
        intervals = [
            (overlapping.low, 1, overlapping.high),
            (overlapping.g_low, 1 / np.sqrt(5), overlapping.g_high),
            (rated.icc[1], 0.8, rated.icc[2]),
            (rated.upper_limit[1], 1.96 * np.sqrt(2), rated.upper_limit[2]),
            np.insert(auc_interval(*rng.normal([[1], [0]], 1, (2, 30))), 1, stats.norm.cdf(1 / np.sqrt(2))),
            *(np.insert(reference_range(rng.normal(0, 1, count)), 1, rng.normal()) for count in (8, 60)),
        ]
        hits.append([low <= truth <= high for low, truth, high in intervals])
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 7, abs=0.022)
