"""Calibration without labels: thresholds on the model's ranking that give a sample the site's known shares.

The new head is the adjacent-category model on the density score u,

    log p(k + 1) / p(k) = slope * (u - threshold_k),

so it takes nothing from a model but its ranking and, as a limit, its confidence.
"""

from collections.abc import Sequence

import numpy as np

from ..categories import CATEGORIES
from ..profile.corrections import LastLayer, as_matrix
from ..uncertainty.conformal import Calibration
from ..uncertainty.sets import set_scores
from .axis import density_scores
from .birads import exam_probabilities
from .sample import Sample

_COUNT = len(CATEGORIES)
_LOG_ODDS_PER_SD = 2.8  # Suits a ranking with a Spearman of 0.7 to 0.8. Chosen with sources left out.
_MOST_SHARPENING = 1.5  # A model that hardly tells these exams apart must not come out confident.
_ROUNDS = 30
_MISSES_ALLOWED = 0.5  # Of those that a level allows. The rest are kept for a site where the model ranks worse.
_SCORES = 999


def place_thresholds(sample: Sample, shares: Sequence[float]) -> LastLayer:
    """``shares`` sum to 1. An exam averages its images' probabilities, so the thresholds are found by iteration."""
    scores = sample.mixing @ density_scores(sample.logits)
    below = np.cumsum(shares)[:-1]
    # The thresholds of a small sample are themselves uncertain.
    slope = min(_LOG_ODDS_PER_SD / scores.std(), _MOST_SHARPENING) / np.sqrt(1 + 10 / sample.patient_count)
    thresholds = np.quantile(scores, np.minimum(below, 1))
    for _ in range(_ROUNDS):
        for index, share in enumerate(below):
            logs = np.log(exam_probabilities(sample, _layer(slope, thresholds)) + 1e-300)
            margins = logs[:, index + 1 :].max(axis=1) - logs[:, : index + 1].max(axis=1)
            thresholds[index] += _cut(margins, share) / slope / 2
    return _layer(slope, thresholds)


def expected_calibration(probabilities: np.ndarray) -> Calibration:
    """The conformal scores that the exams would give if their ``probabilities`` were right. It names no labels."""
    scores = set_scores(probabilities).ravel()
    order = np.argsort(scores)
    covered = probabilities.ravel()[order].cumsum() / len(probabilities)
    wanted = 1 - _MISSES_ALLOWED * np.arange(_SCORES, 0, -1) / (_SCORES + 1)
    return Calibration("", tuple(scores[order][np.searchsorted(covered, wanted)].tolist()))


def _cut(margins: np.ndarray, share: float) -> float:
    """The point midway between the lowest ``share`` of the margins and the rest, or beyond all of them."""
    ordered = np.sort(margins)
    padded = np.r_[ordered[0] - 1, ordered, ordered[-1] + 1]
    count = round(share * len(margins))
    return float(padded[count : count + 2].mean())


def _layer(slope: float, thresholds: np.ndarray) -> LastLayer:
    weight = slope * np.outer(np.arange(_COUNT), density_scores(np.eye(_COUNT)))
    return LastLayer(as_matrix(weight), tuple((-slope * np.append(0, thresholds.cumsum())).tolist()))
