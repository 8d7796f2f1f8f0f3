"""A linear map, and what takes images' scores and labels to their exams."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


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
