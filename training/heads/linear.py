"""A linear map, and the ridge regression that fits one from features to a density score."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg


@dataclass(frozen=True, eq=False)
class Linear:
    """``weight`` is (outputs, inputs)."""

    weight: np.ndarray
    bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weight.T + self.bias

    def after(self, first: "Linear") -> "Linear":
        return Linear(self.weight @ first.weight, self(first.bias))

    def tensors(self, name: str) -> Mapping[str, np.ndarray]:
        return {f"{name}.weight": self.weight.astype(np.float32), f"{name}.bias": self.bias.astype(np.float32)}


def fit_ridge(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, scale: np.ndarray, penalty: np.ndarray
) -> Linear:
    """Minimise sum_i u_i (w.x_i + b - y_i)^2 + w' penalty w, where x = features / scale and u = weights / their sum."""
    shares = weights / weights.sum()
    centre, level = shares @ features, shares @ targets
    standard = ((features - centre) / scale).astype(np.float32)
    weighted = standard.T * shares.astype(np.float32)
    weight = linalg.cho_solve(linalg.cho_factor(weighted @ standard + penalty), weighted @ (targets - level)) / scale
    return Linear(weight[None], np.array([level - centre @ weight]))


def consistency_penalty(differences: np.ndarray) -> np.ndarray:
    """P, such that w' P w is the mean squared change of the score from an image to its augmented copy.

    ``differences`` are those of their scaled features. They need no label, so unlabelled images count too.
    """
    return differences.T @ differences / max(len(differences), 1)
