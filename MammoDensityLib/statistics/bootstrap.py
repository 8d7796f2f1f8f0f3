"""The bootstrap by patient, with 95% percentile limits. A woman's rows are drawn together, as they share errors."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .arrays import codes, mean

DRAWS = 1000
TAIL = 0.025
_DRAWS_AT_ONCE = 50

Key = TypeVar("Key")
Patients = Sequence[Any] | np.ndarray
"""An identifier for each row."""


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% limits. What is undefined is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def __format__(self, spec: str) -> str:
        """``f"{estimate:.2f}"`` gives ``0.64 (0.52 to 0.75)``."""
        if not math.isfinite(self.value):
            return "undefined"
        limits = f" ({self.low:{spec}} to {self.high:{spec}})" if math.isfinite(self.low) else ""
        return f"{self.value:{spec}}{limits}"


def resamples(patients: Patients, *, draws: int = DRAWS, seed: int = 0) -> Iterator[np.ndarray]:
    """Row indices, for each draw of as many patients as there are. One patient cannot be resampled."""
    owners = codes(np.asarray(patients))
    count = owners.max(initial=-1) + 1
    rows = np.arange(len(owners))
    random = np.random.default_rng(seed)
    for _ in range(draws if count > 1 else 0):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        yield rows.repeat(times_drawn[owners])


def percentile_limits(value: float, replicates: Sequence[float] | np.ndarray) -> Estimate:
    """Draws in which the figure is undefined are left out.

    There are no limits when most draws are, or when the limits coincide: that shows a small sample, not certainty.
    """
    defined = np.asarray(replicates, dtype=float)
    defined = defined[~np.isnan(defined)]
    if not math.isfinite(value) or 2 * len(defined) <= len(replicates):
        return Estimate(float(value))
    low, high = np.quantile(defined, [TAIL, 1 - TAIL], method="nearest")  # A draw can be infinite.
    return Estimate(float(value)) if math.isclose(low, high) else Estimate(float(value), float(low), float(high))


def bootstrap(
    statistic: Callable[[np.ndarray], float], patients: Patients, *, draws: int = DRAWS, seed: int = 0
) -> Estimate:
    """``statistic`` takes row indices: ``bootstrap(lambda rows: accuracy(labels[rows], predicted[rows]), ids)``."""
    replicates = [statistic(rows) for rows in resamples(patients, draws=draws, seed=seed)]
    return percentile_limits(statistic(np.arange(len(patients))), replicates)


def bootstrap_each(
    statistics: Callable[[np.ndarray], Mapping[Key, float]], patients: Patients, *, draws: int = DRAWS, seed: int = 0
) -> dict[Key, Estimate]:
    """Several figures from the same draws, so that a difference between two of them is paired."""
    replicates = [statistics(rows) for rows in resamples(patients, draws=draws, seed=seed)]
    return {
        name: percentile_limits(value, [replicate[name] for replicate in replicates])
        for name, value in statistics(np.arange(len(patients))).items()
    }


def bootstrap_mean(values: np.ndarray, patients: Patients) -> Estimate:
    """The mean over rows. It needs only each patient's sum, which makes it much faster than :func:`bootstrap`."""
    owners = codes(np.asarray(patients))
    sums, sizes = np.bincount(owners, values), np.bincount(owners)
    random = np.random.default_rng(0)
    replicates: list[float] = []
    while len(sizes) > 1 and len(replicates) < DRAWS:
        drawn = random.integers(len(sizes), size=(_DRAWS_AT_ONCE, len(sizes)))
        replicates.extend(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1))
    return percentile_limits(mean(values), replicates)


def bootstrap_share(hits: np.ndarray, patients: Patients) -> Estimate:
    """The share of true rows. Every draw from all or none is alike, so these get Clopper and Pearson's limits."""
    if len(hits) == 0 or hits.any() != hits.all():
        return bootstrap_mean(hits, patients)
    least = TAIL ** (1 / len(np.unique(patients)))
    return Estimate(1.0, least, 1.0) if hits.all() else Estimate(0.0, 0.0, 1 - least)
