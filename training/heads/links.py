"""Links, from a density score to a head's logits. Each is fitted on scores from fits that did not see the patient."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from MammoDensityLib.uncertainty.head_kinds import Head

from ..data.rows import DENSITY, FEWEST_PATIENTS, VAS, Rows, exam_categories, exam_means, vas_logit
from .distributions import balanced, category_limits, fit_categories, fit_vas
from .linear import Linear

_ROUNDING = (-0.02, 0.02)  # Of a reader's score, as a logit: half a point in the middle of the scale.


class Priors(Protocol):
    @property
    def class_shares(self) -> tuple[float, ...]: ...
    @property
    def vas_medians(self) -> tuple[float, ...]: ...


Link = Callable[[Rows, np.ndarray, Priors], Linear]
"""Fits the step from a score to a head's logits, on labelled images and their held-out scores, (N, 1)."""


def links_for(rows: Rows) -> dict[str, tuple[Head, Link, int]]:
    """Each head that the labels allow, with its link and the column of its score.

    The VAS head is fitted to VAS labels if there are any, and otherwise shares the categories' score.
    """
    links: dict[str, tuple[Head, Link, int]] = {}
    if rows.known(DENSITY).any():
        links["birads"] = Head("categories"), to_categories, DENSITY
        links["vas"] = Head("classification", "categories"), to_prior_vas, DENSITY
    if rows.known(VAS).any():
        links["vas"] = Head("classification", "readers"), to_readers_vas, VAS
    return links


def to_categories(rows: Rows, scores: np.ndarray, priors: Priors) -> Linear:
    chosen = threshold_rows(rows)
    rows, scores = rows[chosen], scores[chosen]
    means, _, weights = _by_exam(rows, scores, rows.density)
    categories = exam_categories(rows.density, rows.exam)
    return fit_categories(means, categories, balanced(categories, weights, np.array(priors.class_shares)))


def to_prior_vas(rows: Rows, scores: np.ndarray, priors: Priors) -> Linear:
    return fit_vas(*_by_exam(rows, scores, category_limits(np.array(priors.vas_medians))[rows.density.astype(int)]))


def to_readers_vas(rows: Rows, scores: np.ndarray, priors: Priors) -> Linear:
    return fit_vas(*_by_exam(rows, scores, vas_logit(rows.vas)[:, None] + _ROUNDING))


def held_out_logits(link: Link, rows: Rows, scores: np.ndarray, fold: np.ndarray, priors: Priors) -> np.ndarray:
    """Each fold's logits through a link fitted on the other folds. ``fold`` is each row's."""
    folds = [fold == number for number in np.unique(fold)]
    logits = np.concatenate([link(rows[~held], scores[~held], priors)(scores[held]) for held in folds])
    return logits[np.concatenate([np.flatnonzero(held) for held in folds]).argsort()]


def threshold_rows(rows: Rows) -> np.ndarray:
    """Which of these labelled rows set the thresholds between categories, and calibrate.

    Readers of film drew other boundaries, and users bring digital images, so film counts only when there are none.
    """
    return ~rows.film if len(set(rows.patient[~rows.film])) >= FEWEST_PATIENTS else np.ones(len(rows), dtype=bool)


def _by_exam(rows: Rows, scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each exam's score, its label, and a weight such that every source has the same total."""
    sources = rows.source[np.unique(rows.exam, return_index=True)[1]]
    return exam_means(scores, rows.exam), exam_means(labels, rows.exam), balanced(sources, np.ones(len(sources)))
