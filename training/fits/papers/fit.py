"""From tables to a model folder, for a recipe with ``fit = "gradient"``."""

import hashlib
from dataclasses import replace

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.network import Network
from MammoDensityLib.models.published import RESNET18

from ...data.examples import count_patients, load_examples
from ...data.split import CALIBRATION, TRAIN, VALIDATION, split_patients
from ...engine.learner import choose_precision
from ...engine.loop import run_epochs
from ...engine.run import CHECKPOINT_FILE, Run
from ...heads.verdict import verdict
from .batches import images_of
from .folder import Splits, write_folder
from .learner import PaperLearner
from .recipe import PaperRecipe

RECIPE = PaperRecipe


def train(recipe: PaperRecipe, run: Run) -> None:
    group = run.group
    if group.device.type == "mps":
        raise MammoDensityError("This recipe trains on cpu or cuda, and not on mps. Choose another --device.")
    recipe = replace(recipe, precision=choose_precision(recipe.precision, group.device))
    torch.manual_seed(recipe.seed)
    network = Network(recipe.architecture, {recipe.head_name: recipe.head})
    if recipe.pretrained:  # Before the images are decoded, so that a blocked download costs no time.
        group.on_leader(lambda: None if (run.out / CHECKPOINT_FILE).exists() else _load_imagenet(network))

    splits = _load_splits(recipe, run)
    training, validation = (images_of(splits[split], recipe.label) for split in (TRAIN, VALIDATION))
    if len(np.unique(training.labels)) < 2:
        raise MammoDensityError(
            f"All {len(training)} training images have the same {recipe.label}, so there is nothing to learn. "
            "Add patients of other densities."
        )
    if recipe.head == "regression":  # From 0, the first epochs would go on finding the mean.
        torch.nn.init.constant_(network.get_parameter("heads.vas.bias"), float(training.labels.mean()))
    _announce(recipe, run, splits)

    learner = PaperLearner(network, training, recipe, group)
    selected = run_epochs([learner], lambda: learner.validate(validation), recipe, run, _digest(splits, recipe))
    network.load_state_dict(learner.selected)
    bundle, held_out = write_folder(learner, splits, selected, run)
    for note in bundle.notes:
        group.print(note)
    use = f'mammodensity analyze --model "{run.out}" PATH'
    group.print(f"Wrote the model of epoch {selected.epoch}. Use it with: {use}")
    group.on_leader(lambda: print(verdict([held_out], run.workers)))


def _load_imagenet(network: Network) -> None:
    try:
        network.encoder.load_imagenet()
    except MammoDensityError as error:
        if error.__cause__ is None:
            raise
        # The library's advice, to export a model, is for an analysis.
        raise MammoDensityError(
            f"Cannot download {RESNET18.repository} from huggingface.co ({error.__cause__}). Where downloads are "
            "blocked, start this recipe once on a connected machine, and copy its ~/.cache/huggingface here."
        ) from error


def _load_splits(recipe: PaperRecipe, run: Run) -> Splits:
    examples = load_examples(run, recipe.spec, (recipe.label,))
    given = {example.patient: example.split for example in examples}
    assigned = split_patients(given, recipe.validation_share, recipe.calibration_share, recipe.seed)
    return {
        split: [example for example in examples if assigned[example.patient] == split]
        for split in (TRAIN, VALIDATION, CALIBRATION)
    }


def _digest(splits: Splits, recipe: PaperRecipe) -> str:
    """Stands for the images, their labels and their splits, wherever the files lie. Checkpoints store it."""
    content = [
        [(example.pixel_hash, getattr(example.info.labels, recipe.label)) for example in splits[split]]
        for split in (TRAIN, VALIDATION)
    ]
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _announce(recipe: PaperRecipe, run: Run, splits: Splits) -> None:
    group = run.group
    group.print(f"{'Split':<12}{'Images':>9}{'Patients':>10}")
    for split, examples in splits.items():
        group.print(f"{split:<12}{len(examples):>9,}{count_patients(examples):>10,}")
    rows, columns = recipe.size
    processes = f" in {group.size} processes" if group.size > 1 else ""
    group.print(f"Training {recipe.name} at {rows}x{columns} on {group.device.type}{processes}, in {recipe.precision}.")
    group.print(f"The preprocessed images are in {run.cache}; delete it when you have finished.")
