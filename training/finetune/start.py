"""Where fine-tuning starts: a ridge regression on the frozen network's features.

A random head would first spoil the features (Kumar et al. 2022). The ridge is also penalised for differing between
an image and an altered copy.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..frozen.score import Linear
from .tuning_set import TuningSet

_RIDGE = 2.0
_COPIES = 1.0


@dataclass(frozen=True, eq=False)
class Features:
    """``original`` has a row for each image, and ``altered`` one for each of the rows ``copied``."""

    original: np.ndarray
    altered: np.ndarray
    copied: np.ndarray

    @property
    def scale(self) -> np.ndarray:
        sd = self.original.std(axis=0)
        return sd + 0.01 * sd.mean() + 1e-6


def fit_ridge(data: TuningSet, features: Features, rows: np.ndarray) -> Linear:
    """Both scores, from the images in the mask ``rows``. A score without labels is 0."""
    scale = features.scale
    moves = ((features.original[features.copied] - features.altered) / scale)[rows[features.copied]]
    penalty = _COPIES * (moves.T @ moves) / max(len(moves), 1) + _RIDGE * np.eye(len(scale))
    weight, bias = np.zeros((2, len(scale))), np.zeros(2)
    for column, targets in enumerate(data.targets.T):
        if (known := rows & np.isfinite(targets)).any():
            shares = data.weight[known] / data.weight[known].sum()
            centre, level = shares @ features.original[known], shares @ targets[known]
            standard = ((features.original[known] - centre) / scale).astype(np.float32)
            weighted = standard.T * shares.astype(np.float32)
            factor = linalg.cho_factor(weighted @ standard + penalty)
            weight[column] = linalg.cho_solve(factor, weighted @ (targets[known] - level)) / scale
            bias[column] = level - centre @ weight[column]
    return Linear(weight, bias)
