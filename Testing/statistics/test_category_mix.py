"""Table E1 of Matthews et al. Site 1's percentages resolve to the counts of 270 exams."""

import math

import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.statistics.category_mix import (
    chi_square,
    compare_distributions,
    kl_divergence,
    kl_t_test,
    wilcoxon_below,
)

READERS, BEFORE, AFTER = np.array([[24, 134, 97, 15], [28, 156, 78, 8], [16, 145, 97, 12]])


def exams_with(counts):
    return np.repeat(np.arange(4), counts)


@pytest.mark.parametrize(
    ("counts", "printed"),
    [(READERS, [8.9, 49.6, 35.9, 5.6]), (BEFORE, [10.4, 57.8, 28.9, 3.0]), (AFTER, [5.9, 53.7, 35.9, 4.4])],
)
def test_site_1s_counts_give_the_printed_percentages(counts, printed):
    assert (100 * counts / 270).round(1).tolist() == printed


@pytest.mark.parametrize(("model", "kl", "digits", "p_value"), [(BEFORE, 0.02, 2, 0.01), (AFTER, 0.008, 3, 0.24)])
def test_table_e1_site_1(model, kl, digits, p_value):
    row = compare_distributions(exams_with(READERS), exams_with(model), np.arange(270))
    assert (row.readers, row.model) == (tuple(READERS), tuple(model))
    assert round(row.kl_divergence.value, digits) == kl
    assert row.kl_divergence.value == pytest.approx(stats.entropy(model, READERS))
    assert row.kl_divergence.low < row.kl_divergence.value < row.kl_divergence.high
    assert round(row.chi_square.p_value, 2) == p_value


@pytest.mark.parametrize(
    ("readers", "model", "printed", "tolerance"),
    [
        ([9.3, 52.0, 34.6, 4.0], [8.5, 52.2, 36.1, 3.2], 0.0015, 0.00005),
        ([15.3, 42.2, 30.2, 12.3], [16.9, 43.3, 29.4, 10.4], 0.0026, 0.00005),
        ([15.3, 42.2, 30.2, 12.3], [5.7, 48.8, 36.4, 9.4], 0.056, 0.003),  # As printed, this row sums to 100.3%.
    ],
    ids=["FFDM", "site 2 after", "site 2 before"],
)
def test_table_e1_from_percentages(readers, model, printed, tolerance):
    assert kl_divergence(np.array(model), np.array(readers)) == pytest.approx(printed, abs=tolerance)


def test_table_e1_site_1_before_against_after():
    """The paper gives no confusion matrix, so the pairing is the one with the most agreement, and P is not exact."""
    labels, before, after = map(exams_with, (READERS, BEFORE, AFTER))
    assert kl_t_test(labels, before, after, np.arange(270)).p_value == pytest.approx(0.13, abs=0.02)
    assert compare_distributions(labels, before, np.arange(270)).p_underestimates < 0.001


def test_the_t_test_agrees_with_one_made_from_scipys_bootstrap():
    samples = [exams_with(10 * counts) for counts in (READERS, BEFORE, AFTER)]

    def kl(labels, predicted):
        return stats.entropy(np.bincount(predicted, minlength=4), np.bincount(labels, minlength=4))

    options = {"paired": True, "n_resamples": 500, "method": "percentile", "rng": 0}
    errors = [stats.bootstrap((samples[0], model), kl, **options).standard_error for model in samples[1:]]
    expected = (kl(samples[0], samples[1]) - kl(samples[0], samples[2])) / math.hypot(*errors)
    result = kl_t_test(*samples, np.arange(2700))
    assert result.statistic == pytest.approx(expected, rel=0.1)
    assert result.p_value == pytest.approx(2 * stats.norm.sf(result.statistic), rel=0.1)


@pytest.mark.parametrize("counts", [[5, 9, 2, 1], [60, 90, 30, 5]], ids=["exact", "asymptotic"])
@pytest.mark.parametrize("alternative", ["less", "greater"])
def test_wilcoxon_is_scipys(counts, alternative):
    predicted = exams_with(counts)
    labels = np.ones_like(predicted)
    differing = predicted != labels
    expected = stats.wilcoxon(predicted[differing], labels[differing], alternative=alternative).pvalue
    pair = (predicted, labels) if alternative == "less" else (labels, predicted)
    assert wilcoxon_below(*pair) == pytest.approx(expected)
    assert math.isnan(wilcoxon_below(labels, labels))


def test_a_category_that_nobody_gives_is_left_out():
    result = chi_square(np.array([4, 10, 6, 0]), np.array([5, 7, 8, 0]))
    assert (result.statistic, result.p_value) == pytest.approx(stats.chisquare([4, 10, 6], [5, 7, 8]))


def test_a_category_that_only_the_model_gives_leaves_the_comparison_undefined():
    labels, predicted = exams_with([5, 7, 8, 0]), exams_with([4, 10, 5, 1])
    row = compare_distributions(labels, predicted, np.arange(20))
    assert f"{row.kl_divergence}" == "undefined"
    assert math.isnan(row.chi_square.p_value)
    assert math.isnan(kl_t_test(labels, predicted, labels, np.arange(20)).p_value)
    assert math.isnan(kl_t_test(labels, labels, labels, np.arange(20)).p_value)
