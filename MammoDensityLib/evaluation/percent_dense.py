"""Percent dense against a user's own figures, such as those of Cumulus or LIBRA. Field names are JSON keys."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..io.mammogram import Exam, ImageInfo, info_of
from ..io.tables.labels import percent_dense_cell, percent_dense_label
from ..results import ImageResult
from ..statistics.arrays import codes, correlation
from ..statistics.bootstrap import Estimate, bootstrap_each, bootstrap_mean
from ..statistics.vas_errors import rmse, spearman_of_codes
from ..storage.documents import NOT_STORED

_AGREEMENT_SDS = 1.96


@dataclass(frozen=True, slots=True)
class Measured:
    """One exam: the user's figure and ours, for the exam and for each image that has both."""

    exam: tuple[float, float]
    images: tuple[tuple[float, float], ...]
    edited_images: int


@dataclass(frozen=True)
class PercentDenseFigures:
    """In percentage points, over ``count`` exams or images. A positive ``bias`` means that we measure higher.

    ``lower_limit`` and ``upper_limit`` are Bland and Altman's limits of agreement.
    """

    count: int
    patients: int
    rmse: Estimate
    mean_absolute_error: Estimate
    bias: Estimate
    spearman: Estimate
    pearson: Estimate
    lower_limit: Estimate
    upper_limit: Estimate


@dataclass(frozen=True)
class PercentDenseAssessment(PercentDenseFigures):
    """``points`` has the user's figure and ours for each image."""

    by_image: PercentDenseFigures
    edited_images: int
    points: np.ndarray = field(metadata=NOT_STORED, compare=False)


def has_percent_dense(exam: Exam) -> bool:
    return any(percent_dense_label(info_of(image)) is not None for image in exam.images)


def percent_dense_problems(exams: Iterable[Exam]) -> Iterator[str]:
    figures = set()
    for exam in exams:
        for info in filter(percent_dense_cell, map(info_of, exam.images)):
            if (figure := percent_dense_label(info)) is None:
                cell = percent_dense_cell(info)
                yield f"Row {info.labels.row}: percent_dense is {cell!r}; expected a percentage from 0 to 100."
                continue
            figures.add(figure)
            if exam.patient_id is None:
                yield f"Row {info.labels.row}: no patient in the table or the headers; fill in patient_id."
    if len(figures) > 2 and max(figures) <= 1:
        yield "Every percent_dense is 1 or less, like a fraction; expected percentages from 0 to 100."


def measured(infos: Sequence[ImageInfo], results: Sequence[ImageResult]) -> Measured | None:
    """Like with like: studies often measure one view, so both means are over the images that have both figures."""
    views, edited = defaultdict(list), 0
    for index, (info, result) in enumerate(zip(infos, results, strict=True)):
        if result.area and (label := percent_dense_label(info)) is not None:
            view = (info.laterality, info.view) if info.laterality and info.view else index
            views[view].append((label, result.area.percent_dense))
            edited += result.area.source == "edited"
    if not views:
        return None
    theirs, ours = np.mean([np.mean(pairs, axis=0) for pairs in views.values()], axis=0).tolist()
    return Measured((theirs, ours), tuple(pair for pairs in views.values() for pair in pairs), edited)


def figures_by_exam(exams: Sequence[tuple[str, Measured]]) -> PercentDenseFigures | None:
    """``exams`` are paired with their patients."""
    return _figures([(patient, exam.exam) for patient, exam in exams]) if exams else None


def assess_percent_dense(exams: Sequence[tuple[str, Measured]]) -> PercentDenseAssessment | None:
    if not exams:
        return None
    images = [(patient, pair) for patient, exam in exams for pair in exam.images]
    return PercentDenseAssessment(
        **vars(figures_by_exam(exams)),
        by_image=_figures(images),
        edited_images=sum(exam.edited_images for _, exam in exams),
        points=np.array([pair for _, pair in images]),
    )


def _figures(pairs: Sequence[tuple[str, tuple[float, float]]]) -> PercentDenseFigures:
    patients = codes(np.array([patient for patient, _ in pairs]))
    theirs, ours = np.array([pair for _, pair in pairs]).T
    differences, coded_theirs, coded_ours = ours - theirs, codes(theirs), codes(ours)

    def statistics(rows: np.ndarray) -> dict[str, float]:
        bias = differences[rows].mean()
        reach = _AGREEMENT_SDS * differences[rows].std(ddof=1) if len(rows) > 1 else np.nan
        return {
            "rmse": rmse(theirs[rows], ours[rows]),
            "spearman": spearman_of_codes(coded_theirs[rows], coded_ours[rows]),
            "pearson": correlation(theirs[rows], ours[rows]),
            "lower_limit": bias - reach,
            "upper_limit": bias + reach,
        }

    return PercentDenseFigures(
        count=len(pairs),
        patients=len(np.unique(patients)),
        mean_absolute_error=bootstrap_mean(np.abs(differences), patients),
        bias=bootstrap_mean(differences, patients),
        **bootstrap_each(statistics, patients),
    )
