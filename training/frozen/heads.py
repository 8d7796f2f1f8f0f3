"""From one density score to the logits of four categories, and of 100 VAS bins. Both are linear in the score."""

import numpy as np
from scipy import optimize, special

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.uncertainty.vas import BINS

from .score import Linear

_STEPS = np.arange(len(CATEGORIES), dtype=float)
_BIN_LOGITS = special.logit(BINS / 101)
_START = np.array([4.0, -2.0, -8.0, -18.0])  # Boundaries at scores of 0.5, 1.5 and 2.5.
_PULL = 0.01  # Towards the start, in exams: enough to keep a fit finite when a category has no exam.


def vas_logit(percent: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(percent, 1, 100) / 101)


def fit_categories(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Linear:
    """The adjacent-category model, logit_k = k slope score + bias_k: always one peak, which moves up with the score."""
    weights = weights / weights.mean()
    chosen = np.eye(len(CATEGORIES))[labels]

    def head(parameters: np.ndarray) -> Linear:
        return Linear(parameters[0] * _STEPS[:, None], np.append(0, parameters[1:]))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(head(parameters)(scores), axis=1)
        errors = weights[:, None] * (np.exp(logs) - chosen)
        gradient = np.append(scores[:, 0] @ errors @ _STEPS, errors.sum(axis=0)[1:])
        away = parameters - _START
        return _PULL / 2 * away @ away - weights @ (logs * chosen).sum(axis=1), gradient + _PULL * away

    return head(optimize.minimize(loss, _START, jac=True, bounds=[(0, None)] + [(None, None)] * 3).x)


def fit_vas(scores: np.ndarray, logits: np.ndarray, weights: np.ndarray, label_sd: float) -> Linear:
    """A logit-normal distribution whose centre is linear in the score, by maximum likelihood.

    ``logits`` are the labels' ``vas_logit``. A category only bounds the VAS: ``label_sd`` is the spread left in it.
    """
    design = np.column_stack([scores, np.ones(len(scores))])
    root = np.sqrt(weights)
    (slope, offset), *_ = np.linalg.lstsq(design * root[:, None], logits * root)
    variance = max(np.average((logits - design @ (slope, offset)) ** 2, weights=weights) + label_sd**2, 0.01)
    bin_widths = -np.log(special.expit(_BIN_LOGITS) * special.expit(-_BIN_LOGITS))
    return Linear(
        slope * _BIN_LOGITS[:, None] / variance, (offset - _BIN_LOGITS / 2) * _BIN_LOGITS / variance + bin_widths
    )


def balanced(groups: np.ndarray, weights: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
    """Rescale ``weights`` so that each group's sum is its share, or the same for all."""
    totals = np.bincount(groups, weights)[groups]
    return weights / totals * (1 if shares is None else shares[groups])
