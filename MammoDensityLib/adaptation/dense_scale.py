"""Adapting percent dense: the reader's scale, from her figures or her masks, with its conformal scores and figures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import least_squares

from ..models.outputs import ExamOutputs, ImageOutputs
from ..profile.corrections import DenseScale, dense_intervals, dense_spread
from .cross_validation import Validated, cross_validate
from .figures import HeadFit, compare, held_out_regions, percent_statistics
from .sample import Sample, dense_label, sample_of

_PRIORS = np.array([4.0, 8.0])  # The points of error in one patient that a shift, and a log slope, of 1 count for.
_FACTOR_PRIOR = 10.0**2  # One patient of 10% who agrees with the model.
_LEAST_FACTOR = 0.02


def measured_part(exam: ExamOutputs) -> ExamOutputs:
    """The images that both the reader and the model measured, since studies often measure one view."""
    return replace(exam, images=tuple(filter(_is_measured, exam.images)))


def dense_sample(exams: Sequence[ExamOutputs]) -> Sample:
    """Of ``measured_part``s. The one column of ``logits`` holds the model's percent dense."""
    empty = np.zeros(0)

    def as_head(image: ImageOutputs) -> ImageOutputs:
        return replace(image, features={"area": empty}, logits={"area": np.array([image.model_percent_dense])})

    return sample_of([replace(exam, images=tuple(map(as_head, exam.images))) for exam in exams], "area")


def adapt_area(sample: Sample) -> tuple[Validated[DenseScale], np.ndarray]:
    """The fit, and each exam's conformal score from a fit that was chosen and made without its patient."""
    fits: dict[str, Callable[[np.ndarray], DenseScale]] = {
        "none": lambda exams: DenseScale(),
        "factor": partial(_factor, sample),
        "curve": partial(_curve, sample),
    }
    validated = cross_validate(sample, fits, lambda scale: (sample.labels - _percents(sample, scale)) ** 2)
    held_out = validated.predictions(partial(_percents, sample))
    return validated, abs(sample.labels - held_out) / dense_spread(held_out)


def assess_area(sample: Sample, validated: Validated[DenseScale], scores: np.ndarray, level: float) -> HeadFit:
    before, after = _percents(sample, DenseScale()), validated.predictions(partial(_percents, sample))
    limits = held_out_regions(sample, validated.folds, scores, level, partial(dense_intervals, after))
    return compare(
        validated.method,
        sample,
        percent_statistics(sample.labels, before, dense_intervals(before, None)),
        percent_statistics(sample.labels, after, limits),
    )


def _is_measured(image: ImageOutputs) -> bool:
    return image.model_percent_dense is not None and dense_label(image) is not None


def _percents(sample: Sample, scale: DenseScale) -> np.ndarray:
    return sample.mixing @ scale.percents(sample.logits[:, 0])


def _factor(sample: Sample, exams: np.ndarray) -> DenseScale:
    shares, ours, theirs = (each[exams] for each in (sample.shares, _percents(sample, DenseScale()), sample.labels))
    factor = (shares @ (ours * theirs) + _FACTOR_PRIOR) / (shares @ ours**2 + _FACTOR_PRIOR)
    return DenseScale(factor=max(float(factor), _LEAST_FACTOR))


def _curve(sample: Sample, exams: np.ndarray) -> DenseScale:
    """Least squares in percentage points, shrunk towards the model's own scale."""

    def scale(parameters: np.ndarray) -> DenseScale:
        return DenseScale(shift=float(parameters[0]), slope=float(np.exp(parameters[1])))

    def residuals(parameters: np.ndarray) -> np.ndarray:
        errors = np.sqrt(sample.shares) * (_percents(sample, scale(parameters)) - sample.labels)
        return np.append(errors[exams], _PRIORS * parameters)

    return scale(least_squares(residuals, np.zeros(2), bounds=([-8, -2], [8, 2]), xtol=1e-5, ftol=1e-6).x)
