import math

import numpy as np
import pytest
from sklearn import metrics

from MammoDensityLib.statistics import agreement


def sample(seed, count=60):
    """Probabilities in twentieths, so that many are tied."""
    random = np.random.default_rng(seed)
    labels = random.integers(4, size=count)
    return labels, np.array([(1 + random.multinomial(16, 0.2 + 0.2 * np.eye(4)[label])) / 20 for label in labels])


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_are_those_of_scikit_learn(seed):
    labels, probabilities = sample(seed)
    predicted = probabilities.argmax(axis=1)
    assert np.array_equal(agreement.confusion(labels, predicted), metrics.confusion_matrix(labels, predicted))
    assert agreement.accuracy(labels, predicted) == pytest.approx(metrics.accuracy_score(labels, predicted))
    kappa = metrics.cohen_kappa_score(labels, predicted, weights="linear")
    assert agreement.linear_kappa(labels, predicted) == pytest.approx(kappa)
    macro_auc = metrics.roc_auc_score(labels, probabilities, multi_class="ovr")
    assert agreement.macro_auc(labels, probabilities) == pytest.approx(macro_auc)
    assert agreement.log_loss(labels, probabilities) == pytest.approx(metrics.log_loss(labels, probabilities))


def test_the_roc_curve_is_that_of_scikit_learn():
    labels, probabilities = sample(0)
    false, true, _ = metrics.roc_curve(labels == 1, probabilities[:, 1])
    expected = np.interp(np.arange(101) / 100, false, true)
    assert agreement.roc_curve(labels == 1, probabilities[:, 1]) == pytest.approx(expected)


def test_an_absent_category_keeps_its_place_on_the_scale():
    labels, predicted = np.array([0, 0, 1, 3, 3, 1]), np.array([0, 1, 3, 3, 1, 1])
    expected = metrics.cohen_kappa_score(labels, predicted, weights="linear", labels=range(4))
    assert expected != pytest.approx(metrics.cohen_kappa_score(labels, predicted, weights="linear"))
    assert agreement.linear_kappa(labels, predicted) == pytest.approx(expected)


def test_the_macro_auc_is_over_the_categories_that_the_readers_used():
    labels, probabilities = sample(1)
    labels = np.minimum(labels, 2)
    expected = np.mean([metrics.roc_auc_score(labels == index, probabilities[:, index]) for index in range(3)])
    assert agreement.macro_auc(labels, probabilities) == pytest.approx(expected)


def test_one_class_has_no_kappa_auc_or_curve():
    labels, probabilities = np.ones(60, dtype=int), sample(0)[1]
    assert math.isnan(agreement.linear_kappa(labels, probabilities.argmax(axis=1)))
    assert math.isnan(agreement.macro_auc(labels, probabilities))
    assert agreement.roc_curve(labels == 1, probabilities[:, 1]) == ()


def test_a_certain_mistake_has_a_finite_loss():
    assert agreement.log_loss(np.array([3]), np.eye(4)[:1]) == pytest.approx(15 * math.log(10))
