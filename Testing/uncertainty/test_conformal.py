import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.uncertainty.conformal import Calibration, patients_needed
from MammoDensityLib.uncertainty.sets import label_scores, prediction_sets
from MammoDensityLib.uncertainty.vas_estimates import BINS, VasEstimates, interval_scores, intervals


def normal_estimates(mean, sd):
    density = stats.norm.pdf(BINS, mean[:, None], sd[:, None])
    return VasEstimates(mean, sd, density / density.sum(axis=1, keepdims=True), sd, np.zeros(len(mean), bool))


@pytest.mark.parametrize(("level", "needed"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_the_fewest_patients_for_a_level(level, needed):
    assert patients_needed(level) == needed
    assert Calibration("", tuple(range(needed))).threshold(level) == needed - 1
    assert Calibration("", tuple(range(needed - 1))).threshold(level) is None


@pytest.mark.parametrize("threshold", [None, 0, 0.5, 0.9, 1])
def test_sets_are_runs_around_the_mode(threshold):
    probabilities = np.random.default_rng(0).dirichlet([0.4] * 4, 2000)
    sets = prediction_sets(probabilities, 0.9, threshold)
    assert sets[np.arange(2000), probabilities.argmax(axis=1)].all()
    assert (np.diff(sets.astype(int), prepend=0) == 1).sum(axis=1).max() == 1
    assert threshold is not None or (sets * probabilities).sum(axis=1).min() >= 0.9


def test_sets_cover_although_the_model_is_overconfident():
    random = np.random.default_rng(1)
    truth = random.dirichlet([0.7] * 4, 20_000)
    labels = random.multinomial(1, truth).argmax(axis=1)
    claimed = truth**3 / (truth**3).sum(axis=1, keepdims=True)
    threshold = Calibration("", tuple(label_scores(claimed[:5000], labels[:5000]))).threshold(0.9)
    covered = prediction_sets(claimed, 0.9, threshold)[np.arange(20_000), labels]
    assert covered[5000:].mean() == pytest.approx(0.9, abs=0.015)


def test_a_nominal_interval_is_the_normal_one():
    limits = intervals(normal_estimates(np.array([40.3]), np.array([8.0])), 0.9, None)
    assert limits[0] == pytest.approx(stats.norm.interval(0.9, 40.3, 8), abs=0.05)


def test_the_conformal_threshold_repairs_an_sd_that_is_half_the_true_one():
    random = np.random.default_rng(2)
    estimates = normal_estimates(random.uniform(40, 60, 5000), random.uniform(2, 5, 5000))
    scores = interval_scores(estimates, random.normal(estimates.mean, 2 * estimates.sd))
    assert Calibration("", tuple(scores)).threshold(0.9) == pytest.approx(2 * stats.norm.ppf(0.95), rel=0.03)
