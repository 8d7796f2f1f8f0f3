"""From tables to a model folder, for a recipe with ``fit = "tissue"``."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import torch

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.models.bundle import WEIGHTS_FILE, Bundle, read_bundle
from MammoDensityLib.models.folders import named
from MammoDensityLib.models.model import save_model
from MammoDensityLib.models.weights import read_tensors
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.storage.digests import digest
from MammoDensityLib.tissue.model_files import ARCHITECTURE, DEFAULT_TISSUE, is_tissue_model
from MammoDensityLib.tissue.unet import TissueUnet

from ...data.check import accept_faults, row_fault
from ...data.description import describe
from ...data.examples import Example, load_examples
from ...data.split import VALIDATION, shuffled
from ...engine.loop import run_epochs
from ...engine.run import Run
from .fields import FieldCache, TrainingField
from .learner import TissueLearner
from .recipe import TissueRecipe

RECIPE = TissueRecipe
_CLEAR_GAIN = 0.01


def train(recipe: TissueRecipe, run: Run) -> None:
    fields = _load_fields(recipe, run)
    examples = [example for example, _ in fields]
    held_out = _validation_patients(examples, recipe)
    training, validation = ([f for e, f in fields if (e.patient in held_out) == held] for held in (False, True))
    drawn = sum(bool(example.info.tissue_mask) for example in examples)
    masks = f"{drawn:,} masks from the tables and {len(examples) - drawn:,} model-labelled ones"
    print(f"Fitting on {len(training):,} images and validating on {len(validation):,}, with {masks}.")

    torch.manual_seed(recipe.seed)
    network = TissueUnet()
    wanted = recipe.start or ("default" if drawn and recipe.refine_released else None)
    start = DEFAULT_TISSUE if wanted == "default" else named(Path(wanted)) if wanted else None
    earlier = _start_from(start, network) if start else None
    network.to(run.group.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    learner = TissueLearner(network, training, recipe)
    if recipe.composites and not learner.batches.composites:
        print("Composites need both fatty and dense breasts, and the tables lack one kind. Training without them.")
    data = digest([[field.file.name for field in part] for part in (training, validation)])
    epoch = run_epochs([learner], lambda: learner.validate(validation), recipe, run, data)

    about = describe(examples, licence=recipe.licence)
    bundle = Bundle(
        name=recipe.name,
        version=date.today().isoformat(),
        architecture=ARCHITECTURE,
        preprocessing=recipe.spec,
        heads={},
        training_data=replace(about.data, description=f"{about.data.description}; {masks}"),
        licence=about.licence,
        figures={"epoch": epoch.epoch, "validation_pixel_accuracy": epoch.validation_accuracy},
        notes=about.notes,
    )
    if start and earlier:
        licence = f"{bundle.licence} It started from {start.name}, whose terms also apply: {earlier.licence}"
        bundle = replace(bundle, licence=licence, notes=tuple(dict.fromkeys((*bundle.notes, *earlier.notes))))
    weights = {name: tensor.half() for name, tensor in learner.selected.items() if tensor.is_floating_point()}
    save_model(run.out, bundle, weights)
    print(f"Wrote the weights of epoch {epoch.epoch}. Use them with: mammodensity analyze --model {run.out} PATH")
    print(_verdict(learner, [field for e, field in fields if e.patient in held_out and e.info.tissue_mask]))


def _verdict(learner: TissueLearner, drawn: Sequence[TrainingField]) -> str:
    """On the held-out masks that a person drew. It leaves the default's weights in the learner's network."""
    if not drawn:
        return "There is no verdict against the default, since no held-out patient has a tissue_mask."
    accuracies = []
    for tensors in learner.selected, _tensors_of(DEFAULT_TISSUE):
        learner.network.load_state_dict(learner.network.state_dict() | {**tensors})
        accuracies.append(learner.validate(drawn, composites=False).accuracy or 0)
    ours, default = accuracies
    advice = " `mammodensity adapt` moves the default's threshold to your masks, and needs no training."
    return (
        f"Verdict\n  On {len(drawn):,} held-out masks, this model has {ours:.1%} of the pixels right, and the default "
        f"{default:.1%}.{advice * (ours < default + _CLEAR_GAIN)}"
    )


def _tensors_of(folder: Path) -> dict[str, torch.Tensor]:
    tensors = read_tensors(folder / WEIGHTS_FILE, read_bundle(folder).weights_sha256)
    return {name: torch.tensor(tensor) for name, tensor in tensors.items()}


def _load_fields(recipe: TissueRecipe, run: Run) -> list[tuple[Example, TrainingField]]:
    examples, cache = load_examples(run, None, labels=()), FieldCache(run.cache / "tissue", recipe)
    fields, faults = [], []
    with progress_bar("Making masks") as progress:
        for number, example in enumerate(examples):
            progress(number, len(examples))
            try:
                if field := cache.field(example):
                    fields.append((example, field))
            except UnusableImageError as error:
                faults.append(row_fault(example.table, example.info, str(error)))
    accept_faults(faults, (), run)
    if unfamiliar := len(examples) - len(fields) - len(faults):
        print(f"Left out for an implant, or for too little breast to model-label: {unfamiliar:,}")
    return fields


def _validation_patients(examples: Sequence[Example], recipe: TissueRecipe) -> set[str]:
    """Those that the tables name, or else a share of all."""
    patients = shuffled({example.patient for example in examples}, recipe.seed)
    named = {example.patient for example in examples if example.split == VALIDATION}
    held_out = named or set(patients[: max(1, round(recipe.validation_share * len(patients)))])
    if len(held_out) >= len(patients):
        raise MammoDensityError(
            f"Training needs patients to fit on and others to validate on; found {len(patients)} in all, "
            f"and {len(held_out)} to validate on."
        )
    return held_out


def _start_from(folder: Path, network: TissueUnet) -> Bundle:
    if not is_tissue_model(folder):
        raise MammoDensityError(f"The recipe's start must be a tissue model; {folder} is a density model.")
    print(f"Starting from {folder.name}. To start afresh, set refine_released = false in a recipe with no start.")
    network.load_state_dict(network.state_dict() | _tensors_of(folder))
    return read_bundle(folder)
