"""Where fine-tuning starts: a ridge regression on the frozen network's features.

A random head would first spoil the features (Kumar et al. 2022). The ridge is also penalised for differing between
an image and an augmented copy.
"""

from dataclasses import dataclass

import numpy as np

from ...heads.linear import Linear, consistency_penalty, fit_ridge
from .tuning_set import TuningSet

_RIDGE = 2.0


@dataclass(frozen=True, eq=False)
class Features:
    """``original`` has a row for each image, and ``augmented`` one for each of the rows ``copied``."""

    original: np.ndarray
    augmented: np.ndarray
    copied: np.ndarray

    @property
    def scale(self) -> np.ndarray:
        sd = self.original.std(axis=0)
        return sd + 0.01 * sd.mean() + 1e-6


def fit_start(data: TuningSet, features: Features, rows: np.ndarray) -> Linear:
    """Both scores, from the images in the mask ``rows``. A score without labels is 0."""
    scale = features.scale
    differences = ((features.original[features.copied] - features.augmented) / scale)[rows[features.copied]]
    penalty = consistency_penalty(differences) + _RIDGE * np.eye(len(scale))
    weight, bias = np.zeros((2, len(scale))), np.zeros(2)
    for column, targets in enumerate(data.targets.T):
        if (known := rows & data.known(column)).any():
            score = fit_ridge(features.original[known], targets[known], data.weight[known], scale, penalty)
            [weight[column]], [bias[column]] = score.weight, score.bias
    return Linear(weight, bias)


def held_out_ridge_scores(data: TuningSet, features: Features, rows: np.ndarray) -> np.ndarray:
    """Every image's scores, (N, 2), from a fit to the mask ``rows`` without the image's own fold."""
    scores = np.zeros((len(data), 2))
    for fold in np.unique(data.fold):
        held = data.fold == fold
        scores[held] = fit_start(data, features, rows & ~held)(features.original[held])
    return scores
