"""What one pass over a cohort learns: its distribution of density, and the order in which to review it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..results import ExamResult

VAS_EDGES = np.linspace(0, 100, 21)


@dataclass(frozen=True)
class Overview:
    """The distributions leave out the ``unreliable`` exams, all of whose images are unfamiliar.

    ``to_review`` and ``others`` are indices of exams, least certain first. The bases count the exams by level,
    ``calibrated_on`` and, for the VAS, ``source``. ``courses`` are the indices of each woman's dated exams, if one
    of them has a prior; women with a change beyond noise come first.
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
    dense_counts: tuple[int, ...]
    dense_quartiles: tuple[float, ...]
    edited: int
    codes: Counter[str]
    courses: tuple[tuple[int, ...], ...]


def survey(exams: Iterable[ExamResult]) -> Overview:
    images = unfamiliar = unreliable = edited = 0
    categories: Counter[str] = Counter()
    birads_bases: Counter[tuple[float, str | None]] = Counter()
    vas_bases: Counter[tuple[float, str | None, str]] = Counter()
    codes: Counter[str] = Counter()
    vas, dense, doubts, flagged = [], [], [], []
    dated, beyond_noise = defaultdict(list), dict[str | None, bool]()
    for index, exam in enumerate(exams):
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
        if exam.area:
            dense += [exam.area.percent_dense] * reliable
            edited += exam.area.source == "edited"
        codes.update(dict.fromkeys(exam.review_codes, 1))
        if exam.study_date:
            dated[exam.patient_id].append(index)
        if exam.change:
            beyond_noise[exam.patient_id] = beyond_noise.get(exam.patient_id) or bool(exam.change.beyond_noise)
    order = np.argsort(np.negative(doubts), kind="stable").tolist()
    return Overview(
        images,
        unfamiliar,
        unreliable,
        +categories,
        *_distribution(vas),
        tuple(index for index in order if flagged[index]),
        tuple(index for index in order if not flagged[index]),
        birads_bases,
        vas_bases,
        *_distribution(dense),
        edited,
        codes,
        tuple(tuple(dated[patient]) for patient in sorted(beyond_noise, key=lambda patient: not beyond_noise[patient])),
    )


def _distribution(percentages: list[float]) -> tuple[tuple[int, ...], tuple[float, ...]]:
    quartiles = np.quantile(percentages, [0.25, 0.5, 0.75]).tolist() if percentages else []
    return tuple(np.histogram(percentages, VAS_EDGES)[0].tolist()), tuple(quartiles)


def _doubt(exam: ExamResult) -> float:
    """Below 1: the probability that the category is wrong or, without that head, the SD of the VAS as a fraction."""
    if exam.birads:
        return 1 - exam.birads.probabilities[exam.birads.category]
    return exam.vas.sd / 100 if exam.vas else 0
