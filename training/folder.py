"""Turning a trained network into a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np

from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.model import save_model
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.unfamiliar import LEAST_IMAGES, fit_familiarity, unfamiliarity

from .calibration import calibrated
from .data import Example, Splits, count_patients, images_of
from .description import describe
from .history import Epoch, selected_epoch
from .learner import Learner
from .recipe import Recipe
from .run import Run
from .split import CALIBRATION, TRAIN, VALIDATION

_MOST_FOR_FAMILIARITY = 10_000
_USED = (TRAIN, VALIDATION, CALIBRATION)


def write_folder(learner: Learner, splits: Splits, history: Sequence[Epoch], run: Run) -> Bundle:
    """Every process helps to run the network; the leader fits the rest and writes."""
    # Validation images come first: a network has drawn the features of its training images too close together.
    usual = [*splits[VALIDATION], *splits[TRAIN]][:_MOST_FOR_FAMILIARITY]
    held_out = splits[CALIBRATION]
    features, logits = learner.predict(images_of([*usual, *held_out], run.cache))

    def write() -> Bundle:
        familiarity = fit_familiarity(features[: len(usual)], [example.patient for example in usual])
        exams = _exams(held_out, learner.recipe.head_name, features[len(usual) :], logits[len(usual) :], familiarity)
        bundle = calibrated(_bundle(learner.recipe, splits, history, knows_familiar=bool(familiarity)), exams)
        save_model(run.out, bundle, {**learner.network.state_dict(), **familiarity})
        return bundle

    return learner.team.lead(write)


def _exams(
    examples: Sequence[Example],
    head: str,
    features: np.ndarray,
    logits: np.ndarray,
    familiarity: Mapping[str, np.ndarray],
) -> list[ExamOutputs]:
    """What an analysis of these images would give, so that calibration weighs them as it will."""
    unfamiliar = unfamiliarity(familiarity, features) > 1
    images: dict[tuple[str, str], list[ImageOutputs]] = {}
    for row, example in enumerate(examples):
        doubts = example.cached.doubts + (("unfamiliar",) if unfamiliar[row] else ())
        image = ImageOutputs(
            example.info, example.cached.pixel_hash, {head: features[row]}, {head: logits[row]}, doubts
        )
        images.setdefault((example.exam, example.patient), []).append(image)
    return [ExamOutputs(exam, patient, tuple(own)) for (exam, patient), own in images.items()]


def _bundle(recipe: Recipe, splits: Splits, history: Sequence[Epoch], *, knows_familiar: bool) -> Bundle:
    selected = selected_epoch(history)
    used = [example for split in _USED for example in splits[split]]
    head = Head(
        recipe.head,
        source="readers" if recipe.head_name == "vas" else None,
        residual_sd=selected.validation_rmse if recipe.head == "regression" else None,
    )
    notes = [f"Licence: {recipe.licence}"] if recipe.licence != Recipe.licence else []
    if not knows_familiar:
        notes.append(f"It cannot flag unfamiliar images: that takes {LEAST_IMAGES} training images or more.")
    return Bundle(
        name=recipe.name,
        version=datetime.now(UTC).date().isoformat(),
        architecture=recipe.architecture,
        preprocessing=recipe.spec,
        heads={recipe.head_name: head},
        training_data=describe([example.info for example in used], (example.cached.pixel_hash for example in used)),
        licence=recipe.licence,
        figures={
            "recipe": asdict(recipe),
            "splits": {
                split: {"images": len(splits[split]), "patients": count_patients(splits[split])} for split in _USED
            },
            "selected_epoch": asdict(selected),
        },
        notes=tuple(notes),
    )
