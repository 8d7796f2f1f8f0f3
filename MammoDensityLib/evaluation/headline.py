"""The figures that a model card or a table of subgroups quotes, each with its limits. Field names are JSON keys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..categories import CATEGORIES, FIRST_DENSE
from ..models.outputs import ExamOutputs
from ..statistics.agreement import auc_of_codes, linear_kappa, log_losses
from ..statistics.arrays import codes, mean
from ..statistics.bootstrap import Estimate, Patients, bootstrap_each, bootstrap_mean, bootstrap_share
from ..statistics.vas_errors import covered, rmse, spearman_of_codes
from .cases import Case, birads_arrays, case_of, vas_arrays

if TYPE_CHECKING:
    from ..pipeline.scoring import Scorer


@dataclass(frozen=True)
class DenseFigures:
    """c or d against a or b, with dense as the positive."""

    accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate


@dataclass(frozen=True)
class CategoryFigures:
    """Over the exams that the readers put in one category; ``auc`` sets them against the rest."""

    exams: int
    recall: Estimate
    auc: Estimate
    coverage: Estimate
    set_size: Estimate


@dataclass(frozen=True)
class BiradsFigures:
    exams: int
    patients: int
    accuracy: Estimate
    linear_kappa: Estimate
    macro_auc: Estimate
    log_loss: Estimate
    coverage: Estimate
    set_size: Estimate
    dense: DenseFigures
    categories: Mapping[str, CategoryFigures]


def birads_figures(
    labels: np.ndarray, probabilities: np.ndarray, sets: np.ndarray, patients: Patients
) -> BiradsFigures:
    """``labels`` are 0-3; ``probabilities`` and the boolean ``sets`` are (N, 4)."""
    owners = codes(np.asarray(patients))
    predicted = probabilities.argmax(axis=1)
    right, inside, sizes = predicted == labels, sets[np.arange(len(labels)), labels], sets.sum(axis=1)
    dense = labels >= FIRST_DENSE
    right_side = dense == (predicted >= FIRST_DENSE)
    ranked = _kappa_and_aucs(labels, probabilities, owners)

    def of_category(name: str, rows: np.ndarray) -> CategoryFigures:
        return CategoryFigures(
            exams=int(rows.sum()),
            recall=bootstrap_share(right[rows], owners[rows]),
            auc=ranked[name],
            coverage=bootstrap_share(inside[rows], owners[rows]),
            set_size=bootstrap_mean(sizes[rows], owners[rows]),
        )

    return BiradsFigures(
        exams=len(labels),
        patients=len(np.unique(owners)),
        accuracy=bootstrap_share(right, owners),
        linear_kappa=ranked["kappa"],
        macro_auc=ranked["macro"],
        log_loss=bootstrap_mean(log_losses(labels, probabilities), owners),
        coverage=bootstrap_share(inside, owners),
        set_size=bootstrap_mean(sizes, owners),
        dense=DenseFigures(
            accuracy=bootstrap_share(right_side, owners),
            sensitivity=bootstrap_share(right_side[dense], owners[dense]),
            specificity=bootstrap_share(right_side[~dense], owners[~dense]),
            auc=ranked["dense"],
        ),
        categories={name: of_category(name, labels == index) for index, name in enumerate(CATEGORIES)},
    )


def _kappa_and_aucs(labels: np.ndarray, probabilities: np.ndarray, patients: np.ndarray) -> dict[str, Estimate]:
    predicted = probabilities.argmax(axis=1)
    problems = {name: (labels == index, codes(probabilities[:, index])) for index, name in enumerate(CATEGORIES)}
    problems["dense"] = labels >= FIRST_DENSE, codes(probabilities[:, FIRST_DENSE:].sum(axis=1))

    def statistics(rows: np.ndarray) -> dict[str, float]:
        aucs = {name: auc_of_codes(positive[rows], scores[rows]) for name, (positive, scores) in problems.items()}
        each = np.array([aucs[name] for name in CATEGORIES])
        return aucs | {"macro": mean(each[~np.isnan(each)]), "kappa": linear_kappa(labels[rows], predicted[rows])}

    return bootstrap_each(statistics, patients)


@dataclass(frozen=True)
class VasFigures:
    """In VAS points, over ``count`` exams or images. A positive ``bias`` means that the model reads higher."""

    count: int
    patients: int
    rmse: Estimate
    mean_absolute_error: Estimate
    bias: Estimate
    spearman: Estimate
    coverage: Estimate
    interval_width: Estimate


def vas_figures(labels: np.ndarray, means: np.ndarray, intervals: np.ndarray, patients: Patients) -> VasFigures:
    """``intervals`` is (N, 2)."""
    owners, coded_labels, coded_means = codes(np.asarray(patients)), codes(labels), codes(means)

    def statistics(rows: np.ndarray) -> dict[str, float]:
        return {
            "rmse": rmse(labels[rows], means[rows]),
            "spearman": spearman_of_codes(coded_labels[rows], coded_means[rows]),
        }

    return VasFigures(
        count=len(labels),
        patients=len(np.unique(owners)),
        mean_absolute_error=bootstrap_mean(np.abs(means - labels), owners),
        bias=bootstrap_mean(means - labels, owners),
        coverage=bootstrap_share(covered(labels, intervals), owners),
        interval_width=bootstrap_mean(intervals[:, 1] - intervals[:, 0], owners),
        **bootstrap_each(statistics, owners),
    )


@dataclass(frozen=True)
class Headline:
    """By exam. A part is ``None`` when the model lacks that head or no exam has that label."""

    birads: BiradsFigures | None
    vas: VasFigures | None


def headline_of(cases: Sequence[Case]) -> Headline:
    return Headline(
        birads_figures(*birads_arrays(cases)) if any(case.birads for case in cases) else None,
        vas_figures(*vas_arrays(cases)) if any(case.vas for case in cases) else None,
    )


def headline_figures(exams: Iterable[ExamOutputs], scorer: "Scorer") -> Headline:
    """Score exams as ``analyze`` does, and measure them against the labels that their images carry."""
    return headline_of([case_of(exam, scorer.score(exam)) for exam in exams if exam.images])
