"""What auto promises, on average over simulated sites."""

import numpy as np
import pytest

from MammoDensityLib.adaptation.birads import adapt_birads, candidates_of, exam_probabilities, tempered
from MammoDensityLib.adaptation.figures import calibration_of
from MammoDensityLib.profile.corrections import LastLayer
from MammoDensityLib.statistics.agreement import linear_kappa, log_loss
from MammoDensityLib.uncertainty.sets import prediction_sets
from Testing.adaptation.simulated import birads_sample


def mean_outcome(patients, draws, **site):
    """The change in kappa, the change in log loss, and the coverage of the 90% sets, on new patients."""
    test = birads_sample(800, seed=1000, **site)
    before = exam_probabilities(test, LastLayer())
    outcomes = []
    for seed in range(draws):
        sample = birads_sample(patients, seed=seed, **site)
        validated, scores = adapt_birads(sample, candidates_of("auto", patients))
        after = exam_probabilities(test, validated.fitted)
        sets = prediction_sets(after, 0.9, calibration_of(sample, scores, "").threshold(0.9))
        kappa = linear_kappa(test.labels, after.argmax(axis=1)) - linear_kappa(test.labels, before.argmax(axis=1))
        loss = log_loss(test.labels, after) - log_loss(test.labels, before)
        outcomes.append((kappa, loss, sets[range(800), test.labels].mean()))
    return np.mean(outcomes, axis=0)


@pytest.mark.parametrize("patients", [12, 40])
def test_auto_does_no_harm_where_the_model_fits(patients):
    kappa, loss, coverage = mean_outcome(patients, 12)
    assert kappa > -0.02
    assert loss < 0.02
    assert 0.86 < coverage < 0.96


def test_auto_repairs_a_shift_of_one_category_from_25_patients():
    kappa, loss, coverage = mean_outcome(25, 8, shift=3)
    assert kappa > 0.2
    assert loss < -0.5
    assert 0.86 < coverage < 0.96


@pytest.mark.parametrize(("gain", "share"), [(0, 0), (5 * np.log(2), 0.5), (200, 1)])
def test_a_winner_moves_the_logits_as_far_as_its_gain_warrants(gain, share):
    sample = birads_sample(20, shift=3)
    layer, inputs = candidates_of("auto", 20)["features"](sample), (sample.features, sample.logits)
    move = layer.logits(*inputs) - sample.logits
    assert tempered(layer, gain).logits(*inputs) - sample.logits == pytest.approx(share * move, abs=1e-9)


def test_vector_and_matrix_calibration_compete_once_there_are_patients_enough():
    assert list(candidates_of("auto", 99)) == ["none", "shift-scale", "thresholds", "features"]
    assert list(candidates_of("auto", 100))[4:] == ["vector", "matrix"]
