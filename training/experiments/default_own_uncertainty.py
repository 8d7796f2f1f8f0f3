"""Whether anything tells a hard image from an easy one: a part of default_cross_validation.

A candidate SD should rank the gap between the held-out scores of a breast's two views, beyond what their mean tells.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import stats
from sklearn.linear_model import Ridge

from MammoDensityLib.statistics.bootstrap import bootstrap

from ..finetune.augment import altered
from ..finetune.encode import encode
from ..finetune.member import Member, average_of
from ..finetune.start import Features
from ..finetune.tuning_set import DENSITY, TuningSet
from ..run import Run
from .tables import table

_COPIES = 2  # Altered ones, beside the image itself.
_GAP_RIDGE = 1e4


def view_pairs(data: TuningSet) -> np.ndarray:
    """The rows, (breasts, 2), of the digital breasts that have two different views."""
    pairs = (rows for rows in data.breasts() if len(rows) == len({data.images[row].info.view for row in rows}) == 2)
    return np.array([rows for rows in pairs if not data.film[rows[0]]])


def beyond_mean(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Ranks, less the curve of the mean that fits them best."""
    ranks = stats.rankdata(values)
    return ranks - np.polynomial.Polynomial.fit(means, ranks, 4)(means)


def own_uncertainty(members: Sequence[Member], data: TuningSet, frozen: Features, scores: np.ndarray, run: Run) -> str:
    pairs = view_pairs(data)
    means, gaps, folds = scores[pairs].mean(axis=1), np.ptp(scores[pairs], axis=1), data.fold[pairs[:, 0]]
    standard, from_head = (frozen.original / frozen.scale)[pairs].mean(axis=1), np.zeros(len(pairs))
    for held in (folds == fold for fold in np.unique(folds)):
        head = Ridge(_GAP_RIDGE).fit(standard[~held], beyond_mean(gaps[~held], means[~held]))
        from_head[held] = head.predict(standard[held])
    copies = [[scores[row], *_scores_of_copies(members[data.fold[row]], data, row)] for row in pairs.ravel()]
    # Only where there are no labels has no member been told the answer.
    unlabelled = ~data.labelled[pairs[:, 0]]
    site = data[pairs[unlabelled].ravel()]
    *each, average = (
        own.score_layer()(encode(own.encoder, site, run.cache)["features"])[:, DENSITY]
        for own in (*members, average_of(members))
    )
    everywhere = np.ones(len(pairs), dtype=bool)
    candidates = {
        "The spread over altered copies": (everywhere, np.std(copies, axis=1).reshape(-1, 2).mean(axis=1)),
        "The spread over the members": (unlabelled, np.std(each, axis=0).reshape(-1, 2).mean(axis=1)),
        "A head fitted to the gap": (everywhere, from_head),
    }
    rows = [
        [name, str(own.sum()), _correlation(sds, gaps[own], means[own], data.patient[pairs[own, 0]])]
        for name, (own, sds) in candidates.items()
    ]
    difference = average - np.mean(each, axis=0)
    return (
        f"{table(['Candidate SD', 'Breasts', 'Spearman with the gap, beyond the mean'], rows)}\n\n"
        f"On the unlabelled site, the average network's score differs from the ensemble's by {difference.mean():+.3f} "
        f"categories, with an SD of {difference.std():.3f}."
    )


@torch.inference_mode()
def _scores_of_copies(member: Member, data: TuningSet, row: int) -> np.ndarray:
    copies = altered(data.inputs([row] * _COPIES), torch.Generator().manual_seed(int(row)))
    return member.score_layer()(member.encoder(copies.to(member.scale.device)).cpu().numpy())[:, DENSITY]


def _correlation(sds: np.ndarray, gaps: np.ndarray, means: np.ndarray, patients: np.ndarray) -> str:
    both = np.array([beyond_mean(sds, means), beyond_mean(gaps, means)])
    return f"{bootstrap(lambda rows: np.corrcoef(stats.rankdata(both[:, rows], axis=1))[0, 1], patients):+.2f}"
