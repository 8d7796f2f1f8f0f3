"""The evaluated exams beside their labels, those on which the model and the readers differ most first."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..categories import CATEGORIES
from ..evaluation.cases import Case
from ..results import ExamResult, ModelSummary
from .result_rows import Cell, Rows, exam_columns, exam_row, free_heading, passed_through

_POINTS_A_CATEGORY = 25
_LABELS: dict[str, type] = {"label": str, "label_vas": float, "label_percent_dense": float, "discordance": float}


@dataclass(frozen=True)
class Labelled:
    """``index`` is the exam's place. ``discordance`` is in categories."""

    index: int
    label: str | None
    label_vas: float | None
    label_percent_dense: float | None
    discordance: float


def most_discordant_first(cases: Sequence[Case]) -> list[Labelled]:
    """By the gap between the categories, and within that by how far the model's expected category is from the label."""

    def rank(labelled: Labelled) -> tuple[int, float]:
        birads = cases[labelled.index].birads
        return abs(birads[0] - CATEGORIES.index(birads[1].category)) if birads else -1, labelled.discordance

    return sorted((_labelled(index, case) for index, case in enumerate(cases)), key=rank, reverse=True)


def discordance_rows(exams: Sequence[ExamResult], order: Sequence[Labelled], model: ModelSummary) -> Rows:
    """A column of the user's that is called label gives way to ours."""
    passed, taken = passed_through(exams), {*_LABELS}
    columns = {free_heading(name, "manifest_", taken): kind for name, kind in exam_columns(passed).items()}

    def row(labelled: Labelled) -> list[Cell]:
        return [*exam_row(exams[labelled.index], model, passed), *(getattr(labelled, name) for name in _LABELS)]

    return Rows(columns | _LABELS, map(row, order))


def _labelled(index: int, case: Case) -> Labelled:
    birads, vas, dense = case.birads, case.vas, case.percent_dense.exam if case.percent_dense else None
    if birads:
        gap = birads[0] + 1 - birads[1].expected_category
    else:
        gap = (vas[0] - vas[1].mean if vas else dense[0] - dense[1] if dense else 0) / _POINTS_A_CATEGORY
    label = CATEGORIES[birads[0]] if birads else None
    return Labelled(index, label, vas[0] if vas else None, dense[0] if dense else None, abs(gap))
