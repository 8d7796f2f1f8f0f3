"""What both fits on DINOv2 start and end with: the labelled rows, and the model folder."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.model import save_model
from MammoDensityLib.models.outputs import ImageOutputs
from MammoDensityLib.uncertainty.head_kinds import Head

from ...data.description import describe
from ...data.examples import load_examples
from ...data.rows import Rows, rows_of
from ...engine.run import Run
from ...heads.calibration import exams_of
from ...heads.linear import Linear
from ...heads.spread import with_head
from ...heads.verdict import HeldOut, verdict
from .recipes import Dinov2Recipe
from .start import Start


@dataclass(frozen=True, eq=False)
class FittedHead:
    """``layer`` maps features to logits. ``held_out`` has the logits of ``rows``, from fits without their patient."""

    head: Head
    layer: Linear
    rows: Rows
    held_out: np.ndarray


def load_rows(recipe: Dinov2Recipe, run: Run) -> Rows:
    return rows_of(load_examples(run, recipe.spec, ("density", "vas"), unlabelled_tables=True))


def write_folder(
    recipe: Dinov2Recipe,
    run: Run,
    rows: Rows,
    heads: Mapping[str, FittedHead],
    tensors: dict[str, Any],
    seed: int = 0,
    start: Start | None = None,
) -> None:
    """``tensors`` are all but the heads'. ``seed`` is for calibrating a head that has a spread between sites."""
    about = describe([*rows.images], recipe.licence, recipe.network_terms)
    bundle = Bundle(
        recipe.name, recipe.version, recipe.architecture, recipe.spec, {}, about.data, about.licence, notes=about.notes
    )
    if start:
        seen = {*start.model.bundle.training_data.pixel_hashes}
        known = len({image.patient for image in rows.images if image.pixel_hash in seen})
        note = f"The model that it started from had seen {known:,} of its patients, so its sets may be too narrow."
        bundle = start.inherited(replace(bundle, notes=(*bundle.notes, *[note] * bool(known))))
    for name, fitted in heads.items():
        bundle = with_head(bundle, name, fitted.head, fitted.rows, fitted.held_out, seed)
        tensors = {**tensors, **fitted.layer.tensors(f"heads.{name}")}
    save_model(run.out, bundle, tensors)
    print(f"Wrote {run.out}, fitted on {bundle.training_data.description}.", *bundle.notes, sep="\n")
    print(
        verdict([_held_out(name, own) for name, own in heads.items() if own.head.source != "categories"], run.workers)
    )


def _held_out(name: str, fitted: FittedHead) -> HeldOut:
    """At the sites that it was trained on, a head needs no spread."""
    images = fitted.rows.images
    pairs = zip(images, fitted.held_out, strict=True)
    outputs = (ImageOutputs(image.info, image.pixel_hash, {}, {name: logits}) for image, logits in pairs)
    return HeldOut(name, replace(fitted.head, site_spread=0.0), exams_of(images, outputs))
