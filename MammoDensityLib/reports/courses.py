"""A woman's exams over time, laid out for a plot."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from ..results import ExamResult


@dataclass(frozen=True)
class Point:
    """``time`` runs from 0 to 1. ``value`` is the VAS or, without one, percent dense.

    ``noise`` is the range in which the value would lie if nothing had changed since the prior exam.
    """

    exam: ExamResult
    time: float
    value: float
    noise: tuple[float, float] | None


def course(exams: Sequence[ExamResult]) -> list[Point]:
    """Oldest first."""
    dated = []
    for exam in exams:
        with suppress(TypeError, ValueError):  # A caller's own ImageInfo may hold anything.
            dated.append((date.fromisoformat(exam.study_date or "").toordinal(), exam))
    dated.sort(key=lambda pair: pair[0])
    return [_point(exam, (day - dated[0][0]) / max(dated[-1][0] - dated[0][0], 1)) for day, exam in dated]


def _point(exam: ExamResult, time: float) -> Point:
    change = exam.change
    if exam.vas:
        value, difference, limit = exam.vas.mean, change and change.vas, change and change.vas_limit
    else:
        value = exam.area.percent_dense if exam.area else 0
        difference, limit = change and change.percent_dense, change and change.percent_dense_limit
    if not (isinstance(difference, int | float) and isinstance(limit, int | float)):
        return Point(exam, time, value, None)
    return Point(exam, time, value, (max(value - difference - limit, 0), min(value - difference + limit, 100)))
