"""From tables to a model folder, for a recipe with ``fit = "finetune"``."""

from dataclasses import replace

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.device import choose_device
from MammoDensityLib.models.model import save_model
from MammoDensityLib.uncertainty.difficulty import PREFIX as DIFFICULTY
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.site_spread import AXES, widened
from MammoDensityLib.uncertainty.unfamiliar import fit_familiarity

from ..data import load_examples
from ..description import describe
from ..distributed import under_torchrun
from ..frozen.evidence import fit_evidence
from ..frozen.score import Linear
from ..links import Link, held_out_logits, to_categories, to_prior_vas, to_readers_vas, with_head
from ..run import Run, claim_folders
from .between_sources import left_out_errors, site_shifts, spread_of
from .encode import encode, features_of
from .ensemble import held_out_scores, tune_members
from .member import Member, average_of, published_encoder
from .recipe import FinetuneRecipe
from .start import Features
from .tuner import half_precision
from .tuning_set import DENSITY, VAS, TuningSet, tuning_set
from .view_gaps import FEWEST_BREASTS, fit_difficulty, view_pairs

_MOST_DESCRIBED = 2048
_NETWORK = "The network is DINOv2, under Apache-2.0, with fine-tuned adapters."


def train_finetuned(recipe: FinetuneRecipe, run: Run) -> None:
    if under_torchrun():
        raise MammoDensityError("This recipe runs in one process: start it without torchrun.")
    half_precision(recipe.precision, choose_device(run.device))  # Refuses what the device lacks, before long work.
    claim_folders(run)
    data, frozen = load_tuning_set(recipe, run)
    members = tune_members(recipe, data, frozen, run)
    scores, average = held_out_scores(members, data, run), average_of(members)
    about = describe([*data.images], licence=recipe.licence, network=_NETWORK)
    bundle = Bundle(
        recipe.name, recipe.version, "dinov2-tuned", recipe.spec, {}, about.data, about.licence, notes=about.notes
    )
    tensors = _encoder_tensors(average, data[_described_rows(data)], run)
    score = average.score_layer()
    for name, (head, link, column) in _heads(data).items():
        known = np.isfinite(data.targets[:, column])
        own, spread = scores[known, column, None], spread_of(left_out_errors(data, frozen, column, recipe))
        step = link(data[known], own, recipe)
        tensors |= step.after(Linear(score.weight[[column]], score.bias[[column]])).tensors(f"heads.{name}")
        head = replace(head, site_spread=spread * _slope(step, head))
        bundle = _with_spread_head(bundle, name, head, link, data[known], own, recipe)
    # Readers' VAS labels calibrate the intervals as they are, which another SD would undo.
    if np.isnan(data.vas).all() and len(pairs := view_pairs(data)[: _MOST_DESCRIBED // 2]) >= FEWEST_BREASTS:
        features = encode(average.encoder, data[pairs.ravel()], run.cache)["features"].reshape(len(pairs), 2, -1)
        tensors |= fit_difficulty(features, scores[pairs, DENSITY]).tensors(DIFFICULTY)
    save_model(run.out, bundle, tensors)
    print(f"Wrote {run.out}, fitted on {bundle.training_data.description}.", *bundle.notes, sep="\n")


def load_tuning_set(recipe: FinetuneRecipe, run: Run) -> tuple[TuningSet, Features]:
    """The images of the tables, and the published network's features of them."""
    examples = load_examples(run, recipe.spec, labels=("density", "vas"), unlabelled_tables=True)
    data = tuning_set(examples, recipe.members, recipe.seed)
    return data, features_of(published_encoder().to(choose_device(run.device)), data, run.cache)


def _heads(data: TuningSet) -> dict[str, tuple[Head, Link, int]]:
    """The VAS head is fitted to VAS labels if there are any, and otherwise shares the categories' score."""
    heads: dict[str, tuple[Head, Link, int]] = {}
    if np.isfinite(data.density).any():
        heads["birads"] = Head("categories"), to_categories, DENSITY
        heads["vas"] = Head("classification", "categories"), to_prior_vas, DENSITY
    if np.isfinite(data.vas).any():
        heads["vas"] = Head("classification", "readers"), to_readers_vas, VAS
    return heads


def _slope(step: Linear, head: Head) -> float:
    """How far one unit of the score moves the logits along the head's axis."""
    return float(np.polyfit(AXES[head.kind], step.weight[:, 0], 1)[0])


def _with_spread_head(
    bundle: Bundle, name: str, head: Head, link: Link, data: TuningSet, scores: np.ndarray, recipe: FinetuneRecipe
) -> Bundle:
    """Each exam calibrates as if it came from a site of its own. A VAS from categories has no labels to do so on."""
    if head.source == "categories":
        return replace(bundle, heads={**bundle.heads, name: head})
    logits = held_out_logits(link, data, scores, [data.fold == fold for fold in np.unique(data.fold)], recipe)
    sharp = replace(head, site_spread=0.0)
    plain = with_head(bundle, name, sharp, data, logits, "of its own training sites")
    if not head.site_spread:
        return plain
    moved = logits + head.site_spread * site_shifts(data.exam, recipe.seed) * AXES[head.kind]
    sites = "of its training sites, with thresholds moved as they differ between sites"
    wide = with_head(bundle, name, sharp, data, widened(moved, head), sites).heads[name]
    return replace(plain, heads={**plain.heads, name: replace(head, calibrations=wide.calibrations)})


def _described_rows(data: TuningSet) -> np.ndarray:
    """Enough images for the evidence map and the familiarity, with labelled ones among them however rare they are."""
    return np.union1d(np.arange(len(data))[:_MOST_DESCRIBED], np.flatnonzero(data.labelled)[: _MOST_DESCRIBED // 2])


def _encoder_tensors(average: Member, data: TuningSet, run: Run) -> dict[str, np.ndarray | torch.Tensor]:
    """The adapters, the evidence map's read-out, and what tells an unfamiliar image."""
    tuned, whole = features_of(average.encoder, data, run.cache), encode(average.encoder, data, run.cache)
    prior = np.interp(data.density, range(4), average.recipe.vas_medians)
    percents = np.where(np.isnan(data.vas), prior, data.vas)
    samples = [{name: whole[name][row] for name in ("tokens", "ranks")} for row in np.flatnonzero(data.labelled)]
    patients = np.append(data.patient, data.patient[tuned.copied])
    return {
        **average.adapters(),
        **Linear(*fit_evidence(samples, percents[data.labelled])).tensors("encoder.evidence"),
        **fit_familiarity(np.vstack([tuned.original, tuned.altered]), patients),
    }
