"""Prediction sets for BI-RADS: adjacent categories around the most probable one, so never empty."""

import numpy as np


def set_scores(probabilities: np.ndarray) -> np.ndarray:
    """Each category's conformal score, (N, 4): one minus the least probability on the way to it from the mode.

    Thresholding probabilities gives the smallest sets on average (Sadinle et al. 2019). Taking the least along
    the way makes them runs of adjacent categories, and the mode scores 0.
    """
    positions = np.arange(probabilities.shape[1])
    mode = probabilities.argmax(axis=1)[:, None]
    scores = 1 - probabilities
    above = np.maximum.accumulate(np.where(positions > mode, scores, 0), axis=1)
    below = np.maximum.accumulate(np.where(positions < mode, scores, 0)[:, ::-1], axis=1)[:, ::-1]
    return np.maximum(above, below)


def label_scores(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The scores of the true categories, which a ``Calibration`` stores."""
    return set_scores(probabilities)[np.arange(len(labels)), labels]


def prediction_sets(probabilities: np.ndarray, level: float, threshold: float | None) -> np.ndarray:
    """Membership, (N, 4). Without a conformal threshold, a set grows until its own probability reaches the level."""
    scores = set_scores(probabilities)
    if threshold is not None:
        return scores <= threshold
    mass_ahead = (probabilities[:, None, :] * (scores[:, None, :] < scores[:, :, None])).sum(axis=2)
    return mass_ahead < level
