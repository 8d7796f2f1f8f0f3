"""Array helpers that the statistics share."""

import json
import math
from typing import Any

import numpy as np

from ..storage.documents import to_plain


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


def json_ready(figures: Any) -> Any:
    """Dataclasses of figures as dicts and lists, with ``None`` for NaN and infinity, which JSON lacks."""
    return json.loads(json.dumps(to_plain(figures)), parse_constant=lambda _: None)
