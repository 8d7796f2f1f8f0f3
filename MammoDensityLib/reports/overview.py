"""What one pass over a cohort learns: its distribution of density, and the order in which to review it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..results import ExamResult

VAS_EDGES = np.linspace(0, 100, 21)


@dataclass(frozen=True)
class Overview:
    """The distributions leave out the ``unreliable`` exams, all of whose images are unfamiliar.

    ``to_review`` and ``others`` are indices of exams, least certain first. The bases count the exams by level,
    ``calibrated_on`` and, for the VAS, ``source``.
    """

    images: int
    unfamiliar: int
    unreliable: int
    categories: Counter[str]
    vas_counts: tuple[int, ...]
    vas_quartiles: tuple[float, ...]
    to_review: tuple[int, ...]
    others: tuple[int, ...]
    birads_bases: Counter[tuple[float, str | None]]
    vas_bases: Counter[tuple[float, str | None, str]]


def survey(exams: Iterable[ExamResult]) -> Overview:
    images = unfamiliar = unreliable = 0
    categories: Counter[str] = Counter()
    birads_bases: Counter[tuple[float, str | None]] = Counter()
    vas_bases: Counter[tuple[float, str | None, str]] = Counter()
    vas, doubts, flagged = [], [], []
    for exam in exams:
        images += len(exam.images)
        unfamiliar += exam.unfamiliar
        reliable = not all(image.unfamiliar for image in exam.images)
        unreliable += not reliable
        doubts.append(_doubt(exam) + exam.unfamiliar + (not reliable))
        flagged.append(bool(exam.review))
        if exam.birads:
            birads_bases[exam.birads.level, exam.birads.calibrated_on] += 1
            categories[exam.birads.category] += reliable
        if exam.vas:
            vas_bases[exam.vas.level, exam.vas.calibrated_on, exam.vas.source] += 1
            vas += [exam.vas.mean] * reliable
    order = np.argsort(np.negative(doubts), kind="stable").tolist()
    return Overview(
        images,
        unfamiliar,
        unreliable,
        +categories,
        tuple(np.histogram(vas, VAS_EDGES)[0].tolist()),
        tuple(np.quantile(vas, [0.25, 0.5, 0.75]).tolist()) if vas else (),
        tuple(index for index in order if flagged[index]),
        tuple(index for index in order if not flagged[index]),
        birads_bases,
        vas_bases,
    )


def _doubt(exam: ExamResult) -> float:
    """Below 1: the probability that the category is wrong or, without that head, the SD of the VAS as a fraction."""
    if exam.birads:
        return 1 - exam.birads.probabilities[exam.birads.category]
    return exam.vas.sd / 100 if exam.vas else 0
