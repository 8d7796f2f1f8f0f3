"""Whether an image's SD tells a hard image from an easy one.

It should rank the gap between a breast's two views, beyond what their mean tells.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from MammoDensityLib.statistics.bootstrap import bootstrap
from training.engine.run import Run
from training.fits.dinov2.encode import encode
from training.fits.dinov2.member import Member, average_of
from training.fits.dinov2.tuning_set import TuningSet
from training.heads.difficulty import fit_difficulty, view_pairs


def with_sites_left_out(members: Sequence[Member], data: TuningSet, scores: np.ndarray, run: Run) -> str:
    """Only the difficulty head is fitted without the site: the encoder was tuned on these images.

    The unlabelled images are of a site of their own.
    """
    pairs = view_pairs(data)
    features = encode(average_of(members).encoder, data[pairs.ravel()], run.cache)["features"]
    features, sites = features.reshape(len(pairs), 2, -1), (2 * data.source + data.labelled)[pairs[:, 0]]
    found = np.zeros(len(pairs))
    for own in (sites == site for site in np.unique(sites)):
        difficulty = fit_difficulty(features[~own], scores[pairs[~own]])(features[own].mean(axis=1))[:, 0]
        found[own] = difficulty - difficulty.mean()
    return ranking_of_gaps(found, scores[pairs], data.patient[pairs[:, 0]])


def ranking_of_gaps(sds: np.ndarray, scores: np.ndarray, patients: np.ndarray) -> str:
    """For breasts, whose ``scores`` are (N, 2)."""
    both = np.array([_beyond_mean(values, scores.mean(axis=1)) for values in (sds, np.ptp(scores, axis=1))])
    spearman = bootstrap(lambda rows: np.corrcoef(stats.rankdata(both[:, rows], axis=1))[0, 1], patients)
    return f"Spearman of the SD with the gap between views, beyond the mean: {spearman:+.2f} in {len(sds)} breasts"


def _beyond_mean(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Ranks, less the curve of the mean that fits them best."""
    ranks = stats.rankdata(values)
    return ranks - np.polynomial.Polynomial.fit(means, ranks, 6)(means)
