"""Small corrections along the density axis, each shrunk towards leaving the model alone.

Between sites the ranking of breasts transfers and the thresholds do not. So think of the logits as a density score
u, the log odds of each category over the one below it, and of three thresholds that cut it. A correction is

    u -> u + shift + stretch * (u - mean u) + w . (features - mean features)

and a move of each threshold. Every parameter has a normal prior at zero, and the fit is the posterior's mode. A
woman's images share their errors, so together they weigh as one observation.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from ..categories import CATEGORIES
from ..profile.corrections import LastLayer, as_matrix, log_softmax, times
from .sample import Sample

_COUNT = len(CATEGORIES)
_AXIS = np.arange(_COUNT) - (_COUNT - 1) / 2
_SCORE = _AXIS / (_AXIS @ _AXIS)
_STEPS = np.triu(np.ones((_COUNT - 1, _COUNT)), 1)


@dataclass(frozen=True)
class Prior:
    """Standard deviations; zero holds a parameter still. Neighbouring categories lie about 3 apart in u.

    ``features`` is the SD, over the site's images, of the part of u that the features may add.
    """

    shift: float = 1.5
    stretch: float = 0.2
    thresholds: float = 0.0
    features: float = 0.0


def density_scores(logits: np.ndarray) -> np.ndarray:
    return logits @ _SCORE


def fit_axis(sample: Sample, prior: Prior) -> LastLayer:
    scores = density_scores(sample.logits)
    mean_score = np.average(scores, weights=sample.image_shares)
    small = np.column_stack([np.full(len(scores), prior.shift), prior.stretch * (scores - mean_score)])
    if not prior.features:
        (shift, stretch), moves = _posterior_mode(sample, small, prior.thresholds)
        return _layer(prior.shift * shift, prior.stretch * stretch, mean_score, moves)

    centre = sample.features.mean(axis=0)
    scales = prior.features * _inverse_spreads(sample.features - centre)
    inputs = np.column_stack([small.astype(sample.features.dtype), (sample.features - centre) * scales])
    parameters, moves = _posterior_mode(sample, inputs, prior.thresholds)
    weights = scales * parameters[2:]
    shift = prior.shift * parameters[0] - weights @ centre
    return _layer(shift, prior.stretch * parameters[1], mean_score, moves, weights)


def _inverse_spreads(centred: np.ndarray) -> np.ndarray:
    """Factors that give every feature that varies the same variance, and all of them together a variance of 1."""
    spreads = np.sqrt(np.mean(centred**2, axis=0))
    varies = spreads > 1e-4 * max(spreads.max(), 1e-2)
    return np.divide(1, spreads * varies.sum() ** 0.5, out=np.zeros_like(spreads), where=varies)


def _posterior_mode(sample: Sample, inputs: np.ndarray, threshold_sd: float) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal weights on ``inputs``, which add to u, and what the moves of the thresholds add to the logits."""
    steps = threshold_sd * _STEPS
    targets = np.eye(_COUNT)[sample.image_labels] * sample.image_shares[:, None]

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        moves, weights = parameters[: len(steps)], parameters[len(steps) :]
        added = times(inputs, weights[None].astype(inputs.dtype))
        log_probabilities = log_softmax(sample.logits + np.outer(added, _AXIS) + moves @ steps)
        errors = np.exp(log_probabilities) * sample.image_shares[:, None] - targets
        along = (errors @ _AXIS).astype(inputs.dtype)
        gradient = np.append(steps @ errors.sum(axis=0), times(along[None], inputs.T))
        return parameters @ parameters / 2 - np.vdot(targets, log_probabilities), parameters + gradient

    start = np.zeros(len(steps) + inputs.shape[1])
    # A gradient of 0.01 is within a hundredth of a prior SD of the mode. SciPy's L-BFGS-B would start BLAS's threads.
    mode = minimize(objective, start, jac=True, method="CG", options={"gtol": 0.01, "norm": 2}).x
    return mode[len(steps) :], mode[: len(steps)] @ steps


def _layer(
    shift: float, stretch: float, mean_score: float, moves: np.ndarray, weights: np.ndarray | None = None
) -> LastLayer:
    return LastLayer(
        as_matrix(np.eye(_COUNT) + stretch * np.outer(_AXIS, _SCORE)),
        tuple(((shift - stretch * mean_score) * _AXIS + moves).tolist()),
        None if weights is None else as_matrix(np.outer(_AXIS, weights)),
    )
