"""Agreement with the readers' BI-RADS categories. Labels are 0-3, and probabilities are (N, 4)."""

import math

import numpy as np

from ..categories import CATEGORIES
from .arrays import codes, mean, ranks_of_codes, ratio

_COUNT = len(CATEGORIES)
_DISTANCES = np.abs(np.subtract.outer(np.arange(_COUNT), np.arange(_COUNT)))
_LEAST_PROBABILITY = 1e-15  # Keeps the loss of a certain mistake finite.


def confusion(labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Counts, with a row for each of the readers' categories and a column for each of the model's."""
    cells = np.asarray(labels, dtype=int) * _COUNT + np.asarray(predicted, dtype=int)
    return np.bincount(cells, minlength=_COUNT**2).reshape(_COUNT, _COUNT)


def accuracy(labels: np.ndarray, predicted: np.ndarray) -> float:
    return mean(np.equal(labels, predicted))


def linear_kappa(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Cohen's kappa with weights |i - j|: one minus the observed over the chance disagreement.

    Distances are along a-d even when a category is absent. With one category among the labels, kappa is 0 or 0/0
    whatever the model does, and so is undefined here.
    """
    counts = confusion(labels, predicted)
    by_readers, by_model = counts.sum(axis=1), counts.sum(axis=0)
    if np.count_nonzero(by_readers) < 2:
        return math.nan
    return 1 - ratio((_DISTANCES * counts).sum() * counts.sum(), by_readers @ _DISTANCES @ by_model)


def auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative, with ties as a half."""
    return auc_of_codes(np.asarray(positive, dtype=bool), codes(scores))


def auc_of_codes(positive: np.ndarray, coded: np.ndarray) -> float:
    positives = int(np.count_nonzero(positive))
    wins = ranks_of_codes(coded) @ positive - positives * (positives + 1) / 2
    return ratio(wins, positives * (len(positive) - positives))


def roc_curve(positive: np.ndarray, scores: np.ndarray) -> tuple[float, ...]:
    """The sensitivity at false positive rates of 0, 0.01, ... 1; empty without both positives and negatives."""
    if positive.all() or not positive.any():
        return ()
    coded = codes(-scores) + 1  # Code 0 stays empty, so the curve starts at the origin.
    false, true = (np.bincount(coded, rows).cumsum() / rows.sum() for rows in (~positive, positive))
    return tuple(np.interp(np.arange(101) / 100, false, true).tolist())


def macro_auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean AUC of each category against the rest, over the categories that the labels hold."""
    labels = np.asarray(labels)
    return mean(np.array([auc(labels == category, probabilities[:, category]) for category in np.unique(labels)]))


def log_losses(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each row's -ln p(label), in nats."""
    return -np.log(np.maximum(probabilities[np.arange(len(labels)), labels], _LEAST_PROBABILITY))


def log_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    return mean(log_losses(labels, probabilities))
