import numpy as np
import pytest
import torch
from scipy.special import expit, log_softmax

from training.engine.history import Epoch, best_epoch
from training.fits.papers.objectives import losses, vas_bins

LOGITS = np.random.default_rng(0).normal(size=(1, 100))


def loss_of(kind, logits, label):
    return losses(kind, torch.tensor(logits), torch.tensor([label])).item()


def test_labels_round_half_up_into_the_bins():
    assert vas_bins(torch.tensor([0, 0.4, 1.5, 2.5, 37.49, 99.5, 100])).tolist() == [1, 1, 2, 3, 37, 100, 100]


def test_each_head_has_its_papers_loss():
    assert loss_of("categories", LOGITS[:, :4], 2.0) == pytest.approx(-log_softmax(LOGITS[0, :4])[2])
    assert loss_of("regression", [[30.0]], 32.5) == 6.25
    assert loss_of("classification", LOGITS, 32.5) == pytest.approx(-log_softmax(LOGITS[0])[32])
    assert loss_of("ordinal", LOGITS, 32.5) == pytest.approx(np.mean((expit(LOGITS[0]) - ([1] * 33 + [0] * 67)) ** 2))


def test_matthews_selects_the_lowest_validation_loss():
    history = [Epoch(number, 0, loss, 1 / number, None, 1) for number, loss in enumerate([0.9, 0.7, 0.8, 0.7], 1)]
    assert best_epoch(history).epoch == 2


def test_squires_selects_by_the_final_prediction_among_the_epochs_that_lowered_the_loss():
    curve = [(4.0, 12), (3.8, 9), (3.9, 8), (3.7, 10)]
    history = [Epoch(number, 0, loss, None, rmse, 1) for number, (loss, rmse) in enumerate(curve, 1)]
    assert best_epoch(history).epoch == 2
