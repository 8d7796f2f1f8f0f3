"""How far a source's thresholds lie from where the other sources would put them.

The fits without a source are the ridge's: tuned features have seen every source, and tuning again would take hours.
"""

import numpy as np
from scipy import special

from ..frozen.heads import fit_categories
from ..frozen.score import Linear, exam_categories, exam_means
from ..links import Priors, to_categories
from .start import Features, fit_ridge
from .tuning_set import DENSITY, TuningSet

_FEWEST_EXAMS = 30  # Of a source. With fewer, its errors are mostly chance.
_FEWEST_BESIDE = 5  # Exams on each side of a threshold.


def left_out_errors(data: TuningSet, frozen: Features, column: int, priors: Priors) -> dict[int, np.ndarray]:
    """By source, in units of the score: each threshold's error or, for a VAS, the mean error."""
    known = np.isfinite(data.targets[:, column])
    owns = {int(source): data.source == source for source in np.unique(data.source[known])}
    large = {source: own for source, own in owns.items() if len(set(data.exam[own & known])) >= _FEWEST_EXAMS}
    errors = {}
    for source, own in large.items() if len(large) > 1 else ():
        scores = fit_ridge(data, frozen, ~own)(frozen.original)[:, [column]]
        site, others = own & known, ~own & known
        if column == DENSITY:
            expected = to_categories(data[others], scores[others], priors)
            errors[source] = _threshold_errors(expected, data[site], scores[site])
        else:
            errors[source] = exam_means(scores[site] - data.targets[site][:, [column]], data.exam[site]).mean(axis=0)
    return {source: own for source, own in errors.items() if len(own)}


def spread_of(errors: dict[int, np.ndarray]) -> float:
    """The root mean square, with the same say for each source; 0 without two sources."""
    return float(np.sqrt(np.mean([np.mean(own**2) for own in errors.values()]))) if len(errors) > 1 else 0.0


def site_shifts(exam: np.ndarray, seed: int) -> np.ndarray:
    """For each row, (N, 1), its exam's own standard normal draw. They are quantiles, which vary less than a sample."""
    exams, owners = np.unique(exam, return_inverse=True)
    return special.ndtri((np.random.default_rng(seed).permutation(len(exams)) + 0.5) / len(exams))[owners, None]


def _threshold_errors(expected: Linear, site: TuningSet, scores: np.ndarray) -> np.ndarray:
    """A threshold is the score at which two neighbouring categories are equally likely."""
    labels = exam_categories(site.density, site.exam)
    found = fit_categories(exam_means(scores, site.exam), labels, np.ones(len(labels)))
    slopes = found.weight[1, 0], expected.weight[1, 0]
    if min(slopes) < 1:  # The score hardly ranks these exams, and so has no thresholds.
        return np.zeros(0)
    common = np.bincount(labels, minlength=len(found.bias)) >= _FEWEST_BESIDE
    return (np.diff(expected.bias) / slopes[1] - np.diff(found.bias) / slopes[0])[common[:-1] & common[1:]]
