"""Array helpers that the statistics share."""

import math

import numpy as np


def ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan


def mean(values: np.ndarray) -> float:
    return ratio(np.sum(values), len(values))


def codes(values: np.ndarray) -> np.ndarray:
    """Integers from 0 that keep the values' order and ties."""
    return np.unique(values, return_inverse=True)[1]


def ranks_of_codes(coded: np.ndarray) -> np.ndarray:
    """Ranks from 1, with ties averaged. Codes need no sorting, so a bootstrap sorts once and not in every draw."""
    counts = np.bincount(coded)
    return (counts.cumsum() - (counts - 1) / 2)[coded]


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's r."""
    first, second = first - mean(first), second - mean(second)
    return ratio(first @ second, math.sqrt((first @ first) * (second @ second)))
