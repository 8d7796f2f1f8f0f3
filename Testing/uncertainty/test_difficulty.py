import numpy as np
import pytest
from scipy import special

from MammoDensityLib.uncertainty.difficulty import with_difficulty

POINTS = np.linspace(-12, 14, 2001)
TENSORS = {"difficulty.weight": np.array([[0.1, 0]]), "difficulty.bias": np.array([-0.1])}


@pytest.mark.parametrize(("feature", "factor"), [(1, 1), (3, np.exp(0.2)), (0, np.exp(-0.1)), (-1e6, np.exp(-0.3))])
def test_a_normal_distribution_keeps_its_centre_and_its_variance_changes_within_limits(feature, factor):
    masses = special.softmax(with_difficulty(-((POINTS - 1) ** 2) / 2, np.array([feature, 7]), TENSORS))
    assert (masses @ POINTS, masses @ (POINTS - 1) ** 2) == pytest.approx((1, factor))


def test_a_model_without_the_read_out_keeps_its_logits():
    assert with_difficulty(POINTS, np.zeros(2), {}) is POINTS
