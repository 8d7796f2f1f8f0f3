"""The tissue recipe, from tables to a model folder."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import torch

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.models.bundle import WEIGHTS_FILE, Bundle, read_bundle
from MammoDensityLib.models.device import choose_device
from MammoDensityLib.models.model import save_model
from MammoDensityLib.models.weights import read_tensors
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.storage.digests import digest
from MammoDensityLib.storage.documents import to_plain
from MammoDensityLib.tissue.model_files import ARCHITECTURE, DEFAULT_TISSUE
from MammoDensityLib.tissue.unet import TissueUnet

from ..data import Example, load_examples
from ..description import describe
from ..run import Run, claim_folders
from ..split import VALIDATION, shuffled
from .fields import FieldCache, TaughtField
from .tissue_fit import fit_network
from .tissue_recipe import TissueRecipe


def train_tissue(recipe: TissueRecipe, run: Run) -> None:
    device = choose_device(run.device)
    claim_folders(run)
    cache = FieldCache(run.cache / "tissue", recipe)
    taught = _taught(load_examples(run, None, labels=()), cache, run.skip_unusable)
    examples = [example for example, _ in taught]
    held_out = _validation_patients(examples, recipe)
    training, validation = ([f for e, f in taught if (e.patient in held_out) == held] for held in (False, True))
    drawn = sum(bool(example.info.tissue_mask) for example in examples)
    masks = f"{drawn:,} masks from the tables and {len(examples) - drawn:,} model-labelled ones"
    print(f"Fitting on {len(training):,} images and validating on {len(validation):,}, with {masks}.")

    torch.manual_seed(recipe.seed)
    network = TissueUnet()
    released = _start_from_released(network) if drawn and recipe.refine_released else None
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    settings = {key: value for key, value in to_plain(recipe).items() if key not in ("name", "epochs", "licence")}
    settings["images"] = digest([[field.file.name for field in part] for part in (training, validation)])
    weights, epoch = fit_network(network, training, validation, recipe, settings, run.out)

    about = describe(examples, licence=recipe.licence)
    bundle = Bundle(
        name=recipe.name,
        version=date.today().isoformat(),
        architecture=ARCHITECTURE,
        preprocessing=cache.spec,
        heads={},
        training_data=replace(about.data, description=f"{about.data.description}; {masks}"),
        licence=about.licence,
        figures={"epoch": epoch.epoch, "validation_pixel_accuracy": epoch.validation_accuracy},
        notes=about.notes,
    )
    if released:
        licence = f"{bundle.licence} It started from {DEFAULT_TISSUE.name}, whose terms also apply: {released.licence}"
        bundle = replace(bundle, licence=licence, notes=tuple(dict.fromkeys((*bundle.notes, *released.notes))))
    save_model(run.out, bundle, {name: tensor.half() for name, tensor in weights.items() if tensor.is_floating_point()})
    print(f"Wrote the weights of epoch {epoch.epoch}. Use them with: mammodensity analyze --model {run.out} PATH")


def _taught(examples: Sequence[Example], cache: FieldCache, skip_unusable: bool) -> list[tuple[Example, TaughtField]]:
    taught, faults = [], []
    with progress_bar("Making masks") as progress:
        for number, example in enumerate(examples):
            progress(number, len(examples))
            try:
                if field := cache.field(example.info, example.pixel_hash):
                    taught.append((example, field))
            except UnusableImageError as error:
                faults.append(f"  {example.info.path}: {error} (row {example.info.labels.row} of its table)")
    if faults and not skip_unusable:
        advice = "Nothing was trained. Correct the rows, or add --skip-unusable to train without these images."
        raise MammoDensityError("\n".join(["The data check failed:", *sorted(faults), advice]))
    if faults:
        print(f"Unusable images left out: {len(faults):,}", *sorted(faults), sep="\n")
    if doubted := len(examples) - len(taught) - len(faults):
        print(f"Left out for an implant, or for too little breast to model-label: {doubted:,}")
    return taught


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


def _start_from_released(network: TissueUnet) -> Bundle:
    print(f"Starting from {DEFAULT_TISSUE.name}. To start afresh, set refine_released = false in a recipe.")
    bundle = read_bundle(DEFAULT_TISSUE)
    tensors = read_tensors(DEFAULT_TISSUE / WEIGHTS_FILE, bundle.weights_sha256)
    network.load_state_dict(network.state_dict() | {name: torch.tensor(tensor) for name, tensor in tensors.items()})
    return bundle
