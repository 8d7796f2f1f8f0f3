"""Adapting the BI-RADS head: the candidates of each method, their conformal scores and their figures."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..profile.corrections import LastLayer, softmax
from ..statistics.agreement import accuracy, linear_kappa, log_losses
from ..uncertainty.head_kinds import Head
from ..uncertainty.sets import label_scores, prediction_sets
from ..uncertainty.site_spread import widened
from .axis import Prior, fit_axis
from .cross_validation import Validated, cross_validate
from .figures import HeadFit, Statistics, compare, held_out_regions
from .matthews import fit_calibration, fit_last_layer
from .methods import DEFAULT_RIDGE
from .sample import Sample

Fitter = Callable[[Sample], LastLayer]

LEAST_FOR_CALIBRATIONS = 100  # With fewer patients, vector and matrix calibration win by luck too often.
_CONVINCING_GAIN = 5.0  # In log loss, summed over patients. Chosen on draws from the training tables.


def candidates_of(
    method: str, patients: int, ridge: float = DEFAULT_RIDGE, start: tuple[np.ndarray, np.ndarray] | None = None
) -> dict[str, Fitter]:
    """The fits that ``method`` chooses between. For auto, ``features`` stands in for fine-tuning: it also refits the
    last layer, but along one axis and shrunk towards the model's own, so it needs far fewer labels.
    """
    calibrations: dict[str, Fitter] = {
        "vector": partial(fit_calibration, diagonal=True, ridge=ridge),
        "matrix": partial(fit_calibration, diagonal=False, ridge=ridge),
    }
    if method != "auto":
        return {method: partial(fit_last_layer, start=start) if method == "finetune" else calibrations[method]}
    return {
        "none": lambda sample: LastLayer(),
        "shift-scale": partial(fit_axis, prior=Prior()),
        "thresholds": partial(fit_axis, prior=Prior(thresholds=1.0)),
        "features": partial(fit_axis, prior=Prior(thresholds=0.7, features=2.0)),
        **(calibrations if patients >= LEAST_FOR_CALIBRATIONS else {}),
    }


def exam_probabilities(sample: Sample, layer: LastLayer) -> np.ndarray:
    return sample.mixing @ layer.probabilities(sample.features, sample.logits)


def unadapted_probabilities(sample: Sample, head: Head) -> np.ndarray:
    """What an analysis gives without a profile."""
    return sample.mixing @ softmax(widened(sample.logits, head))


def tempered(layer: LastLayer, gain: float) -> LastLayer:
    """A narrow win often comes from an untypical sample, the very case in which the fit does harm: apply it in part."""
    return layer.weakened(float(-np.expm1(-gain / _CONVINCING_GAIN)))


def adapt_birads(sample: Sample, candidates: dict[str, Fitter]) -> tuple[Validated[LastLayer], np.ndarray]:
    """The fit, and each exam's conformal score from a fit that was chosen and made without its patient."""

    def on_exams(fitter: Fitter, exams: np.ndarray) -> LastLayer:
        return fitter(sample.subset(exams))

    validated = cross_validate(
        sample,
        {name: partial(on_exams, fitter) for name, fitter in candidates.items()},
        lambda layer: log_losses(sample.labels, exam_probabilities(sample, layer)),
        tempered,
    )
    return validated, label_scores(validated.predictions(partial(exam_probabilities, sample)), sample.labels)


def assess_birads(
    sample: Sample,
    before: np.ndarray,
    validated: Validated[LastLayer],
    scores: np.ndarray,
    level: float,
    model_threshold: float | None,
) -> HeadFit:
    after = validated.predictions(partial(exam_probabilities, sample))
    sets = held_out_regions(sample, validated.folds, scores, level, partial(prediction_sets, after, level))
    return compare(
        validated.method,
        sample,
        _statistics(sample.labels, before, prediction_sets(before, level, model_threshold)),
        _statistics(sample.labels, after, sets),
    )


def _statistics(labels: np.ndarray, probabilities: np.ndarray, sets: np.ndarray) -> Statistics:
    predicted, losses = probabilities.argmax(axis=1), log_losses(labels, probabilities)
    covered, sizes = sets[np.arange(len(labels)), labels], sets.sum(axis=1)
    return lambda rows: {
        "linear_kappa": linear_kappa(labels[rows], predicted[rows]),
        "accuracy": accuracy(labels[rows], predicted[rows]),
        "log_loss": losses[rows].mean(),
        "coverage": covered[rows].mean(),
        "set_size": sizes[rows].mean(),
    }
