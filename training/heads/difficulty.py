"""An image's difficulty: how far the scores of a breast's two views lie apart, for breasts that look like it."""

import numpy as np
from sklearn.linear_model import Ridge

from ..data.rows import Rows
from .linear import Linear

FEWEST_BREASTS = 200  # With fewer, the fit would be noise.
_RIDGE = 1e4
_MOST_RATIO = 3


def view_pairs(data: Rows) -> np.ndarray:
    """The rows, (breasts, 2), of the digital breasts that have two different views."""
    pairs = (rows for rows in data.breasts() if len(rows) == len({data.images[row].info.view for row in rows}) == 2)
    return np.array([rows for rows in pairs if not data.film[rows[0]]], dtype=int).reshape(-1, 2)


def fit_difficulty(features: np.ndarray, scores: np.ndarray) -> Linear:
    """From features, (breasts, 2, width), to the share by which a gap exceeds the usual one at that density.

    ``scores``, (breasts, 2), are held out.
    """
    means, gaps = scores.mean(axis=1), np.ptp(scores, axis=1)
    usual = np.maximum(np.polynomial.Polynomial.fit(means, gaps, 3)(means), gaps.mean() / _MOST_RATIO + 1e-9)
    ratios, scale = np.minimum(gaps / usual, _MOST_RATIO), features.std(axis=(0, 1)) + 1e-6
    ridge = Ridge(_RIDGE).fit(features.mean(axis=1) / scale, ratios - ratios.mean())
    return Linear((ridge.coef_ / scale)[None], np.array([ridge.intercept_]))
