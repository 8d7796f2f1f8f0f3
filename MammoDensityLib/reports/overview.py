"""What one pass over a cohort learns: its distribution of density, and the order in which to review it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..results import ExamResult
from .review_order import rank_of

VAS_EDGES = np.linspace(0, 100, 21)


@dataclass(frozen=True)
class Overview:
    """The distributions leave out the ``unreliable`` exams, all of whose images are unfamiliar.

    ``to_review``, ``borderline`` and ``others`` are indices of exams, in order. The bases count the exams by level,
    ``calibrated_on`` and, for the VAS, ``source``. ``courses`` are the indices of each woman's dated exams, if one
    of them has a prior; women with a change beyond noise come first. ``unweighted`` images count towards no
    exam. ``women`` and ``without_patient`` count only what is reliable.
    """

    images: int
    unfamiliar: int
    unreliable: int
    categories: Counter[str]
    vas_counts: tuple[int, ...]
    vas_quartiles: tuple[float, ...]
    to_review: tuple[int, ...]
    borderline: tuple[int, ...]
    others: tuple[int, ...]
    birads_bases: Counter[tuple[float, str | None]]
    vas_bases: Counter[tuple[float, str | None, str]]
    dense_counts: tuple[int, ...]
    dense_quartiles: tuple[float, ...]
    edited: int
    codes: Counter[str]
    courses: tuple[tuple[int, ...], ...]
    area_bases: Counter[tuple[float, str | None]]
    unweighted: int
    women: int
    without_patient: int


def survey(exams: Iterable[ExamResult]) -> Overview:
    images = unfamiliar = unreliable = edited = unweighted = 0
    patients: Counter[str | None] = Counter()
    area_bases: Counter[tuple[float, str | None]] = Counter()
    categories: Counter[str] = Counter()
    birads_bases: Counter[tuple[float, str | None]] = Counter()
    vas_bases: Counter[tuple[float, str | None, str]] = Counter()
    codes: Counter[str] = Counter()
    vas, dense, ranks, lists = [], [], [], []
    dated, beyond_noise = defaultdict(list), dict[str | None, bool]()
    for index, exam in enumerate(exams):
        images += len(exam.images)
        unfamiliar += exam.unfamiliar
        reliable = not all(image.unfamiliar for image in exam.images)
        unreliable += not reliable
        unweighted += sum(not image.weight for image in exam.images)
        patients[exam.patient_id] += reliable
        ranks.append(rank_of(exam))
        lists.append("review" if exam.needs_review else "borderline" if exam.birads and exam.birads.borderline else "")
        if exam.birads:
            birads_bases[exam.birads.level, exam.birads.calibrated_on] += 1
            categories[exam.birads.category] += reliable
        if exam.vas:
            vas_bases[exam.vas.level, exam.vas.calibrated_on, exam.vas.source] += 1
            vas += [exam.vas.mean] * reliable
        if exam.area:
            dense += [exam.area.percent_dense] * reliable
            edited += exam.area.source == "edited"
            if exam.area.level:
                area_bases[exam.area.level, exam.area.calibrated_on] += 1
        codes.update(dict.fromkeys(exam.open_codes, 1))
        if exam.study_date:
            dated[exam.patient_id].append(index)
        if exam.change:
            beyond_noise[exam.patient_id] = beyond_noise.get(exam.patient_id) or bool(exam.change.beyond_noise)
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    return Overview(
        images,
        unfamiliar,
        unreliable,
        +categories,
        *_distribution(vas),
        tuple(index for index in order if lists[index] == "review"),
        tuple(index for index in order if lists[index] == "borderline"),
        tuple(index for index in order if not lists[index]),
        birads_bases,
        vas_bases,
        *_distribution(dense),
        edited,
        codes,
        tuple(tuple(dated[patient]) for patient in sorted(beyond_noise, key=lambda patient: not beyond_noise[patient])),
        area_bases,
        unweighted,
        len((+patients).keys() - {None}),
        patients[None],
    )


def _distribution(percentages: list[float]) -> tuple[tuple[int, ...], tuple[float, ...]]:
    quartiles = np.quantile(percentages, [0.25, 0.5, 0.75]).tolist() if percentages else []
    return tuple(np.histogram(percentages, VAS_EDGES)[0].tolist()), tuple(quartiles)
