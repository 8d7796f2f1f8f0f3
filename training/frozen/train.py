"""From tables to a model folder, for a recipe with ``fit = "frozen"``."""

from dataclasses import replace

import numpy as np

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.model import save_model
from MammoDensityLib.uncertainty.head_kinds import Head

from ..data import Example, load_examples
from ..description import describe
from ..distributed import under_torchrun
from ..links import with_head
from ..run import Run, claim_folders
from .evidence import fit_evidence
from .features import Encoder
from .fit import FittedHead, familiarity_of, fit_heads
from .recipe import FrozenRecipe
from .sample import Sample, sample_of
from .score import Linear


def train_frozen(recipe: FrozenRecipe, run: Run) -> None:
    if under_torchrun():
        raise MammoDensityError("This recipe trains no network, and runs in one process: start it without torchrun.")
    claim_folders(run)
    encoder = Encoder(recipe.spec, run.cache, run.device)
    # No analysis would count an image that preprocessing doubts.
    examples = [
        _as_the_recipe_says(example, recipe)
        for example in load_examples(run, recipe.spec, ("density", "vas"), unlabelled_tables=True)
        if not example.doubts
    ]
    sample = sample_of(examples, encoder)
    heads = fit_heads(sample, recipe)
    about = describe(examples, recipe.licence, "The frozen network is DINOv2, under Apache-2.0.")
    bundle = Bundle(
        recipe.name, recipe.version, "dinov2-pooled", recipe.spec, {}, about.data, about.licence, notes=about.notes
    )
    for name, head in heads.items():
        bundle = _with_head(bundle, name, head, sample)
    save_model(run.out, bundle, _tensors(heads, sample, recipe))
    print(f"Wrote {run.out}, fitted on {bundle.training_data.description}.", *bundle.notes, sep="\n")


def _as_the_recipe_says(example: Example, recipe: FrozenRecipe) -> Example:
    folder, source = example.table.resolve().parent.name.casefold(), example.source
    if folder in recipe.non_commercial and not source.non_commercial:
        source = replace(source, title=source.title or folder.upper(), non_commercial=True)
    source = replace(source, credit=recipe.credits.get(folder, source.credit))
    return replace(example, source=source, film=example.film or folder in recipe.film)


def _with_head(bundle: Bundle, name: str, fitted: FittedHead, sample: Sample) -> Bundle:
    """A VAS derived from categories has no labels to calibrate its interval on."""
    if name == "vas" and np.isnan(sample.vas).all():
        return replace(bundle, heads={**bundle.heads, name: Head("classification", "categories")})
    head = Head("categories") if name == "birads" else Head("classification", "readers")
    rows = np.isfinite(fitted.held_out[:, 0])
    return with_head(bundle, name, head, sample[rows], fitted.held_out[rows], "of its own training sites")


def _tensors(heads: dict[str, FittedHead], sample: Sample, recipe: FrozenRecipe) -> dict[str, np.ndarray]:
    prior = np.interp(sample.density, range(len(recipe.vas_medians)), recipe.vas_medians)
    percents = np.where(np.isnan(sample.vas), prior, sample.vas)
    known = np.isfinite(percents)
    evidence = Linear(*fit_evidence([image.arrays for image in sample.images[known]], percents[known]))
    layers = {f"heads.{name}": head.layer for name, head in heads.items()} | {"encoder.evidence": evidence}
    tensors = {key: tensor for name, layer in layers.items() for key, tensor in layer.tensors(name).items()}
    return familiarity_of(sample) | tensors
