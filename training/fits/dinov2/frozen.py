"""From tables to a model folder, for a recipe with ``fit = "frozen"``: no adapters, and so no epochs.

The score is a ridge regression on the features, which is also penalised for differing between an image and its two
augmented copies. Without epochs, cross-validation is cheap enough to be nested.
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.models.network import published_encoder
from MammoDensityLib.models.pooled import PooledDinov2, pool
from MammoDensityLib.pipeline.decode import read_and_prepare
from MammoDensityLib.preprocessing import Preprocessing, prepare
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.unfamiliar import fit_familiarity

from ...data.cache import LIBRARY, cached, code_key, file_key
from ...data.rows import Rows
from ...data.split import folds
from ...engine.run import Run
from ...heads import evidence
from ...heads.linear import Linear, consistency_penalty, fit_ridge
from ...heads.links import Link, links_for
from . import frozen_copies
from .folder import FittedHead, load_rows, write_folder
from .recipes import FrozenRecipe

RECIPE = FrozenRecipe
_COPIES = {"restyled": frozen_copies.restyled, "exported": frozen_copies.exported}
_MAKERS = (LIBRARY / "models", Path(evidence.__file__), Path(frozen_copies.__file__), Path(__file__))


@dataclass(frozen=True, eq=False)
class Sample(Rows):
    """The features of each image, and of its augmented copies."""

    original: np.ndarray
    restyled: np.ndarray
    exported: np.ndarray


def train(recipe: FrozenRecipe, run: Run) -> None:
    sample, patches = load_sample(recipe, run)
    tensors = {
        **evidence.fit_evidence(patches, sample, recipe.vas_medians).tensors("encoder.evidence"),
        # The restyled copies stand for the scanners that the data lacks.
        **fit_familiarity(np.vstack([sample.original, sample.restyled]), np.tile(sample.patient, 2)),
    }
    write_folder(recipe, run, sample, fit_heads(sample, recipe), tensors)


def load_sample(recipe: FrozenRecipe, run: Run) -> tuple[Sample, dict[str, np.ndarray]]:
    """With the patches that the evidence map is fitted on."""
    encoder = published_encoder(recipe.architecture).to(run.group.device)
    rows, entries = load_rows(recipe, run), []
    with progress_bar("Encoding") as progress:
        for example in rows.images:
            key = file_key(example.info, recipe.spec, code_key(*_MAKERS), torch.__version__)
            compute = partial(_encode, encoder, example.info, recipe.spec)
            entries.append(cached(run.cache / key[:2] / f"{key}.safetensors", compute))
            progress(len(entries), len(rows))
    arrays = {name: np.stack([entry.pop(name) for entry in entries]) for name in [*entries[0]]}
    return Sample(**rows.columns(), **{name: arrays.pop(name) for name in ("original", *_COPIES)}), arrays


def fit_score(sample: Sample, column: int, recipe: FrozenRecipe) -> Linear:
    scale, known = sample.original.std(axis=0) + np.float32(1e-6), sample.known(column)
    penalty = recipe.ridge * np.eye(len(scale))
    for strength, copies in (recipe.restyled, sample.restyled), (recipe.exported, sample.exported):
        penalty += strength * consistency_penalty((sample.original - copies) / scale)
    return fit_ridge(sample.original[known], sample.targets[known, column], sample.view_weights[known], scale, penalty)


def fit_heads(sample: Sample, recipe: FrozenRecipe, seed: int = 0) -> dict[str, FittedHead]:
    links = links_for(sample)
    fits = {column: _NestedFolds(sample, column, recipe, seed) for _, _, column in links.values()}
    return {name: fits[column].fit_head(head, link) for name, (head, link, column) in links.items()}


class _NestedFolds:
    """A link is fitted on held-out scores. A fold's held-out logits come from scores and a link without it."""

    def __init__(self, sample: Sample, column: int, recipe: FrozenRecipe, seed: int) -> None:
        self._sample, self._column, self._recipe, self._known = sample, column, recipe, sample.known(column)
        patients = sample.patient[self._known]
        self._folds = np.array([np.isin(sample.patient, patients[own]) for own in folds(patients, recipe.folds, seed)])
        self._score_without = cache(self._fit_score)

    def fit_head(self, head: Head, link: Link) -> FittedHead:
        sample, layer = self._sample, self._layer_without(link, frozenset())
        logits = np.zeros((len(sample), len(layer.bias)))
        for fold, held in enumerate(self._folds):
            logits[held] = self._layer_without(link, frozenset({fold}))(sample.original[held])
        return FittedHead(head, layer, sample[self._known], logits[self._known])

    def _fit_score(self, left_out: frozenset[int]) -> Linear:
        return fit_score(self._sample[self._folds[[*left_out]].sum(axis=0) == 0], self._column, self._recipe)

    def _layer_without(self, link: Link, left_out: frozenset[int]) -> Linear:
        scores, others = np.full((len(self._sample), 1), np.nan), set(range(len(self._folds))) - left_out
        for fold in others:
            score = self._score_without(left_out | {fold} if len(others) > 1 else left_out)
            scores[self._folds[fold]] = score(self._sample.original[self._folds[fold]])
        rows = self._known & np.isfinite(scores[:, 0])
        return link(self._sample[rows], scores[rows], self._recipe).after(self._score_without(left_out))


@torch.inference_mode()
def _encode(encoder: PooledDinov2, info: ImageInfo, spec: Preprocessing) -> dict[str, np.ndarray]:
    """The copies are made before preprocessing, so the image is decoded again."""
    try:
        mammogram, inputs = read_and_prepare(info, (spec,))
    except UnusableImageError as error:
        raise MammoDensityError(f"{info.path} passed the data check, and now {error}.") from error
    array, seed, device = inputs[spec].array, int(mammogram.pixel_hash, 16), encoder.evidence.weight.device
    tokens, weights = encoder.tokens_of_both_grids(torch.tensor(array, device=device)[None])
    arrays = {"original": pool(tokens, weights)[0].cpu().numpy()}
    for number, (name, augment) in enumerate(_COPIES.items(), 1):
        copy = replace(mammogram, pixels=augment(mammogram.pixels, np.random.default_rng([seed, number])))
        arrays[name] = encoder(torch.tensor(prepare(copy, spec).array, device=device)[None])[0].cpu().numpy()
    return arrays | evidence.sample_patches(array, tokens[0, 0].cpu().numpy(), weights[0, 0].cpu().numpy(), seed)
