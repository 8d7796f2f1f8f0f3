"""The maps that a profile applies to a model's outputs, image by image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..uncertainty.vas_estimates import BINS, VasEstimates

Matrix = tuple[tuple[float, ...], ...]


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))


def times(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``rows @ weights.T`` without BLAS, whose threads slow thousands of small products tenfold on a busy CPU."""
    return np.einsum("nf,kf->nk", rows, weights)


def check_width(features: np.ndarray, stored: Sequence[float]) -> None:
    if features.shape[-1] != len(stored):
        raise MammoDensityError(
            f"The site profile is damaged: it has {len(stored)} features, and its model has {features.shape[-1]}. "
            "Calibrate to your site again."
        )


def as_matrix(array: np.ndarray) -> Matrix:
    return tuple(map(tuple, array.tolist()))


_IDENTITY = as_matrix(np.eye(len(CATEGORIES)))


@dataclass(frozen=True)
class LastLayer:
    """p = softmax(A z + W f + b) for logits z and features f. Most fits have no W. The default is the identity."""

    logit_weight: Matrix = _IDENTITY
    bias: tuple[float, ...] = (0.0,) * len(CATEGORIES)
    feature_weight: Matrix | None = None

    def __post_init__(self) -> None:
        count = len(CATEGORIES)
        if np.shape(self.logit_weight) != (count, count):
            raise ValueError(f"the logits' weight is not {count} by {count}")
        columns = np.column_stack([self.logit_weight, self.bias])
        if self.feature_weight is not None:
            columns = np.column_stack([columns, self.feature_weight])
        if not np.isfinite(columns).all():
            raise ValueError("a weight of the last layer is not finite")

    def logits(self, features: np.ndarray, logits: np.ndarray) -> np.ndarray:
        adapted = logits @ np.transpose(self.logit_weight) + self.bias
        if self.feature_weight is None:
            return adapted
        check_width(features, self.feature_weight[0])
        return adapted + times(features, np.array(self.feature_weight))

    def probabilities(self, features: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return softmax(self.logits(features, logits))

    def weakened(self, strength: float) -> "LastLayer":
        """The layer that moves the logits by this share of the way."""
        return LastLayer(
            as_matrix(strength * np.array(self.logit_weight) + (1 - strength) * np.array(_IDENTITY)),
            tuple(strength * bias for bias in self.bias),
            self.feature_weight and as_matrix(strength * np.array(self.feature_weight)),
        )


@dataclass(frozen=True)
class VasScale:
    """The site's VAS is ``offset + slope * mean``, and each distribution is ``spread`` times as wide around it."""

    offset: float = 0.0
    slope: float = 1.0
    spread: float = 1.0

    def __post_init__(self) -> None:
        if not (np.isfinite([self.offset, self.slope, self.spread]).all() and self.slope > 0 and self.spread > 0):
            raise ValueError(f"{self} is no correction of a VAS scale")

    def means(self, means: np.ndarray) -> np.ndarray:
        return np.clip(self.offset + self.slope * means, BINS[0], BINS[-1])

    def correct(self, estimates: VasEstimates) -> VasEstimates:
        if self == VasScale():
            return estimates
        mean = self.means(estimates.mean)
        return VasEstimates(
            mean,
            self.spread * estimates.sd,
            _moved(estimates, mean, self.spread),
            self.spread * estimates.uncertainty,
            estimates.fell_back,
        )


@dataclass(frozen=True)
class DenseScale:
    """The reader's share of dense tissue is ``factor * expit(shift + slope * logit(share))``, and at most all."""

    factor: float = 1.0
    shift: float = 0.0
    slope: float = 1.0

    def __post_init__(self) -> None:
        if not (np.isfinite([self.factor, self.shift, self.slope]).all() and self.factor > 0 and self.slope > 0):
            raise ValueError(f"{self} is no correction of percent dense")

    def percents(self, percents: np.ndarray) -> np.ndarray:
        dense, fatty = (np.clip(part / 100, 0, 1) ** self.slope for part in (percents, 100 - percents))
        return np.minimum(100 * self.factor * dense / (dense + np.exp(-self.shift) * fatty), 100)

    def share(self, share: float) -> float:
        return float(self.percents(np.array(100 * share))) / 100


def dense_spread(percents: np.ndarray) -> np.ndarray:
    """How the error of percent dense varies: most at a half, as a proportion's does, and never by less than half."""
    shares = np.clip(percents / 100, 0.07, 0.93)
    return 2 * np.sqrt(shares * (1 - shares))


def dense_intervals(percents: np.ndarray, threshold: float | None) -> np.ndarray:
    """Low and high in the last axis. Without a conformal ``threshold``, they rule nothing out."""
    reach = (np.inf if threshold is None else threshold) * dense_spread(percents)
    return np.clip(np.stack([percents - reach, percents + reach], axis=-1), 0, 100)


def _moved(estimates: VasEstimates, mean: np.ndarray, spread: float) -> np.ndarray:
    """Read each old CDF where the new bins' edges came from. What falls off the scale stays in the end bins."""
    origins = estimates.mean[:, None] + (BINS[:-1] + 0.5 - mean[:, None]) / spread
    position = np.clip(origins - (BINS[0] - 0.5), 0, len(BINS))
    index = np.minimum(position.astype(int), len(BINS) - 1)
    rows = np.arange(len(mean))[:, None]
    masses = estimates.distribution
    cumulative = masses.cumsum(axis=1)[rows, index] - (index + 1 - position) * masses[rows, index]
    return np.maximum(np.diff(cumulative, axis=1, prepend=0, append=1), 0)
