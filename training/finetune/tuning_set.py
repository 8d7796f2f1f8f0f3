"""The examples as arrays, and the pairs of them that an epoch trains on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError

from ..data import Example
from ..frozen.heads import vas_logit
from ..links import FEWEST_PATIENTS, Rows
from ..split import shuffled

DENSITY, VAS = 0, 1
"""The columns of targets and of scores."""

_MINOR = 0.5  # The weight of an unlabelled image, and of a film beside digital images: users bring those.
_OTHER_VIEW = 0.6  # The share of pairs that are two views, where a breast has two.


@dataclass(frozen=True, eq=False)
class TuningSet(Rows):
    """``weight`` is an image's chance of being drawn in an epoch. The member of a ``fold``'s number never sees it."""

    weight: np.ndarray
    fold: np.ndarray

    @cached_property
    def targets(self) -> np.ndarray:
        """The category and the VAS's logit, (N, 2)."""
        return np.column_stack([self.density, vas_logit(self.vas)])

    @property
    def labelled(self) -> np.ndarray:
        return np.isfinite(self.targets).any(axis=1)

    def inputs(self, rows: Sequence[int] | np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.stack([self.images[row].array() for row in rows]))

    def breasts(self) -> list[list[int]]:
        """The rows of each breast. An image of unknown side is a breast of its own."""
        rows = defaultdict(list)
        for row, example in enumerate(self.images):
            rows[example.exam, example.info.laterality or row].append(row)
        return [*rows.values()]

    def draw_pairs(self, random: np.random.Generator) -> np.ndarray:
        """Rows, (pairs, 2): each image with the chance of its weight, beside itself or another view of its breast."""
        partners = np.arange(len(self))
        for rows in self.breasts():
            partners[rows] = np.roll(rows, 1)
        order = random.permutation(len(self))
        first = order[np.diff(np.ceil(self.weight[order].cumsum()), prepend=0) > 0]
        return np.column_stack([first, np.where(random.random(len(first)) < _OTHER_VIEW, partners[first], first)])


def tuning_set(examples: Sequence[Example], fold_count: int, seed: int) -> TuningSet:
    """Images that preprocessing doubts are left out: no analysis would count them."""
    examples = [example for example in examples if not example.doubts]
    labels = np.array([(own.info.labels.density, own.info.labels.vas) for own in examples], dtype=float).reshape(-1, 2)
    labelled = np.isfinite(labels).any(axis=1)
    if not labelled.any():
        raise MammoDensityError("No labelled image shows a breast that can be measured. Nothing was trained.")
    patient, film = np.array([own.patient for own in examples]), np.array([own.film for own in examples])
    _, exam, views = np.unique([own.exam for own in examples], return_inverse=True, return_counts=True)
    minor = ~labelled | (film & (labelled & ~film).any())
    sources = {source: number for number, source in enumerate(dict.fromkeys(own.source for own in examples))}
    return TuningSet(
        images=np.array(examples, dtype=object),
        density=labels[:, DENSITY],
        vas=labels[:, VAS],
        weight=views[exam] ** -0.5 * np.where(minor, _MINOR, 1),  # Views of one exam share a label.
        patient=patient,
        exam=exam,
        source=np.array([sources[own.source] for own in examples]),
        film=film,
        fold=_folds(patient, np.isfinite(labels), fold_count, seed),
    )


def _folds(patient: np.ndarray, known: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Patients are dealt by kind of label, the rarer first, so that every fit has some of each to learn from."""
    groups = sorted(filter(None, ({*patient[column]} for column in known.T)), key=len)
    if len(groups[0]) < FEWEST_PATIENTS:
        raise MammoDensityError(f"The fit needs at least {FEWEST_PATIENTS} labelled patients; found {len(groups[0])}.")
    order: dict[str, None] = {}
    for group in (*groups, {*patient}):
        order |= dict.fromkeys(shuffled(group, seed))
    dealt = {name: place % min(count, len(groups[0])) for place, name in enumerate(order)}
    return np.array([dealt[name] for name in patient])
