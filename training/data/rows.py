"""The examples as arrays with a row for each image, and what takes those rows to their exams."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from MammoDensityLib.errors import MammoDensityError

from .examples import Example

FEWEST_PATIENTS = 2
DENSITY, VAS = 0, 1
"""The columns of targets and of scores."""


@dataclass(frozen=True, eq=False)
class Rows:
    """``images`` are the examples. ``source`` and ``exam`` are numbers, and a missing label is NaN."""

    images: np.ndarray
    source: np.ndarray
    patient: np.ndarray
    exam: np.ndarray
    film: np.ndarray
    density: np.ndarray
    vas: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def targets(self) -> np.ndarray:
        """The category and the VAS's logit, (N, 2)."""
        return np.column_stack([self.density, vas_logit(self.vas)])

    @property
    def labelled(self) -> np.ndarray:
        return np.isfinite(self.targets).any(axis=1)

    @property
    def view_weights(self) -> np.ndarray:
        """The views of an exam share a label, so together n of them weigh as much as sqrt(n) exams of one view."""
        return np.bincount(self.exam)[self.exam] ** -0.5

    def known(self, column: int) -> np.ndarray:
        """Which rows have the label of a column of ``targets``."""
        return np.isfinite(self.targets[:, column])

    def breasts(self) -> list[list[int]]:
        """The rows of each breast. An image of unknown side is a breast of its own."""
        rows: dict[tuple[int, str | int], list[int]] = {}
        for row, example in enumerate(self.images):
            rows.setdefault((example.exam, example.info.laterality or row), []).append(row)
        return [*rows.values()]

    def columns(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def rows_of(examples: Sequence[Example]) -> Rows:
    """Unfamiliar images are left out, since no analysis would count them."""
    examples = [example for example in examples if not example.unfamiliar]
    sources = [*dict.fromkeys(example.source.name for example in examples)]
    rows = Rows(
        images=np.array(examples, dtype=object),
        source=np.array([sources.index(example.source.name) for example in examples]),
        patient=np.array([example.patient for example in examples]),
        exam=np.array([example.exam for example in examples]),
        film=np.array([example.film for example in examples]),
        density=np.array([example.info.labels.density for example in examples], dtype=float),
        vas=np.array([example.info.labels.vas for example in examples], dtype=float),
    )
    if not rows.labelled.any():
        raise MammoDensityError("No labelled image shows a breast that can be measured. Nothing was trained.")
    for column in DENSITY, VAS:
        if 0 < (count := len({*rows.patient[rows.known(column)]})) < FEWEST_PATIENTS:
            raise MammoDensityError(f"The fit needs at least {FEWEST_PATIENTS} labelled patients; found {count}.")
    return rows


def vas_logit(percent: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(percent, 1, 100) / 101)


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
