"""How much error is left when a person takes over the exams that the model is least sure of?"""

from dataclasses import dataclass

import numpy as np

from .bootstrap import Estimate, bootstrap_each, bootstrap_mean, bootstrap_share

_PERCENTS_REVIEWED = np.arange(0, 95, 5)


@dataclass(frozen=True)
class ReviewPoint:
    """``error`` is the mean over the exams that are not reviewed."""

    share: float
    error: Estimate


@dataclass(frozen=True)
class Triage:
    """``curve`` reviews the least certain exams first. The other two describe the reasons that ``analyze`` gives."""

    curve: tuple[ReviewPoint, ...]
    flagged: Estimate
    error_unflagged: Estimate


def triage(
    errors: np.ndarray, uncertainty: np.ndarray, unfamiliar: np.ndarray, flagged: np.ndarray, patients: np.ndarray
) -> Triage:
    """``errors`` are booleans or sizes. Unfamiliar exams go to review first, then the most uncertain."""
    # Ties fall at random: a table sorted by its labels must not order them.
    order = np.lexsort((np.random.default_rng(0).random(len(errors)), uncertainty, unfamiliar))
    average = bootstrap_share if errors.dtype == bool else bootstrap_mean
    return Triage(
        review_curve(errors[order], patients[order]),
        bootstrap_share(flagged, patients),
        average(errors[~flagged], patients[~flagged]),
    )


def review_curve(errors: np.ndarray, patients: np.ndarray) -> tuple[ReviewPoint, ...]:
    """The rows run from the most to the least certain, and a draw of the bootstrap keeps that order."""

    def statistics(rows: np.ndarray) -> dict[int, float]:
        kept = _kept(len(rows))
        return dict(zip(_PERCENTS_REVIEWED.tolist(), errors[rows].cumsum()[kept - 1] / kept, strict=True))

    curve = bootstrap_each(statistics, patients)
    for percent, kept in zip(curve, _kept(len(errors)), strict=True):
        if errors.dtype == bool and not curve[percent].value:  # No draw can show errors where the data have none.
            curve[percent] = bootstrap_share(errors[:kept], patients[:kept])
    return tuple(ReviewPoint(percent / 100, error) for percent, error in curve.items())


def _kept(count: int) -> np.ndarray:
    return count - count * _PERCENTS_REVIEWED // 100
