"""Matthews et al., Appendix E3: does the model give each category as often as the readers do?

Counts are arrays over a-d, and the readers are the reference.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from ..categories import CATEGORIES
from .bootstrap import Estimate, Patients, percentile_limits, resamples

_MOST_EXACT = 50


def category_counts(categories: np.ndarray) -> np.ndarray:
    return np.bincount(categories, minlength=len(CATEGORIES))


def kl_divergence(model: np.ndarray, readers: np.ndarray) -> float:
    """KL(model || readers) = sum m ln(m / r), in nats. Infinite if the model gives a category that no reader does."""
    return float(special.rel_entr(model / model.sum(), readers / readers.sum()).sum())


@dataclass(frozen=True)
class Significance:
    statistic: float = math.nan
    p_value: float = math.nan


def chi_square(model: np.ndarray, readers: np.ndarray) -> Significance:
    """Pearson's goodness of fit, with the readers' counts as the expected ones, over the categories in use."""
    used = readers > 0
    if used.sum() < 2 or model[~used].any():
        return Significance()
    return Significance(*map(float, stats.chisquare(model[used], readers[used])))


def wilcoxon_below(first: np.ndarray, second: np.ndarray) -> float:
    """P of the one-sided signed-rank test that ``first`` tends to be the lower. Equal pairs are left out."""
    differences = (first - second)[first != second]
    if len(differences) > _MOST_EXACT:
        return float(stats.wilcoxon(differences, alternative="less").pvalue)
    # Nearly all differences are tied at one category. SciPy is exact with ties only for 13 pairs, and slowly.
    doubled_ranks = (2 * stats.rankdata(np.abs(differences))).astype(int)
    chances = np.ones(1)
    for rank in doubled_ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return float(chances[: doubled_ranks[differences > 0].sum() + 1].sum()) if len(differences) else math.nan


@dataclass(frozen=True)
class Distributions:
    """A row of Table E1, and the tests that the model reads lower or higher than the readers."""

    readers: tuple[int, ...]
    model: tuple[int, ...]
    kl_divergence: Estimate
    chi_square: Significance
    p_underestimates: float
    p_overestimates: float


def compare_distributions(labels: np.ndarray, predicted: np.ndarray, patients: Patients) -> Distributions:
    readers, model = category_counts(labels), category_counts(predicted)
    return Distributions(
        tuple(readers.tolist()),
        tuple(model.tolist()),
        percentile_limits(kl_divergence(model, readers), _kl_replicates(labels, predicted, patients)),
        chi_square(model, readers),
        wilcoxon_below(predicted, labels),
        wilcoxon_below(labels, predicted),
    )


def kl_t_test(labels: np.ndarray, before: np.ndarray, after: np.ndarray, patients: Patients) -> Significance:
    """The two-sided, two-sample t test between two KLs; t is positive when ``after`` is nearer to the readers.

    Each KL's standard error is the SD of its finite bootstrap draws. As in the paper, the test ignores that both
    come from the same exams.
    """
    count = len(np.unique(patients))
    samples: list[float] = []
    for predicted in (before, after):
        value = kl_divergence(category_counts(predicted), category_counts(labels))
        replicates = _kl_replicates(labels, predicted, patients)
        finite = replicates[np.isfinite(replicates)]
        if not math.isfinite(value) or 2 * len(finite) <= len(replicates):
            return Significance()
        samples += [value, finite.std(ddof=1) * math.sqrt(count), count]
    if not (samples[1] or samples[4]):
        return Significance()
    return Significance(*map(float, stats.ttest_ind_from_stats(*samples, equal_var=False)))


def _kl_replicates(labels: np.ndarray, predicted: np.ndarray, patients: Patients) -> np.ndarray:
    draws = resamples(patients)
    return np.array([kl_divergence(category_counts(predicted[rows]), category_counts(labels[rows])) for rows in draws])
