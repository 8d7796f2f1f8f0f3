"""What makes an exam's masks worth a look, and how much."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..results import ExamResult
from .review_order import faults_of

# In points of percent dense.
_VIEWS_GAP, _BREASTS_GAP, _VAS_GAP = 15, 12, 20


@dataclass(frozen=True)
class Oddity:
    """``size`` is the gap over its limit, so that kinds compare. Above 1 it is odd."""

    size: float
    text: str


def faults(exam: ExamResult) -> list[str]:
    return [*faults_of(exam), *["No breast was found in an image"] * any(image.area is None for image in exam.images)]


def gap_to_vas(exam: ExamResult) -> float | None:
    return exam.area.percent_dense - exam.vas.mean if exam.area and exam.vas else None


def oddities(exam: ExamResult, usual_gap: float) -> Iterator[Oddity]:
    """``usual_gap`` is the cohort's, from the VAS to percent dense, since the two have scales of their own."""
    views = defaultdict(list)
    for image in exam.images:
        if image.area:
            views[image.laterality].append(image.area.percent_dense)
    for percents in views.values():
        yield _apart("A breast's views", percents, _VIEWS_GAP)
    if breasts := [breast.area.percent_dense for breast in exam.breasts if breast.area]:
        yield _apart("The breasts", breasts, _BREASTS_GAP)
    if exam.area and exam.vas:
        percent, vas = exam.area.percent_dense, exam.vas.mean
        yield Oddity(
            abs(percent - vas - usual_gap) / _VAS_GAP, f"Percent dense is {percent:.0f}%, and the VAS {vas:.0f}%"
        )
    if (change := exam.change) and change.percent_dense is not None:
        size = abs(change.percent_dense) / (change.percent_dense_limit or _VIEWS_GAP)
        yield Oddity(size, f"Percent dense changed by {change.percent_dense:+.0f} points since her prior exam")


def _apart(subject: str, percents: list[float], limit: float) -> Oddity:
    low, high = min(percents), max(percents)
    return Oddity((high - low) / limit, f"{subject} differ: {low:.0f}% and {high:.0f}% dense")
