"""Adapting the VAS head: the site's scale, its conformal scores and its figures."""

from functools import partial

import numpy as np

from ..profile.corrections import VasScale
from ..uncertainty.vas_estimates import VasEstimates, interval_scores, intervals, mix
from .cross_validation import Validated, cross_validate
from .figures import HeadFit, compare, held_out_regions, percent_statistics
from .sample import Sample

# The priors are worth this many patients who agree with the model, at the site's mean and 20 points from it.
_OFFSET_PRIOR = 0.5
_SLOPE_PRIOR = 1.0 * 20**2
_SPREAD_PRIOR = 5.0
_LEAST_SLOPE = 0.05


def exam_estimates(sample: Sample, images: VasEstimates, scale: VasScale) -> VasEstimates:
    return mix(scale.correct(images), sample.mixing)


def fit_scale(sample: Sample, images: VasEstimates, exams: np.ndarray, *, linear: bool) -> VasScale:
    """Least squares of the readers' VAS on the model's, in the exams of a mask, shrunk towards the identity.

    The spread makes the model's SD the size of its errors. It is fitted even when the mean is left alone.
    """
    estimates = mix(images, sample.mixing[exams])
    shares, errors = sample.shares[exams], sample.labels[exams] - estimates.mean
    offset, slope = 0.0, 1.0
    if linear:
        centre = np.average(estimates.mean, weights=shares)
        centred = estimates.mean - centre
        slope = max(1 + shares @ (errors * centred) / (shares @ centred**2 + _SLOPE_PRIOR), _LEAST_SLOPE)
        offset = shares @ errors / (shares.sum() + _OFFSET_PRIOR) - (slope - 1) * centre
    residuals = errors - offset - (slope - 1) * estimates.mean
    ratio = shares @ residuals**2 / max(shares @ estimates.sd**2, shares.sum())
    spread = np.sqrt((shares.sum() * ratio + _SPREAD_PRIOR) / (shares.sum() + _SPREAD_PRIOR))
    return VasScale(float(offset), float(slope), float(spread))


def adapt_vas(sample: Sample, images: VasEstimates) -> tuple[Validated[VasScale], np.ndarray]:
    """The fit, and each exam's conformal score from a fit that was chosen and made without its patient."""
    validated = cross_validate(
        sample,
        {name: partial(fit_scale, sample, images, linear=name == "linear") for name in ("none", "linear")},
        lambda scale: (sample.labels - sample.mixing @ scale.means(images.mean)) ** 2,
    )
    return validated, interval_scores(_held_out(sample, images, validated), sample.labels)


def assess_vas(
    sample: Sample,
    images: VasEstimates,
    unadapted: VasEstimates,
    validated: Validated[VasScale],
    scores: np.ndarray,
    level: float,
    model_threshold: float | None,
) -> HeadFit:
    """``unadapted`` are the images' estimates in an analysis without a profile, which may be wider."""
    before, after = mix(unadapted, sample.mixing), _held_out(sample, images, validated)
    limits = held_out_regions(sample, validated.folds, scores, level, partial(intervals, after, level))
    return compare(
        validated.method,
        sample,
        percent_statistics(sample.labels, before.mean, intervals(before, level, model_threshold)),
        percent_statistics(sample.labels, after.mean, limits),
    )


def _held_out(sample: Sample, images: VasEstimates, validated: Validated[VasScale]) -> VasEstimates:
    by_scale = {scale: vars(exam_estimates(sample, images, scale)) for scale in validated.held_out}

    def held_out(field: str) -> np.ndarray:
        return validated.predictions(lambda scale: by_scale[scale][field])

    return VasEstimates(*map(held_out, vars(images)))
