import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

from MammoDensityLib.adaptation import matthews
from MammoDensityLib.adaptation.birads import exam_probabilities
from MammoDensityLib.adaptation.matthews import Adam, cross_entropy, fit_calibration, fit_last_layer
from MammoDensityLib.adaptation.methods import DEFAULT_RIDGE
from MammoDensityLib.profile.corrections import LastLayer
from MammoDensityLib.statistics.agreement import log_loss
from Testing.adaptation.simulated import BIAS, WEIGHT, birads_sample


def test_the_gradient_is_the_numerical_one():
    random = np.random.default_rng(0)
    weights, inputs, labels = random.normal(size=(4, 5)), random.normal(size=(30, 5)), random.integers(4, size=30)
    numerical = approx_fprime(weights.ravel(), lambda flat: cross_entropy(flat.reshape(4, 5), inputs, labels)[0])
    assert cross_entropy(weights, inputs, labels)[1].ravel() == pytest.approx(numerical, abs=1e-5)


def test_matrix_calibration_without_a_ridge_is_multinomial_regression_on_the_logits():
    sample = birads_sample(200, shift=1)
    sample.logits[:] += np.random.default_rng(0).normal(size=sample.logits.shape)
    reference = LogisticRegression(C=1e12, tol=1e-10, max_iter=5000).fit(sample.logits, sample.image_labels)
    layer = fit_calibration(sample, diagonal=False, ridge=0)
    found = layer.probabilities(sample.features, sample.logits)
    assert found == pytest.approx(reference.predict_proba(sample.logits), abs=1e-3)


def test_vector_calibration_is_diagonal_and_stops_at_the_papers_gradient_norm():
    sample = birads_sample(200, shift=1)
    layer = fit_calibration(sample, diagonal=True, ridge=0)
    weight = np.array(layer.logit_weight)
    assert np.array_equal(weight, np.diag(np.diag(weight)))
    inputs = np.column_stack([sample.logits, np.ones(len(sample.logits))])
    gradient = cross_entropy(np.column_stack([weight, layer.bias]), inputs, sample.image_labels)[1]
    assert np.linalg.norm([*np.diag(gradient), *gradient[:, -1]]) < 1e-6


def test_the_ridge_saves_matrix_calibration_from_collapsing_on_few_labels():
    few, test = birads_sample(12, seed=3), birads_sample(400, seed=1)
    free, held = (fit_calibration(few, diagonal=False, ridge=ridge) for ridge in (0, DEFAULT_RIDGE))
    free_loss, held_loss, own = (log_loss(test.labels, exam_probabilities(test, x)) for x in (free, held, LastLayer()))
    assert free_loss > 2 * own
    assert held_loss < own + 0.1


def test_a_huge_ridge_gives_the_identity():
    layer = fit_calibration(birads_sample(30, shift=3), diagonal=False, ridge=1e9)
    assert np.column_stack([layer.logit_weight, layer.bias]) == pytest.approx(np.eye(4, 5), abs=1e-6)


def test_adam_steps_as_torch_does_with_the_papers_settings():
    import torch

    random = np.random.default_rng(0)
    weights = random.normal(size=(4, 3))
    reference = torch.tensor(weights, requires_grad=True)
    optimiser, adam = torch.optim.Adam([reference], lr=1e-4, weight_decay=1e-5), Adam(weights)
    for gradient in 1e-5 * random.normal(size=(20, 4, 3)):
        reference.grad = torch.tensor(gradient)
        optimiser.step()
        weights = adam.step(weights, gradient)
    assert weights == pytest.approx(reference.detach().numpy(), abs=1e-12)


def test_fine_tuning_replaces_the_last_layer_and_starts_where_it_is_told():
    sample = birads_sample(40)
    cold, warm = fit_last_layer(sample), fit_last_layer(sample, (WEIGHT, BIAS))
    assert not np.any(cold.logit_weight)
    assert np.abs(cold.feature_weight).max() < 8**-0.5 + 0.02
    assert np.array(warm.feature_weight) == pytest.approx(WEIGHT, abs=0.02)


def test_fine_tuning_runs_100_epochs_of_64_on_other_patients_and_keeps_the_best(monkeypatch):
    sample, calls = birads_sample(50), []

    def spy(weights, inputs, labels):
        loss, gradient = cross_entropy(weights, inputs, labels)
        calls.append((weights, inputs))
        return (-1 if len(calls) == 3 * 7 else loss), gradient

    monkeypatch.setattr(matthews, "cross_entropy", spy)
    layer = fit_last_layer(sample)
    assert [len(inputs) for _, inputs in calls] == [64, 16, 20] * 100
    patients = dict(zip(sample.features[:, 0], sample.patients[sample.exam_of_image], strict=True))
    first, second, validation = ({patients[row[0]] for row in inputs} for _, inputs in calls[:3])
    assert not (first | second) & validation
    assert np.array_equal(np.column_stack([layer.feature_weight, layer.bias]), calls[3 * 7 - 1][0])
