"""What the tissue network is shown in a step: real fields and composites, with what is known of each."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from MammoDensityLib.tissue.field import network_input

from .augment import augmented
from .composites import DENSE_SHARE, FATTY_SHARE, composite
from .fields import TrainingField

Random = np.random.Generator

_OBLIQUE = {"CC": 0.0, "MLO": 1.0}


@dataclass(frozen=True, eq=False)
class Batch:
    """``targets`` are the layers body, muscle, dense and sure. ``oblique`` is 1 for MLO, 0 for CC, and else NaN.

    Where ``exact`` is false, only the share of the dense layer counts. The first ``pairs`` pairs are each of one exam.
    """

    inputs: torch.Tensor
    targets: torch.Tensor
    oblique: torch.Tensor
    exact: torch.Tensor
    pairs: int


@dataclass(frozen=True, eq=False)
class _Shown:
    layers: np.ndarray
    view: str | None
    exact: bool


class Batches:
    """``composites`` is their share of each batch. Without any, model-labelled masks are learnt pixel by pixel."""

    def __init__(self, fields: Sequence[TrainingField], size: int, composites: float, device: torch.device) -> None:
        self._fields, self._device = fields, device
        self._fatty = [field for field in fields if field.share < FATTY_SHARE]
        self._dense = [field for field in fields if field.share > DENSE_SHARE]
        self._exams: dict[int, list[TrainingField]] = defaultdict(list)
        for field in fields:
            self._exams[field.exam].append(field)
        self.composites = math.ceil(composites * size) if self._fatty and self._dense else 0
        self._pairs = max((size - self.composites) // 2, 1)
        self.count = math.ceil(len(fields) / size)

    def training(self, random: Random) -> Iterator[Batch]:
        """An epoch has as many images as there are fields, whatever their kind."""
        for part in np.array_split(random.permutation(len(self._fields)), self.count):
            fields = [self._fields[index] for index in part]
            if self.composites:
                fields = [each for field in fields[: self._pairs] for each in (field, self._partner(field, random))]
            shown = self._shown(fields, random)
            changed = [_Shown(augmented(each.layers, each.view, random), each.view, each.exact) for each in shown]
            yield self._batch(changed, len(fields) // 2 if self.composites else 0)

    def validation(self) -> Iterator[Batch]:
        """Each field as it is, and the same composites every time."""
        random = np.random.default_rng(0)
        for part in np.array_split(np.arange(len(self._fields)), self.count):
            yield self._batch(self._shown([self._fields[index] for index in part], random), 0)

    def _partner(self, field: TrainingField, random: Random) -> TrainingField:
        """Another view, the other breast, or the same image, which augmentation makes another copy."""
        return _any_of(self._exams[field.exam], random)

    def _shown(self, fields: Sequence[TrainingField], random: Random) -> list[_Shown]:
        shown = [_Shown(field.layers(), field.view, field.drawn or not self.composites) for field in fields]
        for _ in range(self.composites):
            fatty, dense = _any_of(self._fatty, random), _any_of(self._dense, random)
            shown.append(_Shown(composite(fatty.layers(), dense.layers(), random), fatty.view, True))
        return shown

    def _batch(self, shown: Sequence[_Shown], pairs: int) -> Batch:
        inputs = torch.from_numpy(np.stack([network_input(*each.layers[:2]) for each in shown]))
        return Batch(
            inputs.to(self._device, memory_format=torch.channels_last),
            torch.from_numpy(np.stack([each.layers[2:] for each in shown])).to(self._device),
            torch.tensor([_OBLIQUE.get(each.view or "", math.nan) for each in shown], device=self._device),
            torch.tensor([each.exact for each in shown], device=self._device),
            pairs,
        )


def _any_of(fields: Sequence[TrainingField], random: Random) -> TrainingField:
    return fields[int(random.integers(len(fields)))]
