"""From tables to a model folder, for a recipe with ``fit = "frozen"``."""

import os
from dataclasses import replace

import numpy as np

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.model import save_model
from MammoDensityLib.uncertainty.head_kinds import Head

from ..calibration import calibrated
from ..check import Survey, survey_tables
from ..description import describe
from ..run import Run, claim_folders
from .evidence import fit_evidence
from .fit import FittedHead, familiarity_of, fit_heads, held_out_exams, setting_thresholds
from .recipe import FrozenRecipe
from .sample import Sample, Tables, folder_name, sample_of
from .score import Linear


def train_frozen(recipe: FrozenRecipe, run: Run) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise MammoDensityError("This recipe trains no network, and runs in one process: start it without torchrun.")
    claim_folders(run)
    survey = survey_tables(run.tables, ("density", "vas"), unlabelled_tables=True)
    lines = survey.accept(run.skip_unusable)
    tables = survey.exams_by_table()
    sample, skipped = sample_of(tables, recipe, run.cache, run.device)
    reasons = {item.path: item.reason for item in skipped}
    undecodable = tuple(row.fault(reasons[row.info.path]) for row in survey.rows if row.info.path in reasons)
    for line in (*lines, *Survey(survey.rows, (), undecodable).accept(run.skip_unusable)):
        print(line)
    heads = fit_heads(sample, recipe)
    bundle = _described(recipe, tables, sample)
    for name, head in heads.items():
        bundle = _with_head(bundle, name, head, sample)
    save_model(run.out, bundle, _tensors(heads, sample, recipe))
    print(f"Wrote {run.out}, fitted on {bundle.training_data.description}.", *bundle.notes, sep="\n")


def _described(recipe: FrozenRecipe, tables: Tables, sample: Sample) -> Bundle:
    names = [*dict.fromkeys(folder_name(table) for table, _ in tables)]
    data = describe([image.info for image in sample.images], (image.pixel_hash for image in sample.images))
    unlabelled = np.count_nonzero(np.isnan(sample.density) & np.isnan(sample.vas))
    credits = "; ".join(recipe.credits.get(name, "other data") for name in names)
    restricted = " and ".join(name.upper() for name in names if name in recipe.non_commercial)
    notes = (f"For non-commercial use only: the model was fitted on {restricted} data.",) if restricted else ()
    terms = (*notes, "The terms of its training data apply. The frozen network is DINOv2, under Apache-2.0.")
    return Bundle(
        name=recipe.name,
        version=recipe.version,
        architecture="dinov2-pooled",
        preprocessing=recipe.spec,
        heads={},
        training_data=replace(data, description=f"{data.description} ({unlabelled:,} images unlabelled): {credits}"),
        licence=recipe.licence or " ".join(terms),
        notes=notes,
    )


def _with_head(bundle: Bundle, name: str, fitted: FittedHead, sample: Sample) -> Bundle:
    """A VAS derived from categories has no labels to calibrate its interval on."""
    if name == "vas" and np.isnan(sample.vas).all():
        return replace(bundle, heads={**bundle.heads, name: Head("classification", "categories")})
    head = Head("categories") if name == "birads" else Head("classification", "readers")
    rows = setting_thresholds(sample, np.isfinite(fitted.held_out[:, 0]))
    exams = held_out_exams(sample[rows], name, fitted.held_out[rows])
    alone = calibrated(replace(bundle, heads={name: head}, figures={}), exams)
    medium = "film" if sample.film[rows].all() else "digital"
    calibrations = {
        key: replace(own, calibrated_on=f"{len(own.scores):,} cross-validated {medium} exams of its own training sites")
        for key, own in alone.heads[name].calibrations.items()
    }
    return replace(
        bundle,
        heads={**bundle.heads, name: replace(head, calibrations=calibrations)},
        figures={**bundle.figures, name: alone.figures},
        notes=tuple(dict.fromkeys(alone.notes)),
    )


def _tensors(heads: dict[str, FittedHead], sample: Sample, recipe: FrozenRecipe) -> dict[str, np.ndarray]:
    prior = np.interp(sample.density, range(len(recipe.vas_medians)), recipe.vas_medians)
    percents = np.where(np.isnan(sample.vas), prior, sample.vas)
    known = np.isfinite(percents)
    evidence = Linear(*fit_evidence([image.arrays for image in sample.images[known]], percents[known]))
    layers = {f"heads.{name}": head.layer for name, head in heads.items()} | {"encoder.evidence": evidence}
    tensors = {key: tensor for name, layer in layers.items() for key, tensor in layer.tensors(name).items()}
    return familiarity_of(sample) | tensors
