"""One density score from the features: a ridge regression that is also penalised for changing when it should not.

    minimise  sum_i u_i (w.x_i + b - y_i)^2 + w' (ridge I + restyled R + exported E) w

R and E are the covariances of an image's differences from its altered copies. They need no label, so unlabelled
images count in them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .recipe import FrozenRecipe
from .sample import Sample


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


def exam_means(values: np.ndarray, exam: np.ndarray) -> np.ndarray:
    """A row for each exam, in the order of their numbers."""
    _, owners, counts = np.unique(exam, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), *values.shape[1:]), dtype=values.dtype)
    np.add.at(sums, owners, values)
    return (sums.T / counts.astype(values.dtype)).T


def exam_categories(density: np.ndarray, exam: np.ndarray) -> np.ndarray:
    """The category of each exam's denser breast, in the order of ``exam_means``."""
    numbers, owners = np.unique(exam, return_inverse=True)
    categories = np.zeros(len(numbers), dtype=int)
    np.maximum.at(categories, owners, density.astype(int))
    return categories


def fit_score(sample: Sample, targets: np.ndarray, recipe: FrozenRecipe) -> Linear:
    """Views of one exam share a label, so an exam of n images weighs as sqrt(n)."""
    _, owners, counts = np.unique(sample.exam, return_inverse=True, return_counts=True)
    labelled = ~np.isnan(targets)
    weights = counts[owners[labelled]] ** -0.5
    weights /= weights.sum()
    scale = sample.original.std(axis=0) + np.float32(1e-6)
    centre, level = weights @ sample.original[labelled], weights @ targets[labelled]
    rooted = ((sample.original[labelled] - centre) / scale * np.sqrt(weights)[:, None]).astype(np.float32)
    gram = rooted.T @ rooted
    for strength, copies in ((recipe.restyled, sample.restyled), (recipe.exported, sample.exported)):
        differences = (sample.original - copies) / scale
        gram += strength / len(differences) * (differences.T @ differences)
    gram[np.diag_indices_from(gram)] += recipe.ridge
    moments = rooted.T @ ((targets[labelled] - level) * np.sqrt(weights))
    weight = linalg.cho_solve(linalg.cho_factor(gram.astype(float)), moments) / scale
    return Linear(weight[None], np.array([level - centre @ weight]))
