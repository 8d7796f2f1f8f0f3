"""Training a network by gradient, from tables to a model folder."""

import hashlib
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.network import Network
from MammoDensityLib.models.published import RESNET18

from .batches import images_of
from .checkpoint import Checkpoint, Tensors, read_checkpoint
from .data import Splits, count_patients, load_examples, split_examples
from .distributed import Team, join_team
from .folder import write_folder
from .learner import Learner, choose_precision
from .loop import fit
from .recipe import Recipe
from .run import CHECKPOINT_FILE, Run, claim_folders
from .split import TRAIN, VALIDATION

_FREE_TO_CHANGE = ("name", "licence", "epochs", "micro_batch", "gradient_checkpointing", "precision")
_DATA = "data"


def train_network(recipe: Recipe, run: Run) -> None:
    with join_team(run.device) as team:
        recipe = replace(recipe, precision=choose_precision(recipe.precision, team.device))
        team.lead(lambda: claim_folders(run))
        resumed = team.lead(lambda: _checkpoint_to_resume(recipe, run))
        network = Network(recipe.architecture, {recipe.head_name: recipe.head})
        if resumed:
            _check_tensors(resumed, network, run)
        network.load_state_dict(resumed.latest if resumed else team.lead(lambda: _first_weights(recipe)))

        splits = split_examples(load_examples(run, recipe.spec, (recipe.label,), team=team), recipe)
        settings = {**_fixed_settings(recipe), _DATA: _digest(splits, recipe)}
        if resumed and resumed.progress.settings.get(_DATA) != settings[_DATA]:
            raise MammoDensityError(
                f"Cannot resume {run.out}: its images, labels or splits were not these. "
                "Give the same tables, or choose another --out."
            )
        training, validation = (images_of(splits[split], recipe.label) for split in (TRAIN, VALIDATION))
        _check_learnable(training.labels, recipe)
        if recipe.head == "regression":  # From 0, the first epochs would go on finding the mean.
            torch.nn.init.constant_(network.get_parameter("heads.vas.bias"), float(training.labels.mean()))
        _announce(recipe, run, team, splits, resumed)

        learner = Learner(network, recipe, team)
        history = fit(learner, training, validation, run.out, settings, resumed)
        bundle = write_folder(learner, splits, history, run)
        for note in bundle.notes:
            team.say(note)
        team.say(
            f"Wrote the model of epoch {bundle.figures['selected_epoch']['epoch']}. "
            f'Use it with: mammodensity analyze --model "{run.out}" PATH'
        )


def _first_weights(recipe: Recipe) -> Tensors:
    """Before the images are decoded, so that a blocked download costs no time."""
    torch.manual_seed(recipe.seed)
    network = Network(recipe.architecture, {recipe.head_name: recipe.head})
    if recipe.pretrained:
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
    return network.state_dict()


def _fixed_settings(recipe: Recipe) -> dict[str, Any]:
    """As JSON gives them back."""
    fixed = {key: value for key, value in asdict(recipe).items() if key not in _FREE_TO_CHANGE}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in fixed.items()}


def _digest(splits: Splits, recipe: Recipe) -> str:
    """Stands for the images, their labels and their splits, wherever the files lie. Checkpoints store it."""
    content = [
        [(example.pixel_hash, getattr(example.info.labels, recipe.label)) for example in splits[split]]
        for split in (TRAIN, VALIDATION)
    ]
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _checkpoint_to_resume(recipe: Recipe, run: Run) -> Checkpoint | None:
    if not (run.out / CHECKPOINT_FILE).exists():
        return None
    checkpoint = read_checkpoint(run.out)
    before, done = checkpoint.progress.settings, len(checkpoint.progress.history)
    changes = [
        f"{key} was {before[key]} and is now {value}"
        for key, value in _fixed_settings(recipe).items()
        if before.get(key, value) != value
    ]
    if done > recipe.epochs:
        changes.append(f"it has run {done} epochs, and only {recipe.epochs} are asked for")
    if changes:
        raise MammoDensityError(
            f"Cannot resume {run.out}: {'; '.join(changes)}. Repeat the first command, or choose another --out."
        )
    return checkpoint


def _check_tensors(checkpoint: Checkpoint, network: Network, run: Run) -> None:
    def shapes(tensors: Tensors) -> dict[str, torch.Size]:
        return {name: tensor.shape for name, tensor in tensors.items()}

    count = len([*network.parameters()])
    moments = {f"{number}.{name}" for number in range(count) for name in ("step", "exp_avg", "exp_avg_sq")}
    same = shapes(checkpoint.latest) == shapes(checkpoint.selected) == shapes(network.state_dict())
    # Adam has no moments yet if loss scaling skipped every step.
    if not same or set(checkpoint.optimiser) not in (moments, set()):
        raise MammoDensityError(
            f"The checkpoint in {run.out} is damaged or is another network's. Delete it to start again."
        )


def _check_learnable(labels: np.ndarray, recipe: Recipe) -> None:
    if len(np.unique(labels)) < 2:
        raise MammoDensityError(
            f"All {len(labels)} training images have the same {recipe.label}, so there is nothing to learn. "
            "Add patients of other densities."
        )


def _announce(recipe: Recipe, run: Run, team: Team, splits: Splits, resumed: Checkpoint | None) -> None:
    team.say(f"{'Split':<12}{'Images':>9}{'Patients':>10}")
    for split, examples in splits.items():
        team.say(f"{split:<12}{len(examples):>9,}{count_patients(examples):>10,}")
    rows, columns = recipe.size
    processes = f" in {team.size} processes" if team.size > 1 else ""
    team.say(f"Training {recipe.name} at {rows}x{columns} on {team.device.type}{processes}, in {recipe.precision}.")
    team.say(f"The preprocessed images are in {run.cache}; delete it when you have finished.")
    if resumed:
        team.say(f"Resuming after epoch {len(resumed.progress.history)}. The model in {run.out} is written anew.")
    elif run.resume:
        team.say(f"{run.out} has no checkpoint: starting from the beginning.")
