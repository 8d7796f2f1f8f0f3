"""From tables to a model folder, for a recipe with ``fit = "finetune"``."""

from functools import partial
from typing import Any

import numpy as np

from MammoDensityLib.models.network import published_encoder
from MammoDensityLib.uncertainty.unfamiliar import fit_familiarity

from ...engine.run import Run
from ...heads.evidence import fit_evidence
from ...heads.linear import Linear
from ...heads.links import held_out_logits, links_for
from ...heads.spread import left_out_errors, spread_of, with_spread
from .encode import encode, features_of
from .folder import FittedHead, load_rows, write_folder
from .member import Member, average_of
from .recipes import FinetuneRecipe
from .ridge import Features, held_out_ridge_scores
from .start import Start
from .tuner import held_out_scores, tune_members, tuning_precision
from .tuning_set import TuningSet, tuning_set

RECIPE = FinetuneRecipe
_MOST_DESCRIBED = 2048


def train(recipe: FinetuneRecipe, run: Run) -> None:
    tuning_precision(recipe.precision, run.group.device)  # Refuses what the device lacks, before long work.
    start = Start.named(recipe.start) if recipe.start else None
    recipe = start.recipe(recipe) if start else recipe
    encoder = (start.encoder() if start else published_encoder(recipe.architecture)).to(run.group.device)
    data = tuning_set(load_rows(recipe, run), recipe.members, recipe.seed)
    frozen = features_of(encoder, data, run.cache)
    members = tune_members(recipe, data, encoder, frozen, run, start)
    scores, average = held_out_scores(members, data, run), average_of(members)
    tensors = _encoder_tensors(average, data[_described_rows(data)], run)
    heads = _fit_heads(average.score_layer(), scores, data, frozen, recipe)
    write_folder(recipe, run, data, heads, start.with_own(tensors) if start else tensors, recipe.seed, start)


def _fit_heads(
    score: Linear, held_out: np.ndarray, data: TuningSet, frozen: Features, recipe: FinetuneRecipe
) -> dict[str, FittedHead]:
    """The spread comes from the frozen ridge: tuned features have seen every source, and tuning again takes hours."""
    heads = {}
    for name, (head, link, column) in links_for(data).items():
        rows, scores = data[data.known(column)], held_out[data.known(column), column, None]
        spread = spread_of(left_out_errors(data, partial(held_out_ridge_scores, data, frozen), column, recipe))
        step = link(rows, scores, recipe)
        layer = step.after(Linear(score.weight[[column]], score.bias[[column]]))
        logits = held_out_logits(link, rows, scores, rows.fold, recipe)
        heads[name] = FittedHead(with_spread(head, step, spread), layer, rows, logits)
    return heads


def _described_rows(data: TuningSet) -> np.ndarray:
    """Enough images for the evidence map and the familiarity, with labelled ones among them however rare they are."""
    return np.union1d(np.arange(len(data))[:_MOST_DESCRIBED], np.flatnonzero(data.labelled)[: _MOST_DESCRIBED // 2])


def _encoder_tensors(average: Member, data: TuningSet, run: Run) -> dict[str, Any]:
    """The adapters, the evidence map's read-out, and what tells an unfamiliar image."""
    tuned, patches = features_of(average.encoder, data, run.cache), encode(average.encoder, data, run.cache)
    patients = np.append(data.patient, data.patient[tuned.copied])
    return {
        **average.adapters(),
        **fit_evidence(patches, data, average.recipe.vas_medians).tensors("encoder.evidence"),
        **fit_familiarity(np.vstack([tuned.original, tuned.augmented]), patients),
    }
