"""Fitting the heads, with the logits that each image gets from a fit that did not see its patient."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.uncertainty.unfamiliar import fit_familiarity

from ..split import folds
from .heads import balanced, category_limits, fit_categories, fit_vas, vas_logit
from .recipe import FrozenRecipe
from .sample import Sample
from .score import Linear, exam_categories, exam_means, fit_score

_FEWEST_PATIENTS = 2
_ROUNDING = (-0.02, 0.02)  # Of a reader's score, as a logit: half a point in the middle of the scale.

Link = Callable[[Sample, np.ndarray, FrozenRecipe], Linear]
"""Fits the step from a score to a head's logits, on labelled images and their held-out scores."""


@dataclass(frozen=True, eq=False)
class FittedHead:
    """``layer`` maps features to logits. ``held_out`` has a row for each image, and NaN where it has no label."""

    layer: Linear
    held_out: np.ndarray


def fit_heads(sample: Sample, recipe: FrozenRecipe, seed: int = 0) -> dict[str, FittedHead]:
    """The VAS head is fitted to VAS labels if there are any, and otherwise shares the categories' score."""
    heads: dict[str, FittedHead] = {}
    if np.isfinite(sample.density).any():
        heads |= _fit(sample, sample.density, {"birads": _to_categories, "vas": _to_prior_vas}, recipe, seed)
    if np.isfinite(sample.vas).any():
        heads |= _fit(sample, vas_logit(sample.vas), {"vas": _to_readers_vas}, recipe, seed)
    if not heads:
        raise MammoDensityError("No labelled image shows a breast that can be measured. Nothing was trained.")
    return heads


def familiarity_of(sample: Sample) -> dict[str, np.ndarray]:
    """The restyled copies stand for the scanners that the data lacks."""
    return fit_familiarity(np.vstack([sample.original, sample.restyled]), np.tile(sample.patient, 2))


def setting_thresholds(sample: Sample, labelled: np.ndarray) -> np.ndarray:
    """Readers of film drew other boundaries, and users bring digital images: those decide, if there are any."""
    digital = labelled & ~sample.film
    return digital if len(set(sample.patient[digital])) >= _FEWEST_PATIENTS else labelled


def held_out_exams(sample: Sample, name: str, logits: np.ndarray) -> list[ExamOutputs]:
    """The rows of ``sample`` with their ``logits``, as the pipeline would give them."""
    exams: dict[tuple[int, str], list[ImageOutputs]] = {}
    for image, exam, patient, own in zip(sample.images, sample.exam, sample.patient, logits, strict=True):
        exams.setdefault((exam, str(patient)), []).append(ImageOutputs(image.info, image.pixel_hash, {}, {name: own}))
    return [ExamOutputs(str(exam), patient, tuple(images)) for (exam, patient), images in exams.items()]


def _fit(
    sample: Sample, targets: np.ndarray, links: dict[str, Link], recipe: FrozenRecipe, seed: int
) -> dict[str, FittedHead]:
    labelled = np.isfinite(targets)
    if (count := len(set(sample.patient[labelled]))) < _FEWEST_PATIENTS:
        raise MammoDensityError(f"The fit needs at least {_FEWEST_PATIENTS} labelled patients; found {count}.")
    held_out = [
        np.isin(sample.patient, sample.patient[labelled][rows])
        for rows in folds(sample.patient[labelled], recipe.folds, seed)
    ]

    @cache
    def score_without(left_out: frozenset[int]) -> Linear:
        kept = ~np.any([np.zeros_like(labelled), *(held_out[fold] for fold in left_out)], axis=0)
        return fit_score(sample[kept], targets[kept], recipe)

    def layers_without(left_out: frozenset[int]) -> dict[str, Linear]:
        """A link is fitted on held-out scores, and those too come from fits that did not see ``left_out``."""
        scores, others = np.full((len(sample), 1), np.nan), set(range(len(held_out))) - left_out
        for fold in others:
            score = score_without(left_out | {fold} if len(others) > 1 else left_out)
            scores[held_out[fold]] = score(sample.original[held_out[fold]])
        rows = labelled & np.isfinite(scores[:, 0])
        return {
            name: link(sample[rows], scores[rows], recipe).after(score_without(left_out))
            for name, link in links.items()
        }

    layers = layers_without(frozenset())
    logits = {name: np.full((len(sample), len(layer.bias)), np.nan) for name, layer in layers.items()}
    for fold, held in enumerate(held_out):
        for name, layer in layers_without(frozenset({fold})).items():
            logits[name][held & labelled] = layer(sample.original[held & labelled])
    return {name: FittedHead(layer, logits[name]) for name, layer in layers.items()}


def _by_exam(sample: Sample, scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each exam's score, its label, and a weight that gives each source the same say."""
    sources = sample.source[np.unique(sample.exam, return_index=True)[1]]
    return exam_means(scores, sample.exam), exam_means(labels, sample.exam), balanced(sources, np.ones(len(sources)))


def _to_categories(sample: Sample, scores: np.ndarray, recipe: FrozenRecipe) -> Linear:
    chosen = setting_thresholds(sample, np.ones(len(sample), dtype=bool))
    means, _, weights = _by_exam(sample[chosen], scores[chosen], sample.density[chosen])
    categories = exam_categories(sample.density[chosen], sample.exam[chosen])
    return fit_categories(means, categories, balanced(categories, weights, np.array(recipe.class_shares)))


def _to_prior_vas(sample: Sample, scores: np.ndarray, recipe: FrozenRecipe) -> Linear:
    limits = category_limits(np.array(recipe.vas_medians))[sample.density.astype(int)]
    return fit_vas(*_by_exam(sample, scores, limits))


def _to_readers_vas(sample: Sample, scores: np.ndarray, recipe: FrozenRecipe) -> Linear:
    return fit_vas(*_by_exam(sample, scores, vas_logit(sample.vas)[:, None] + _ROUNDING))
