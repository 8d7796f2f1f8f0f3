"""From one density score to the logits of four categories, and of 100 VAS bins. Both are linear in the score."""

import numpy as np
from scipy import optimize, special

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.uncertainty.vas_estimates import BINS

from ..data.rows import vas_logit
from .linear import Linear

_STEPS = np.arange(len(CATEGORIES), dtype=float)
_BIN_LOGITS = special.logit(BINS / 101)
_START = np.array([4.0, -2.0, -8.0, -18.0])  # Boundaries at scores of 0.5, 1.5 and 2.5.
_PULL = 0.01  # Towards the start, in exams: enough to keep a fit finite when a category has no exam.
_SD_RANGE = 0.1, 5  # Of the VAS's logit.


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


def category_limits(medians: np.ndarray) -> np.ndarray:
    """Each category's least and greatest ``vas_logit``, (4, 2), from its median percentage."""
    centres = vas_logit(medians)
    edges = np.r_[_BIN_LOGITS[0], (centres[:-1] + centres[1:]) / 2, _BIN_LOGITS[-1]]
    return np.column_stack([edges[:-1], edges[1:]])


def fit_vas(scores: np.ndarray, limits: np.ndarray, weights: np.ndarray) -> Linear:
    """A logit-normal distribution whose centre is linear in the score, by maximum likelihood.

    A label only bounds the VAS: ``limits``, (N, 2), are logits that it lies between.
    """

    def loss(parameters: np.ndarray) -> float:
        slope, offset, log_sd = parameters
        ends = (limits - slope * scores - offset) / np.exp(log_sd)
        # Mirrored into the lower tail, where the logarithm of the CDF keeps its precision.
        low, high = special.log_ndtr(np.where(ends[:, :1] > 0, -ends[:, ::-1], ends)).T
        return -np.average(high + np.log(-np.expm1(low - high)), weights=weights)

    bounds = [(0, None), (None, None), np.log(_SD_RANGE)]
    slope, offset, log_sd = optimize.minimize(loss, [1, limits.mean() - scores.mean(), 0], bounds=bounds).x
    variance = np.exp(2 * log_sd)
    bin_widths = -np.log(special.expit(_BIN_LOGITS) * special.expit(-_BIN_LOGITS))
    return Linear(
        slope * _BIN_LOGITS[:, None] / variance, (offset - _BIN_LOGITS / 2) * _BIN_LOGITS / variance + bin_widths
    )


def balanced(groups: np.ndarray, weights: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
    """Rescale ``weights`` so that each group's sum is its share, or the same for all."""
    totals = np.bincount(groups, weights)[groups]
    return weights / totals * (1 if shares is None else shares[groups])
