"""The examples as arrays, and the pairs of them that an epoch trains on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ...data.rows import Rows
from ...data.split import shuffled
from .twins import read_twin

_MINOR = 0.5  # The weight of an unlabelled image, and of a film beside digital images: users bring those.
_OTHER_VIEW = 0.6  # The share of pairs that are two views, where a breast has two.


@dataclass(frozen=True, eq=False)
class TuningSet(Rows):
    """``weight`` is an image's chance of being drawn in an epoch. The member of a ``fold``'s number never sees it."""

    weight: np.ndarray
    fold: np.ndarray

    def inputs(self, rows: Sequence[int] | np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.stack([self.images[row].array() for row in rows]))

    def pair_inputs(self, pairs: np.ndarray, twinned: np.ndarray) -> torch.Tensor:
        """Neighbours are a pair. Where ``twinned``, the second is its image's twin."""
        inputs = self.inputs(pairs.ravel())
        for place in np.flatnonzero(twinned):
            inputs[2 * place + 1] = torch.from_numpy(read_twin(self.images[pairs[place, 1]]))
        return inputs

    def draw_pairs(self, random: np.random.Generator) -> np.ndarray:
        """Rows, (pairs, 2): each image with the chance of its weight, beside itself or another view of its breast."""
        partners = np.arange(len(self))
        for rows in self.breasts():
            partners[rows] = np.roll(rows, 1)
        order = random.permutation(len(self))
        first = order[np.diff(np.ceil(self.weight[order].cumsum()), prepend=0) > 0]
        return np.column_stack([first, np.where(random.random(len(first)) < _OTHER_VIEW, partners[first], first)])


def tuning_set(rows: Rows, fold_count: int, seed: int) -> TuningSet:
    minor = ~rows.labelled | (rows.film & (rows.labelled & ~rows.film).any())
    fold = _folds(rows.patient, np.isfinite(rows.targets), fold_count, seed)
    return TuningSet(**rows.columns(), weight=rows.view_weights * np.where(minor, _MINOR, 1), fold=fold)


def _folds(patient: np.ndarray, known: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Patients are dealt by kind of label, the rarer first, so that every fit has some of each to learn from."""
    groups = sorted(filter(None, ({*patient[column]} for column in known.T)), key=len)
    order: dict[str, None] = {}
    for group in (*groups, {*patient}):
        order |= dict.fromkeys(shuffled(group, seed))
    dealt = {name: place % min(count, len(groups[0])) for place, name in enumerate(order)}
    return np.array([dealt[name] for name in patient])
