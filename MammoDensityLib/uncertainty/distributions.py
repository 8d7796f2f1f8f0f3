"""Distributions over the 100 VAS bins, as every read-out needs them."""

from dataclasses import fields, replace

import numpy as np

from .vas_estimates import BINS, VasEstimates

INNER_EDGES = BINS[:-1] + 0.5


def masses(cumulative: np.ndarray) -> np.ndarray:
    """(N, 100) from a CDF at ``INNER_EDGES``. What lies beyond the scale goes to its end bins."""
    return np.maximum(np.diff(cumulative, axis=1, prepend=0, append=1), 0)


def moments(distribution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the SD of each row."""
    mean = distribution @ BINS
    return mean, np.sqrt((distribution * (BINS - mean[:, None]) ** 2).sum(axis=1))


def with_fit(
    fallback: VasEstimates, fitted: np.ndarray, mean: np.ndarray, sd: np.ndarray, distribution: np.ndarray
) -> VasEstimates:
    """The fits of the rows that ``fitted`` marks, among the distribution-free values of the others."""
    estimates = VasEstimates(*(getattr(fallback, field.name).copy() for field in fields(fallback)))
    estimates.mean[fitted] = mean
    estimates.sd[fitted] = estimates.uncertainty[fitted] = sd
    estimates.distribution[fitted] = distribution
    return replace(estimates, fell_back=~fitted)
