"""Figures before and after adaptation, with paired intervals from a bootstrap by patient."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ..statistics.bootstrap import Estimate, bootstrap_each
from ..statistics.vas_errors import covered, rmse
from ..uncertainty.conformal import Calibration
from .sample import Sample

Statistics = Callable[[np.ndarray], Mapping[str, float]]


@dataclass(frozen=True)
class Comparison:
    before: Estimate
    after: Estimate
    change: Estimate


@dataclass(frozen=True)
class HeadFit:
    """What was fitted to one head, to how much, and how it did on patients that it had not seen."""

    method: str
    patients: int
    exams: int
    images: int
    figures: Mapping[str, Comparison]


@dataclass(frozen=True)
class MixFit:
    """The shares of a to d that were ``wanted``, and the sample's without and with the profile.

    ``changed`` is the share of its exams that the profile puts in another category.
    """

    patients: int
    exams: int
    images: int
    wanted: tuple[float, ...]
    before: tuple[float, ...]
    after: tuple[float, ...]
    changed: float


def compare(method: str, sample: Sample, before: Statistics, after: Statistics) -> HeadFit:
    """``before`` and ``after`` give named figures for the exams in some rows."""

    def statistics(rows: np.ndarray) -> dict[tuple[str, int], float]:
        old, new = before(rows), after(rows)
        triples = {name: (old[name], new[name], new[name] - old[name]) for name in old}
        return {(name, column): triple[column] for name, triple in triples.items() for column in range(3)}

    estimates = bootstrap_each(statistics, sample.patients)
    figures = {name: Comparison(*(estimates[name, column] for column in range(3))) for name, _ in estimates}
    return HeadFit(method, sample.patient_count, len(sample.labels), len(sample.logits), figures)


def percent_statistics(labels: np.ndarray, means: np.ndarray, limits: np.ndarray) -> Statistics:
    errors, inside, widths = means - labels, covered(labels, limits), limits[:, 1] - limits[:, 0]
    return lambda rows: {
        "rmse": rmse(labels[rows], means[rows]),
        "bias": errors[rows].mean(),
        "coverage": inside[rows].mean(),
        "width": widths[rows].mean(),
    }


def held_out_regions(
    sample: Sample, folds: np.ndarray, scores: np.ndarray, level: float, regions: Callable[[float | None], np.ndarray]
) -> np.ndarray:
    """Each exam's row of ``regions(threshold)``, its set or interval, at the threshold of the other folds' patients."""
    chosen = sample.representatives
    others = (Calibration("", tuple(scores[chosen[folds[chosen] != fold]])) for fold in range(folds.max() + 1))
    return np.array([regions(calibration.threshold(level)) for calibration in others])[folds, np.arange(len(folds))]


def calibration_of(sample: Sample, scores: np.ndarray, calibrated_on: str) -> Calibration:
    """One exam's score for each patient. Sorting cuts the link between a score and a patient."""
    return Calibration(calibrated_on, tuple(np.sort(scores[sample.representatives]).tolist()))
