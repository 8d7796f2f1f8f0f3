"""Does what the model calls 80% probable happen 80% of the time?"""

from dataclasses import dataclass

import numpy as np

from .arrays import mean, ratio
from .bootstrap import Estimate, bootstrap_share

_BINS = 10


@dataclass(frozen=True)
class ReliabilityBin:
    exams: int
    probability: float
    observed: Estimate


@dataclass(frozen=True)
class Reliability:
    """``calibration_error`` is the mean of abs(probability - observed) over the bins, weighted by their exams.

    It has no limits: noise only ever adds to it, so those of a bootstrap would lie too high.
    """

    calibration_error: float
    bins: tuple[ReliabilityBin, ...]


def reliability(probabilities: np.ndarray, happened: np.ndarray, patients: np.ndarray) -> Reliability:
    """Ten bins of equal width, less the empty ones (Guo et al. 2017)."""
    positions = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    bins = tuple(
        ReliabilityBin(int(rows.sum()), mean(probabilities[rows]), bootstrap_share(happened[rows], patients[rows]))
        for rows in (positions == position for position in np.unique(positions))
    )
    gaps = sum(item.exams * abs(item.probability - item.observed.value) for item in bins)
    return Reliability(ratio(gaps, len(probabilities)), bins)
