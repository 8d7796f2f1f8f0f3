"""Fitting the heads, with the logits that each image gets from a fit that did not see its patient."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.uncertainty.unfamiliar import fit_familiarity

from ..links import FEWEST_PATIENTS, Link, to_categories, to_prior_vas, to_readers_vas
from ..split import folds
from .heads import vas_logit
from .recipe import FrozenRecipe
from .ridge import fit_score
from .sample import Sample
from .score import Linear


@dataclass(frozen=True, eq=False)
class FittedHead:
    """``layer`` maps features to logits. ``held_out`` has a row for each image, and NaN where it has no label."""

    layer: Linear
    held_out: np.ndarray


def fit_heads(sample: Sample, recipe: FrozenRecipe, seed: int = 0) -> dict[str, FittedHead]:
    """The VAS head is fitted to VAS labels if there are any, and otherwise shares the categories' score."""
    heads: dict[str, FittedHead] = {}
    if np.isfinite(sample.density).any():
        heads |= _fit(sample, sample.density, {"birads": to_categories, "vas": to_prior_vas}, recipe, seed)
    if np.isfinite(sample.vas).any():
        heads |= _fit(sample, vas_logit(sample.vas), {"vas": to_readers_vas}, recipe, seed)
    if not heads:
        raise MammoDensityError("No labelled image shows a breast that can be measured. Nothing was trained.")
    return heads


def familiarity_of(sample: Sample) -> dict[str, np.ndarray]:
    """The restyled copies stand for the scanners that the data lacks."""
    return fit_familiarity(np.vstack([sample.original, sample.restyled]), np.tile(sample.patient, 2))


def _fit(
    sample: Sample, targets: np.ndarray, links: dict[str, Link], recipe: FrozenRecipe, seed: int
) -> dict[str, FittedHead]:
    labelled = np.isfinite(targets)
    if (count := len(set(sample.patient[labelled]))) < FEWEST_PATIENTS:
        raise MammoDensityError(f"The fit needs at least {FEWEST_PATIENTS} labelled patients; found {count}.")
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
