"""Reading a classification head: a softmax over the 100 VAS bins (Squires et al., section 2.5)."""

import numpy as np

from .distributions import INNER_EDGES, masses, moments, with_fit
from .vas_estimates import BINS, VasEstimates

_MIRROR = 101.0
_LEAST_FITTED_SD = 0.1  # Narrower than this is one bin, whose likelihood has no maximum.
_NEWTON_STEPS = 4  # From a start within 1.5%, enough for double precision.


def distribution_free(logits: np.ndarray) -> VasEstimates:
    """The expectation and the SD over the bins (equations 1 and 2)."""
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    distribution = weights / weights.sum(axis=1, keepdims=True)
    mean, sd = moments(distribution)
    return VasEstimates(mean, sd, distribution, sd, np.zeros(len(mean), dtype=bool))


def gamma(logits: np.ndarray) -> VasEstimates:
    """A gamma distribution (equation 3) on x or on 101 - x, whichever has the lower Kolmogorov-Smirnov statistic."""
    free = distribution_free(logits)
    fitted = free.sd >= _LEAST_FITTED_SD
    observed = free.distribution[fitted]
    mean, sd, distribution, distance = _described(observed)
    mirrored_mean, mirrored_sd, mirrored, mirrored_distance = _described(observed[:, ::-1])
    # A symmetric output fits both ways equally, and rounding must not choose between them.
    flip = mirrored_distance < distance - 1e-9
    mean[flip], sd[flip], distribution[flip] = _MIRROR - mirrored_mean[flip], mirrored_sd[flip], mirrored[flip, ::-1]
    return with_fit(free, fitted, mean, sd, distribution)


def fit_gamma(distribution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape k and scale of greatest likelihood, at location 0: ln k - digamma(k) = ln E[x] - E[ln x]."""
    from scipy.special import digamma, polygamma

    mean = distribution @ BINS
    gap = np.log(mean) - distribution @ np.log(BINS)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(_NEWTON_STEPS):
        shape -= (np.log(shape) - digamma(shape) - gap) / (1 / shape - polygamma(1, shape))
    return shape, mean / shape


def _described(observed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fit's mean, SD and masses, and its largest distance from the observed CDF at the bins' upper edges."""
    from scipy.special import gammainc

    shape, scale = fit_gamma(observed)
    cumulative = gammainc(shape[:, None], (BINS + 0.5) / scale[:, None])
    distance = np.abs(cumulative - observed.cumsum(axis=1)).max(axis=1)
    return shape * scale, np.sqrt(shape) * scale, masses(cumulative[:, : len(INNER_EDGES)]), distance
