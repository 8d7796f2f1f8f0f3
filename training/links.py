"""From a density score to calibrated heads. Each link is fitted on scores from fits that did not see the patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Protocol, Self

import numpy as np

from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.uncertainty.head_kinds import Head

from .calibration import calibrated
from .frozen.heads import balanced, category_limits, fit_categories, fit_vas, vas_logit
from .frozen.score import Linear, exam_categories, exam_means
from .recipe import SMALLEST_SIDE
from .recipe_rules import POSITIVE, Rule, list_of, number, whole

FEWEST_PATIENTS = 2
_ROUNDING = (-0.02, 0.02)  # Of a reader's score, as a logit: half a point in the middle of the scale.
_LARGEST_SIDE = 1036  # Attention takes memory by the square of the patches.
_PERCENTAGES = list_of(4, number("a percentage", lambda value: 1 <= value <= 100))

SHARED_RULES = {
    "size": list_of(2, whole(SMALLEST_SIDE, _LARGEST_SIDE)),
    "class_shares": list_of(4, POSITIVE),
    "vas_medians": Rule(
        "four rising percentages from 1 to 100", lambda value: _PERCENTAGES.holds(value) and value == sorted({*value})
    ),
}
"""For the keys that both recipes on DINOv2 have."""


class Priors(Protocol):
    @property
    def class_shares(self) -> tuple[float, ...]: ...
    @property
    def vas_medians(self) -> tuple[float, ...]: ...


@dataclass(frozen=True, eq=False)
class Rows:
    """A row for each image. ``images`` have an ``info`` and a ``pixel_hash``, and a missing label is NaN."""

    images: np.ndarray
    source: np.ndarray
    patient: np.ndarray
    exam: np.ndarray
    film: np.ndarray
    density: np.ndarray
    vas: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.images)


Link = Callable[[Rows, np.ndarray, Priors], Linear]
"""Fits the step from a score to a head's logits, on labelled images and their held-out scores, (N, 1)."""


def to_categories(rows: Rows, scores: np.ndarray, priors: Priors) -> Linear:
    chosen = setting_thresholds(rows, np.ones(len(rows), dtype=bool))
    rows, scores = rows[chosen], scores[chosen]
    means, _, weights = _by_exam(rows, scores, rows.density)
    categories = exam_categories(rows.density, rows.exam)
    return fit_categories(means, categories, balanced(categories, weights, np.array(priors.class_shares)))


def to_prior_vas(rows: Rows, scores: np.ndarray, priors: Priors) -> Linear:
    return fit_vas(*_by_exam(rows, scores, category_limits(np.array(priors.vas_medians))[rows.density.astype(int)]))


def to_readers_vas(rows: Rows, scores: np.ndarray, priors: Priors) -> Linear:
    return fit_vas(*_by_exam(rows, scores, vas_logit(rows.vas)[:, None] + _ROUNDING))


def held_out_logits(
    link: Link, rows: Rows, scores: np.ndarray, folds: Sequence[np.ndarray], priors: Priors
) -> np.ndarray:
    """Each fold's logits through a link fitted on the other folds. ``folds`` are masks that cover the rows."""
    logits = np.concatenate([link(rows[~held], scores[~held], priors)(scores[held]) for held in folds])
    return logits[np.concatenate([np.flatnonzero(held) for held in folds]).argsort()]


def setting_thresholds(rows: Rows, labelled: np.ndarray) -> np.ndarray:
    """Readers of film drew other boundaries, and users bring digital images: those decide, if there are any."""
    digital = labelled & ~rows.film
    return digital if len(set(rows.patient[digital])) >= FEWEST_PATIENTS else labelled


def with_head(bundle: Bundle, name: str, head: Head, rows: Rows, logits: np.ndarray, sites: str) -> Bundle:
    """Add a head, calibrated on labelled rows and their held-out logits. ``sites`` ends its ``calibrated_on``."""
    chosen = setting_thresholds(rows, np.ones(len(rows), dtype=bool))
    exams = _exams(rows[chosen], name, logits[chosen])
    alone = calibrated(replace(bundle, heads={name: head}, figures={}), exams)
    medium = "film" if rows.film[chosen].all() else "digital"
    calibrations = {
        key: replace(own, calibrated_on=f"{len(own.scores):,} cross-validated {medium} exams {sites}")
        for key, own in alone.heads[name].calibrations.items()
    }
    return replace(
        bundle,
        heads={**bundle.heads, name: replace(head, calibrations=calibrations)},
        figures={**bundle.figures, name: alone.figures},
        notes=tuple(dict.fromkeys(alone.notes)),
    )


def _exams(rows: Rows, name: str, logits: np.ndarray) -> list[ExamOutputs]:
    """The rows with their ``logits``, as the pipeline would give them."""
    exams: dict[tuple[int, str], list[ImageOutputs]] = {}
    for image, exam, patient, own in zip(rows.images, rows.exam, rows.patient, logits, strict=True):
        exams.setdefault((exam, str(patient)), []).append(ImageOutputs(image.info, image.pixel_hash, {}, {name: own}))
    return [ExamOutputs(str(exam), patient, tuple(images)) for (exam, patient), images in exams.items()]


def _by_exam(rows: Rows, scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each exam's score, its label, and a weight that gives each source the same say."""
    sources = rows.source[np.unique(rows.exam, return_index=True)[1]]
    return exam_means(scores, rows.exam), exam_means(labels, rows.exam), balanced(sources, np.ones(len(sources)))
