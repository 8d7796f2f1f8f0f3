"""The assessments of Squires et al. (section 2.7), and two that the paper lacks: coverage, and a baseline for
the uncertainty. Arrays have a row for each image, in VAS points.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .arrays import codes, correlation, mean, ranks_of_codes
from .bootstrap import DRAWS, Estimate, Patients, bootstrap_each

WINDOW_POINTS = 10
UNCERTAINTY_BINS = 6
_DENSITY_DEGREE = 3  # The paper's error rises with density and falls again, not symmetrically.


def rmse(labels: np.ndarray, predicted: np.ndarray) -> float:
    return math.sqrt(mean(np.subtract(labels, predicted) ** 2))


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    return spearman_of_codes(codes(first), codes(second))


def spearman_of_codes(first: np.ndarray, second: np.ndarray) -> float:
    return correlation(ranks_of_codes(first), ranks_of_codes(second))


def covered(labels: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    return (intervals[:, 0] <= labels) & (labels <= intervals[:, 1])


def coverage(labels: np.ndarray, intervals: np.ndarray) -> float:
    """The share of labels inside their intervals, (N, 2)."""
    return mean(covered(labels, intervals))


@dataclass(frozen=True)
class Window:
    """The images whose label is at least ``start`` and less than ten points above it; the last includes 100."""

    start: int
    count: int
    rmse: float


def sliding_rmse(labels: np.ndarray, predicted: np.ndarray) -> tuple[Window, ...]:
    """Figure 1: the RMSE in a 10-point window of the label, at a stride of 1."""
    points = np.clip(labels, 0, 99).astype(int)
    counts, squares = (
        np.convolve(np.bincount(points, weights, minlength=100), np.ones(WINDOW_POINTS), mode="valid")
        for weights in (None, (labels - predicted) ** 2)
    )
    return tuple(
        Window(start, int(count), math.sqrt(square / count) if count else math.nan)
        for start, (count, square) in enumerate(zip(counts, squares, strict=True))
    )


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    rmse: float
    spearman: float


def against_each_other(values: Mapping[str, np.ndarray]) -> tuple[Pair, ...]:
    """Table 2, for predictions, and Figure 4, for uncertainties: every pair of read-outs or models."""
    return tuple(
        Pair(first, second, rmse(values[first], values[second]), spearman(values[first], values[second]))
        for first, second in combinations(values, 2)
    )


def gap_to_other_views(predicted: np.ndarray, exams: Patients, views: Patients | None = None) -> np.ndarray:
    """Figure 6: each image's distance from the mean of its exam's other views; NaN when there are none.

    Images of an exam that have the same entry in ``views`` are repeats of one view, and count as one.
    """
    exam = codes(np.asarray(exams))
    view = np.arange(len(exam)) if views is None else codes(exam * len(exam) + codes(np.asarray(views)))
    repeats = np.bincount(view)[view]
    own = np.bincount(view, predicted)[view] / repeats
    others = np.rint(np.bincount(exam, 1 / repeats))[exam] - 1
    others_total = np.bincount(exam, predicted / repeats)[exam] - own
    return np.abs(predicted - others_total / np.where(others > 0, others, np.nan))


def reader_disagreement(readers: Sequence[Sequence[float]]) -> np.ndarray:
    """The mean absolute difference between two of an image's readers; NaN with fewer than two."""
    differences = ([abs(first - second) for first, second in combinations(scores, 2)] for scores in readers)
    return np.array([sum(pairs) / len(pairs) if pairs else math.nan for pairs in differences])


@dataclass(frozen=True)
class UncertaintyBin:
    """``uncertainty`` is the bin's range. ``box`` holds the 5th, 25th, 50th, 75th and 95th percentiles."""

    uncertainty: tuple[float, float]
    count: int
    mean: Estimate
    box: tuple[float, ...]


@dataclass(frozen=True)
class Trend:
    """How an absolute difference grows with uncertainty: their rank correlation, and the paper's bins."""

    spearman: Estimate
    bins: tuple[UncertaintyBin, ...]


def uncertainty_trend(
    uncertainty: np.ndarray, differences: np.ndarray, patients: Patients, *, draws: int = DRAWS
) -> Trend:
    """Figures 5, 6 and A3: ``differences`` to the labels, the other views or a regression model, by uncertainty.

    The six bins hold equal numbers of images. Ties stay together, so there can be fewer. Rows with NaN are left out.
    """
    known = np.isfinite(differences)
    if not known.any():
        return Trend(Estimate(math.nan), ())
    uncertainty, differences, patients = uncertainty[known], np.abs(differences[known]), np.asarray(patients)[known]
    edges = np.quantile(uncertainty, np.arange(1, UNCERTAINTY_BINS) / UNCERTAINTY_BINS)
    bins = codes(np.searchsorted(edges, uncertainty))
    count = bins.max() + 1
    coded_uncertainty, coded_differences = codes(uncertainty), codes(differences)

    def statistics(rows: np.ndarray) -> dict[int | str, float]:
        drawn = bins[rows]
        sizes = np.bincount(drawn, minlength=count)
        means = np.bincount(drawn, differences[rows], minlength=count) / np.where(sizes, sizes, np.nan)
        return dict(enumerate(means)) | {"all": spearman_of_codes(coded_uncertainty[rows], coded_differences[rows])}

    def describe(index: int) -> UncertaintyBin:
        inside = bins == index
        span = float(uncertainty[inside].min()), float(uncertainty[inside].max())
        box = np.percentile(differences[inside], [5, 25, 50, 75, 95])
        return UncertaintyBin(span, int(inside.sum()), estimates[index], tuple(box.tolist()))

    estimates = bootstrap_each(statistics, patients, draws=draws)
    return Trend(estimates["all"], tuple(describe(index) for index in range(count)))


@dataclass(frozen=True)
class ErrorRanking:
    """Rank correlations with the absolute error. ``gain`` is the paired difference of the other two."""

    uncertainty: Estimate
    density: Estimate
    gain: Estimate


def error_ranking(
    uncertainty: np.ndarray, labels: np.ndarray, predicted: np.ndarray, patients: Patients, *, draws: int = DRAWS
) -> ErrorRanking:
    """Does uncertainty rank errors better than the predicted density alone?

    The baseline is a cubic in the predicted density, fitted to these same errors. That favours the baseline, so a
    gain above zero is conservative.
    """
    errors = np.abs(labels - predicted)
    densities, density_of_row = np.unique(predicted, return_inverse=True)
    powers = np.vander(densities / 50 - 1, _DENSITY_DEGREE + 1)
    expected_errors = (powers @ np.linalg.lstsq(powers[density_of_row], errors)[0])[density_of_row]
    coded_errors, coded_uncertainty, coded_density = codes(errors), codes(uncertainty), codes(expected_errors)

    def statistics(rows: np.ndarray) -> dict[str, float]:
        ranks = ranks_of_codes(coded_errors[rows])
        own, baseline = (correlation(ranks_of_codes(by[rows]), ranks) for by in (coded_uncertainty, coded_density))
        return {"uncertainty": own, "density": baseline, "gain": own - baseline}

    return ErrorRanking(**bootstrap_each(statistics, patients, draws=draws))
