import math

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import root_mean_squared_error

from MammoDensityLib.statistics import vas_errors as vas

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(0, 101, 600).astype(float)
SPREAD = RANDOM.uniform(1, 10, 600)
NOISE = RANDOM.normal(size=600)
PREDICTED = (LABELS + SPREAD * NOISE).round()
PATIENTS = np.arange(600) // 4


def test_rmse_and_spearman_are_those_of_scikit_learn_and_scipy():
    [pair] = vas.against_each_other({"x": LABELS, "y": PREDICTED})
    assert (pair.first, pair.second) == ("x", "y")
    assert pair.rmse == pytest.approx(root_mean_squared_error(LABELS, PREDICTED))
    assert pair.spearman == pytest.approx(stats.spearmanr(LABELS, PREDICTED).statistic)
    assert math.isnan(vas.spearman(LABELS, np.ones(600)))


def test_an_interval_covers_its_limits():
    assert vas.coverage(np.array([0.0, 10, 10.1]), np.array([[0, 10]] * 3)) == pytest.approx(2 / 3)


def test_the_sliding_window_agrees_with_a_loop():
    windows = vas.sliding_rmse(LABELS, PREDICTED)
    assert [window.start for window in windows] == list(range(91))
    for window in windows:
        inside = (window.start <= LABELS) & ((window.start + 10 > LABELS) | (window.start == 90))
        assert window.count == inside.sum()
        assert window.rmse == pytest.approx(root_mean_squared_error(LABELS[inside], PREDICTED[inside]))


def test_the_gap_to_the_other_views_counts_a_repeat_once():
    gaps = vas.gap_to_other_views(np.array([10.0, 20, 30, 60, 5]), list("xxxxy"), ["CC", "CC", "MLO", "ML", "CC"])
    assert gaps == pytest.approx([35, 25, 7.5, 37.5, math.nan], nan_ok=True)


def test_readers_disagree_in_pairs():
    gaps = vas.reader_disagreement([(10, 30), (10, 20, 40), (10,), ()])
    assert gaps == pytest.approx([20, 20, math.nan, math.nan], nan_ok=True)


def test_six_bins_of_uncertainty_agree_with_scipy():
    errors = np.abs(LABELS - PREDICTED)
    trend = vas.uncertainty_trend(SPREAD, LABELS - PREDICTED, PATIENTS, draws=100)
    edges = np.quantile(SPREAD, np.linspace(0, 1, 7))
    assert [item.count for item in trend.bins] == [100] * 6
    assert [item.mean.value for item in trend.bins] == pytest.approx(
        stats.binned_statistic(SPREAD, errors, bins=edges)[0]
    )
    assert [item.box[2] for item in trend.bins] == list(stats.binned_statistic(SPREAD, errors, "median", edges)[0])
    assert trend.spearman.value == pytest.approx(stats.spearmanr(SPREAD, errors).statistic)
    assert trend.bins[0].mean.high < trend.bins[-1].mean.low


def test_tied_uncertainties_share_a_bin_and_unknown_differences_are_left_out():
    trend = vas.uncertainty_trend(np.array([1.0, 1, 1, 2, 9]), np.array([1, 2, 3, 4, np.nan]), range(5), draws=10)
    assert [(item.uncertainty, item.count) for item in trend.bins] == [((1, 1), 3), ((2, 2), 1)]


def test_uncertainty_gains_on_density_only_when_it_knows_more():
    assert vas.error_ranking(SPREAD, LABELS, PREDICTED, PATIENTS, draws=100).gain.low > 0.2
    of_density = 1 + LABELS * (100 - LABELS) / 250
    gain = vas.error_ranking(of_density, LABELS + of_density * NOISE, LABELS, PATIENTS, draws=100).gain
    assert gain.value == pytest.approx(0, abs=0.02)
