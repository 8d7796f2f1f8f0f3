"""The spread between sites: how far a source's thresholds lie from where the other sources would put them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.site_spread import AXES, widened

from ..data.rows import DENSITY, Rows, exam_categories, exam_means
from .calibration import with_calibrated_head
from .distributions import balanced, fit_categories
from .linear import Linear
from .links import Priors, to_categories

_FEWEST_EXAMS = 30  # Of a source. With fewer, its errors are mostly chance.
_FEWEST_BESIDE = 5  # Exams on each side of a threshold.


def left_out_errors(
    data: Rows, scores_from: Callable[[np.ndarray], np.ndarray], column: int, priors: Priors
) -> dict[int, np.ndarray]:
    """By source, in units of the score: each threshold's error or, for a VAS, the mean error.

    ``scores_from`` gives every image's scores, (N, 2), from fits to the rows of a mask that never saw the image's
    patient. In-sample scores would be too sharp, and put the other sources' thresholds in the wrong places.
    """
    known = data.known(column)
    owns = {int(source): data.source == source for source in np.unique(data.source[known])}
    large = {source: own for source, own in owns.items() if len(set(data.exam[own & known])) >= _FEWEST_EXAMS}
    errors = {}
    for source, own in large.items() if len(large) > 1 else ():
        scores = scores_from(~own)[:, [column]]
        site, others = own & known, ~own & known
        if column == DENSITY:
            expected = to_categories(data[others], scores[others], priors)
            errors[source] = _threshold_errors(expected, data[site], scores[site], priors)
        else:
            errors[source] = exam_means(scores[site] - data.targets[site][:, [column]], data.exam[site]).mean(axis=0)
    return {source: own for source, own in errors.items() if len(own)}


def spread_of(errors: dict[int, np.ndarray]) -> float:
    """The root mean square, with equal weight for each source; 0 without two sources."""
    return float(np.sqrt(np.mean([np.mean(own**2) for own in errors.values()]))) if len(errors) > 1 else 0.0


def site_shifts(exam: np.ndarray, seed: int) -> np.ndarray:
    """For each row, (N, 1), its exam's own standard normal draw. They are quantiles, which vary less than a sample."""
    exams, owners = np.unique(exam, return_inverse=True)
    return special.ndtri((np.random.default_rng(seed).permutation(len(exams)) + 0.5) / len(exams))[owners, None]


def with_spread(head: Head, link: Linear, spread: float) -> Head:
    """``spread`` is in units of the score. The head stores how far that moves its logits along its axis."""
    return replace(head, site_spread=spread * float(np.polyfit(AXES[head.kind], link.weight[:, 0], 1)[0]))


def with_head(bundle: Bundle, name: str, head: Head, rows: Rows, logits: np.ndarray, seed: int) -> Bundle:
    """Add a head, calibrated on held-out logits. With a spread, each exam counts as if it came from its own site."""
    if head.source == "categories":  # A VAS that is derived from categories has no labels to be calibrated on.
        return replace(bundle, heads={**bundle.heads, name: head})
    sharp = replace(head, site_spread=0.0)
    plain = with_calibrated_head(bundle, name, sharp, rows, logits, "of its own training sites")
    if not head.site_spread:
        return plain
    moved = logits + head.site_spread * site_shifts(rows.exam, seed) * AXES[head.kind]
    sites = "of its training sites, with thresholds moved as they differ between sites"
    wide = with_calibrated_head(bundle, name, sharp, rows, widened(moved, head), sites).heads[name]
    return replace(plain, heads={**plain.heads, name: replace(head, calibrations=wide.calibrations)})


def _threshold_errors(expected: Linear, site: Rows, scores: np.ndarray, priors: Priors) -> np.ndarray:
    """A threshold is the score at which two neighbouring categories are equally likely.

    The site's exams are weighted to the mix that the model assumes, so that its own case mix moves no threshold.
    """
    labels = exam_categories(site.density, site.exam)
    weights = balanced(labels, np.ones(len(labels)), np.array(priors.class_shares))
    found = fit_categories(exam_means(scores, site.exam), labels, weights)
    slopes = found.weight[1, 0], expected.weight[1, 0]
    if min(slopes) < 1:  # The score hardly ranks these exams, and so has no thresholds.
        return np.zeros(0)
    common = np.bincount(labels, minlength=len(found.bias)) >= _FEWEST_BESIDE
    return (np.diff(expected.bias) / slopes[1] - np.diff(found.bias) / slopes[0])[common[:-1] & common[1:]]
