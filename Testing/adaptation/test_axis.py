from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from MammoDensityLib.adaptation.axis import Prior, density_scores, fit_axis
from MammoDensityLib.adaptation.birads import exam_probabilities
from MammoDensityLib.statistics.agreement import log_loss
from Testing.adaptation.simulated import birads_sample


def test_shift_and_scale_is_the_posterior_mode_of_its_two_parameters():
    sample = birads_sample(40, shift=2)
    scores = 2.5 * sample.features[:, 0].astype(float)
    assert density_scores(sample.logits) == pytest.approx(scores, abs=1e-5)

    def moved(shift, stretch):
        return log_softmax(sample.logits + np.outer(shift + stretch * (scores - scores.mean()), range(4)), axis=1)

    def objective(x):
        return -moved(*x)[range(80), sample.image_labels].sum() / 2 + ((x[0] / 1.5) ** 2 + (x[1] / 0.2) ** 2) / 2

    expected = np.exp(moved(*minimize(objective, [0, 0], method="Nelder-Mead").x))
    layer = fit_axis(sample, Prior(shift=1.5, stretch=0.2))
    assert layer.probabilities(sample.features, sample.logits) == pytest.approx(expected, abs=2e-3)


def test_the_features_recover_what_the_model_ignores_whatever_their_units():
    sample, test = birads_sample(150, hidden=2.5), birads_sample(400, seed=1, hidden=2.5)
    prior = Prior(thresholds=0.7, features=2)
    probabilities = exam_probabilities(test, fit_axis(sample, prior))
    without = exam_probabilities(test, fit_axis(sample, Prior(thresholds=1)))
    assert log_loss(test.labels, probabilities) < log_loss(test.labels, without) - 0.2

    def in_other_units(original):
        constant = np.full((len(original.features), 1), 0.1, dtype=np.float32)
        return replace(original, features=np.hstack([100 * original.features + 300, constant]))

    again = exam_probabilities(in_other_units(test), fit_axis(in_other_units(sample), prior))
    assert again == pytest.approx(probabilities, abs=0.01)


def test_ten_visits_of_a_woman_weigh_as_one():
    once = birads_sample(12, shift=2)
    rows = np.append(np.arange(12), [0] * 9)
    images = np.concatenate([[2 * row, 2 * row + 1] for row in rows])
    often = replace(
        birads_sample(21),
        patients=rows,
        labels=once.labels[rows],
        **{name: getattr(once, name)[images] for name in ("features", "logits", "image_labels")},
    )
    assert fit_axis(often, Prior()).bias == pytest.approx(fit_axis(once, Prior()).bias, abs=1e-3)
