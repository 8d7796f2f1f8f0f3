import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from MammoDensityLib.statistics.reliability import reliability


def test_the_bins_are_those_of_scikit_learn():
    random = np.random.default_rng(0)
    probabilities = np.append(random.uniform(0.3, 1, 300), 1.0)
    happened = random.random(301) < probabilities**2
    observed, predicted = calibration_curve(happened, probabilities, n_bins=10)
    bins = reliability(probabilities, happened, np.arange(301)).bins
    assert [item.observed.value for item in bins] == pytest.approx(observed)
    assert [item.probability for item in bins] == pytest.approx(predicted)


def test_the_calibration_error_weighs_bins_by_their_exams():
    result = reliability(np.array([0.95, 0.95, 0.95, 0.25]), np.array([True, True, False, False]), np.arange(4))
    assert result.calibration_error == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.25)
