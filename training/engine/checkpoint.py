"""All that ``--resume`` needs, in one safetensors file, so that a kill can never leave half of it."""

import ast
import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.storage.atomic import atomic_path
from MammoDensityLib.storage.documents import parse_document, to_plain

from ..recipe import EpochRecipe, Recipe
from .history import Epoch
from .learner import Learner, Tensors
from .run import CHECKPOINT_FILE, Run

FORMAT_VERSION = 2
_PARTS = ("latest", "selected", "optimiser")
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")

R = TypeVar("R", bound=Recipe)


@dataclass(frozen=True)
class Progress:
    """A resumed run may not change ``settings``, of the recipe, or ``data``, a digest of its images and labels.

    ``scaler`` is the state of fp16's loss scaling.
    """

    settings: Mapping[str, Any]
    history: tuple[Epoch, ...]
    scaler: Mapping[str, Any]
    data: str = ""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Adam's tensors are named ``PARAMETER_NUMBER.MOMENT``. With several learners, names start with ``LEARNER:``."""

    progress: Progress
    latest: Tensors
    selected: Tensors
    optimiser: Tensors


def write_checkpoint(
    folder: Path, learners: Sequence[Learner], settings: Mapping[str, Any], data: str, history: tuple[Epoch, ...]
) -> None:
    tensors: dict[str, torch.Tensor] = {}
    scaler: dict[str, Any] = {}
    for prefix, learner in zip(_prefixes(learners), learners, strict=True):
        adam = learner.optimiser.state_dict()["state"]
        moments = {f"{number}.{name}": tensor for number, own in adam.items() for name, tensor in own.items()}
        for part, own in zip(_PARTS, (learner.weights(), learner.selected, moments), strict=True):
            tensors |= {f"{part}/{prefix}{name}": tensor.cpu().contiguous() for name, tensor in own.items()}
        scaler |= {prefix + name: value for name, value in learner.scaler.state_dict().items()}
    document = {"format_version": FORMAT_VERSION, **to_plain(Progress(settings, history, scaler, data))}
    with atomic_path(folder / CHECKPOINT_FILE) as scratch, scratch.open("wb") as file:
        file.write(save(tensors, {"progress": json.dumps(document)}))
        file.flush()
        os.fsync(file.fileno())  # On disk before it replaces the last one, in case the power fails.


def read_checkpoint(folder: Path, parts: tuple[str, ...] = _PARTS) -> Checkpoint:
    """Tensors that belong to none of ``parts`` are not read."""
    path = folder / CHECKPOINT_FILE
    try:
        with safe_open(path, "pt") as file:
            document = json.loads(file.metadata()["progress"])
            progress = parse_document(Progress, document, what=f"The checkpoint {path}", newest=FORMAT_VERSION)
            wanted = [key for key in file.keys() if key.startswith(parts)]  # noqa: SIM118
            tensors = {key: file.get_tensor(key).clone() for key in wanted}  # Windows cannot replace a mapped file.
        if document["format_version"] == 1:
            progress = _from_format_1(progress)
    except (OSError, SafetensorError, KeyError, SyntaxError, TypeError, ValueError) as error:
        raise MammoDensityError(f"Cannot read the checkpoint {path} ({error}). Delete it to start again.") from error
    return Checkpoint(progress, *(_under(f"{part}/", tensors) for part in _PARTS))


def as_it_began(recipe: R, run: Run) -> R:
    """A run goes on without what was added to its recipe after its checkpoint was written."""
    if not (run.out / CHECKPOINT_FILE).exists():
        return recipe
    stored = read_checkpoint(run.out, parts=()).progress.settings
    later = recipe.fixed_settings().keys() - stored.keys() if stored.get("fit") == recipe.fit else set()
    defaults: dict[str, Any] = {field.name: field.default for field in fields(recipe) if field.name in later}
    return replace(recipe, **defaults)


def check_resumable(run: Run, recipe: Recipe, data: str | None = None) -> bool:
    """Whether there is a checkpoint. One of another recipe is refused, and so is one of other ``data``, if given."""
    if not (run.out / CHECKPOINT_FILE).exists():
        return False
    before = read_checkpoint(run.out, parts=()).progress
    now = recipe.fixed_settings() if before.settings.get("fit") == recipe.fit else {"fit": recipe.fit}
    changed = [key for key, value in now.items() if before.settings.get(key, value) != value]
    changes = [f"{key} was {before.settings[key]} and is now {now[key]}" for key in changed]
    if isinstance(recipe, EpochRecipe) and len(before.history) > recipe.epochs:
        changes.append(f"it has run {len(before.history)} epochs, and only {recipe.epochs} are asked for")
    if data not in (None, before.data):
        changes.append("its images, labels or splits were not these")
    if changes:
        raise MammoDensityError(
            f"Cannot resume {run.out}: {'; '.join(changes)}. Repeat the first command, or choose another --out."
        )
    return True


def restore(learners: Sequence[Learner], checkpoint: Checkpoint, folder: Path) -> None:
    """Put the learners where they were after the checkpoint's last epoch."""
    for prefix, learner in zip(_prefixes(learners), learners, strict=True):
        latest, selected, moments = (_under(prefix, getattr(checkpoint, part)) for part in _PARTS)
        expected = {f"{number}.{name}" for number in range(len(learner.parameters)) for name in _ADAM_STATE}
        same_network = _shapes(latest) == _shapes(selected) == _shapes(learner.weights())
        # Adam has no moments yet if loss scaling skipped every step.
        if not same_network or (moments and moments.keys() != expected):
            raise MammoDensityError(
                f"The checkpoint in {folder} is damaged or is another network's. Delete it to start again."
            )
        for name, tensor in learner.weights().items():
            tensor.copy_(latest[name])
            learner.selected[name].copy_(selected[name])
        adam: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, tensor in moments.items():
            number, name = key.split(".")
            adam[int(number)][name] = tensor
        learner.optimiser.load_state_dict({**learner.optimiser.state_dict(), "state": adam})
        if scaler := _under(prefix, checkpoint.progress.scaler):
            learner.scaler.load_state_dict(scaler)


def _from_format_1(progress: Progress) -> Progress:
    """Each fit had its own name for the data's digest, and fine-tuning stored each setting as its ``repr``."""
    settings = dict(progress.settings)
    if data := settings.pop("the images and labels", ""):
        settings = {key: to_plain(ast.literal_eval(text)) for key, text in settings.items()}
    data = data or settings.pop("images", "") or settings.pop("data", "")
    return replace(progress, settings={"fit": Recipe.fit, **settings}, data=data)


def _prefixes(learners: Sequence[Learner]) -> list[str]:
    return [f"{number}:" for number in range(len(learners))] if len(learners) > 1 else [""]


def _under(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def _shapes(tensors: Tensors) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
