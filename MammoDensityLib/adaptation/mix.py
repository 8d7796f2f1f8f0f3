"""Calibration without labels: thresholds on the model's ranking that give a sample the site's known shares.

The new head is the adjacent-category model on the density score u,

    log p(k + 1) / p(k) = slope * (u - threshold_k),

so it takes nothing from a model but its ranking and, as a limit, its confidence.
"""

from collections.abc import Sequence

import numpy as np

from ..categories import CATEGORIES
from ..profile.corrections import LastLayer, as_matrix
from .axis import density_scores
from .birads import exam_probabilities
from .sample import Sample

_COUNT = len(CATEGORIES)
_LOG_ODDS_PER_SD = 2.4  # How fast readers' categories change with the score, at sites that a model has not seen.
_MOST_SHARPENING = 1.5  # A model that hardly tells these exams apart must not come out confident.
_ROUNDS = 30


def place_thresholds(sample: Sample, shares: Sequence[float]) -> LastLayer:
    """``shares`` sum to 1. An exam averages its images' probabilities, so the thresholds are found by iteration."""
    scores = sample.mixing @ density_scores(sample.logits)
    below = np.cumsum(shares)[:-1]
    # The thresholds of a small sample are themselves in doubt.
    slope = min(_LOG_ODDS_PER_SD / scores.std(), _MOST_SHARPENING) / np.sqrt(1 + 4 / sample.patient_count)
    thresholds = np.quantile(scores, np.minimum(below, 1))
    for _ in range(_ROUNDS):
        for index, share in enumerate(below):
            logs = np.log(exam_probabilities(sample, _layer(slope, thresholds)) + 1e-300)
            margins = logs[:, index + 1 :].max(axis=1) - logs[:, : index + 1].max(axis=1)
            thresholds[index] += _cut(margins, share) / slope / 2
    return _layer(slope, thresholds)


def _cut(margins: np.ndarray, share: float) -> float:
    """The point midway between the lowest ``share`` of the margins and the rest, or beyond all of them."""
    ordered = np.sort(margins)
    padded = np.r_[ordered[0] - 1, ordered, ordered[-1] + 1]
    count = round(share * len(margins))
    return float(padded[count : count + 2].mean())


def _layer(slope: float, thresholds: np.ndarray) -> LastLayer:
    weight = slope * np.outer(np.arange(_COUNT), density_scores(np.eye(_COUNT)))
    return LastLayer(as_matrix(weight), tuple((-slope * np.append(0, thresholds.cumsum())).tolist()))
