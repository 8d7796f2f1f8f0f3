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

from .batches import images_of
from .calibration import calibrated
from .data import Example, Splits, count_patients
from .description import describe
from .history import Epoch, selected_epoch
from .learner import Learner
from .recipe import Recipe
from .run import Run
from .split import CALIBRATION, TRAIN, VALIDATION

_MOST_FOR_FAMILIARITY = 10_000


def write_folder(learner: Learner, splits: Splits, history: Sequence[Epoch], run: Run) -> Bundle:
    """Every process helps to run the network; the leader fits the rest and writes."""
    # Validation images come first: a network has drawn the features of its training images too close together.
    usual = [*splits[VALIDATION], *splits[TRAIN]][:_MOST_FOR_FAMILIARITY]
    held_out = splits[CALIBRATION]
    features, logits = learner.predict(images_of([*usual, *held_out], learner.recipe.label))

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
    images: dict[tuple[int, str], list[ImageOutputs]] = {}
    for row, example in enumerate(examples):
        doubts = example.doubts + (("unfamiliar",) if unfamiliar[row] else ())
        image = ImageOutputs(example.info, example.pixel_hash, {head: features[row]}, {head: logits[row]}, doubts)
        images.setdefault((example.exam, example.patient), []).append(image)
    return [ExamOutputs(str(exam), patient, tuple(own)) for (exam, patient), own in images.items()]


def _bundle(recipe: Recipe, splits: Splits, history: Sequence[Epoch], *, knows_familiar: bool) -> Bundle:
    selected = selected_epoch(history)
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
