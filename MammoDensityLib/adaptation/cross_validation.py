"""Choosing between fits by cross-validation over patients, nested so that the choice is itself validated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

import numpy as np

from .sample import Sample

FOLDS = 10
_LEAST_TO_CHOOSE = 5

Map = TypeVar("Map")


@dataclass(frozen=True, eq=False)
class Validated(Generic[Map]):
    """``fitted`` is the chosen ``method`` on all the exams.

    ``held_out[fold]`` was chosen and fitted without the patients of that fold, and ``folds`` gives each exam's fold.
    """

    method: str
    fitted: Map
    folds: np.ndarray
    held_out: tuple[Map, ...]

    def predictions(self, predict: Callable[[Map], np.ndarray]) -> np.ndarray:
        """Each exam's row of ``predict(map)``, from the map that never saw its patient."""
        return np.array([predict(fitted) for fitted in self.held_out])[self.folds, np.arange(len(self.folds))]


def cross_validate(
    sample: Sample,
    candidates: Mapping[str, Callable[[np.ndarray], Map]],
    losses_of: Callable[[Map], np.ndarray],
    temper: Callable[[Map, float], Map] = lambda fitted, gain: fitted,
) -> Validated[Map]:
    """A candidate fits a map to the exams in a mask; the first is the default. ``losses_of`` scores every exam.
    A winner over the default goes through ``temper``, with the loss that it saved, summed over the patients.

    Folds are not stratified: equal shares of the categories would hide the main error of a small fit, which is
    to take the sample's mix of categories for the site's.
    """
    count = min(FOLDS, sample.patient_count)
    folds = sample.patients % count
    names = list(candidates)

    def fit(name: str, without: frozenset[int]) -> Map:
        return candidates[name](~np.isin(folds, list(without)))

    @cache  # The fit without folds i and j validates on j in the outer fold i, and on i in the outer fold j.
    def losses(name: str, without: frozenset[int]) -> np.ndarray:
        return losses_of(fit(name, without))

    def choose(without: frozenset[int]) -> tuple[str, Map]:
        patients = np.unique(sample.patients[~np.isin(folds, list(without))])
        if len(names) == 1 or len(patients) < _LEAST_TO_CHOOSE:
            return names[0], fit(names[0], without)
        table = np.zeros((len(names), len(folds)))
        for fold in set(range(count)) - without:
            table[:, folds == fold] = [losses(name, without | {fold})[folds == fold] for name in names]
        by_patient = np.array([np.bincount(sample.patients, sample.shares * row)[patients] for row in table])
        best = best_supported(by_patient)
        fitted = fit(names[best], without)
        return names[best], temper(fitted, float((by_patient[0] - by_patient[best]).sum())) if best else fitted

    return Validated(*choose(frozenset()), folds, tuple(choose(frozenset([fold]))[1] for fold in range(count)))


def best_supported(losses: np.ndarray) -> int:
    """The best row of ``losses``, (candidates, patients), among those that beat row 0 by a standard error; else 0."""
    gains = losses[0] - losses
    means, errors = gains.mean(axis=1), gains.std(axis=1, ddof=1) / np.sqrt(losses.shape[1])
    return int(np.argmax(np.where(means > errors, means, 0)))
