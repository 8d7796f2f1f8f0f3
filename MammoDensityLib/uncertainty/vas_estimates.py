"""VAS estimates, their mixtures and their intervals."""

from dataclasses import dataclass

import numpy as np

BINS = np.arange(1.0, 101.0)
_LEAST_SD = 1.0  # One bin: a one-hot output must not give an interval of no width or an infinite score.


@dataclass(frozen=True, eq=False)
class VasEstimates:
    """A batch: ``mean`` and ``sd`` are (N,), and ``distribution`` is (N, 100) over ``BINS``.

    ``uncertainty`` is the score of Squires et al., which is the SD in all read-outs but one. ``fell_back`` marks
    the rows whose fit failed, and which hold the distribution-free values.
    """

    mean: np.ndarray
    sd: np.ndarray
    distribution: np.ndarray
    uncertainty: np.ndarray
    fell_back: np.ndarray


def mix(estimates: VasEstimates, weights: np.ndarray) -> VasEstimates:
    """One mixture for each row of ``weights``, (M, N).

    Views of one woman share their errors, so more views never narrow the mixture, and disagreement widens it.
    """
    mean = weights @ estimates.mean
    sd = np.sqrt(np.maximum(weights @ (estimates.sd**2 + estimates.mean**2) - mean**2, 0))
    return VasEstimates(mean, sd, weights @ estimates.distribution, sd, weights @ estimates.fell_back > 0)


def interval_scores(estimates: VasEstimates, labels: np.ndarray) -> np.ndarray:
    """Errors in units of the model's own SD, which a ``Calibration`` stores."""
    return np.abs(labels - estimates.mean) / np.maximum(estimates.sd, _LEAST_SD)


def intervals(estimates: VasEstimates, level: float, threshold: float | None) -> np.ndarray:
    """Limits, (N, 2): the mean +- threshold SDs or, without a conformal threshold, the equal-tailed quantiles."""
    if threshold is not None:
        reach = threshold * np.maximum(estimates.sd, _LEAST_SD)
        return np.clip(np.stack([estimates.mean - reach, estimates.mean + reach], axis=1), 0, 100)
    lower, upper = (_quantile(estimates.distribution, share) for share in ((1 - level) / 2, (1 + level) / 2))
    return np.clip(np.stack([np.minimum(lower, estimates.mean), np.maximum(upper, estimates.mean)], axis=1), 0, 100)


def _quantile(distribution: np.ndarray, share: float) -> np.ndarray:
    """Each bin's mass is spread evenly over its width."""
    cumulative = distribution.cumsum(axis=1)
    index = np.minimum((cumulative < share).sum(axis=1), len(BINS) - 1)
    rows = np.arange(len(index))
    excess = (cumulative[rows, index] - share) / np.maximum(distribution[rows, index], 1e-12)
    return BINS[index] + 0.5 - np.clip(excess, 0, 1)
