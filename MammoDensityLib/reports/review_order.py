"""The order of every list for a reader: faults first, then borderline exams by how near they are to the line."""

from collections.abc import Collection

from ..results import BiradsResult, ExamResult

_DISAGREEMENTS = {"breasts_disagree", "views_disagree", "changed"}  # These can also be true of a sound exam.
_SHARED = {"unseen_kind", "unseen_manufacturer", "uncalibrated_level"}  # A whole cohort may have these.
_UNRELIABLE, _UNFAMILIAR, _FAULT, _DISAGREEMENT, _CAUTION, _BORDERLINE, _CLEAR = range(7)

Rank = tuple[int, float]


def rank_of(exam: ExamResult) -> Rank:
    unfamiliar = [image.unfamiliar for image in exam.images]
    return rank(exam.open_codes, unfamiliar, exam.birads, exam.vas.sd if exam.vas else 0)


def faults_of(exam: ExamResult) -> list[str]:
    """The reasons for review that are the exam's own, and that no sound exam has."""
    others, reasons = _DISAGREEMENTS | _SHARED, zip(exam.review, exam.review_codes, strict=True)
    return [text for text, code in reasons if code in exam.open_codes and code not in others]


def rank(codes: Collection[str], unfamiliar: Collection[bool], birads: BiradsResult | None, vas_sd: float) -> Rank:
    """The lowest comes first. Exams with a fault of their own, and clear ones, go by the category's probability."""
    if any(unfamiliar):
        group = _UNRELIABLE if all(unfamiliar) else _UNFAMILIAR
    elif codes:
        group = min(
            _CAUTION if code in _SHARED else _DISAGREEMENT if code in _DISAGREEMENTS else _FAULT for code in codes
        )
    else:
        group = _BORDERLINE if birads and birads.borderline else _CLEAR
    if birads is None:
        return group, -vas_sd
    if group in (_CAUTION, _BORDERLINE):
        return group, abs(birads.probability_dense - 0.5)
    return group, birads.probabilities[birads.category]
