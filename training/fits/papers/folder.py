"""Turning a trained network into a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.model import save_model
from MammoDensityLib.models.outputs import ImageOutputs
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.unfamiliar import LEAST_IMAGES, UNLIKE_TRAINING, fit_familiarity, unfamiliarity

from ...data.description import describe
from ...data.examples import Example, count_patients
from ...data.split import CALIBRATION, TRAIN, VALIDATION
from ...engine.history import Epoch
from ...engine.run import Run
from ...heads.calibration import calibrated, exams_of
from ...heads.verdict import HeldOut
from .batches import images_of
from .learner import PaperLearner
from .recipe import PaperRecipe

Splits = Mapping[str, Sequence[Example]]

_MOST_FOR_FAMILIARITY = 10_000


def write_folder(learner: PaperLearner, splits: Splits, selected: Epoch, run: Run) -> tuple[Bundle, HeldOut]:
    """Every process helps to run the network; the leader fits the rest and writes."""
    # Validation images come first: a network has drawn the features of its training images too close together.
    usual = [*splits[VALIDATION], *splits[TRAIN]][:_MOST_FOR_FAMILIARITY]
    recipe, held_out = learner.recipe, splits[CALIBRATION]
    features, logits = learner.predict(images_of([*usual, *held_out], recipe.label))

    def write() -> tuple[Bundle, HeldOut]:
        familiarity = fit_familiarity(features[: len(usual)], [example.patient for example in usual])
        distances, outputs = unfamiliarity(familiarity, features[len(usual) :]), []
        for example, own, distance in zip(held_out, logits[len(usual) :], distances, strict=True):
            # An analysis leaves an unfamiliar image out of its exam, so calibration must too.
            reasons = (UNLIKE_TRAINING,) if example.unfamiliar or distance > 1 else ()
            outputs.append(ImageOutputs(example.info, example.pixel_hash, {}, {recipe.head_name: own}, reasons))
        bundle = _bundle(recipe, splits, selected, knows_familiar=bool(familiarity))
        bundle = calibrated(bundle, exams := exams_of(held_out, outputs))
        save_model(run.out, bundle, {**learner.selected, **familiarity})
        return bundle, HeldOut(recipe.head_name, bundle.heads[recipe.head_name], exams)

    return run.group.on_leader(write)


def _bundle(recipe: PaperRecipe, splits: Splits, selected: Epoch, *, knows_familiar: bool) -> Bundle:
    used = [example for examples in splits.values() for example in examples]
    head = Head(
        recipe.head,
        source="readers" if recipe.head_name == "vas" else None,
        residual_sd=selected.validation_rmse if recipe.head == "regression" else None,
    )
    about = describe(used, recipe.licence)
    notes = [*about.notes, *([f"Licence: {recipe.licence}"] if recipe.licence else [])]
    if not knows_familiar:
        notes.append(f"It cannot flag unfamiliar images: that takes {LEAST_IMAGES} training images or more.")
    return Bundle(
        name=recipe.name,
        version=datetime.now(UTC).date().isoformat(),
        architecture=recipe.architecture,
        preprocessing=recipe.spec,
        heads={recipe.head_name: head},
        training_data=about.data,
        licence=about.licence,
        figures={
            "recipe": asdict(recipe),
            "splits": {
                split: {"images": len(examples), "patients": count_patients(examples)}
                for split, examples in splits.items()
            },
            "selected_epoch": asdict(selected),
        },
        notes=tuple(notes),
    )
