"""A member for each fold, trained side by side, with a checkpoint after each epoch."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.device import choose_device

from ..checkpoint import Checkpoint, Progress, Tensors, read_checkpoint, write_checkpoint
from ..history import Epoch
from ..run import CHECKPOINT_FILE, Run
from .encode import encode
from .member import Member
from .recipe import FinetuneRecipe
from .start import Features, fit_ridge
from .tuner import Tuner
from .tuning_set import TuningSet

_WATCHED = 48  # Held-out images of each fold, whose error is printed after each epoch. Nothing is selected on it.
_MAY_CHANGE = ("name", "version", "licence", "epochs", "micro_batch", "precision", "class_shares", "vas_medians")


def tune_members(recipe: FinetuneRecipe, data: TuningSet, frozen: Features, run: Run) -> list[Member]:
    """Member n has not seen fold n."""
    device, tuners = choose_device(run.device), []
    for fold in np.unique(data.fold).tolist():
        member = Member(recipe, frozen, fit_ridge(data, frozen, data.fold != fold))
        tuners.append(Tuner(member, data[data.fold != fold], device, fold))
    members, settings = [tuner.member for tuner in tuners], _settings(recipe, data)
    history = _resume(tuners, settings, run) if (run.out / CHECKPOINT_FILE).exists() else ()
    watched = data[np.flatnonzero(data.labelled)[: _WATCHED * len(members)]]
    for epoch in range(len(history) + 1, recipe.epochs + 1):
        start = time.perf_counter()
        try:
            losses, counts = zip(*(tuner.train_epoch(epoch) for tuner in tuners), strict=True)
        except torch.cuda.OutOfMemoryError as error:
            raise MammoDensityError("The GPU is out of memory. Lower --micro-batch, and add --resume.") from error
        speed = sum(counts) / (time.perf_counter() - start)
        squared = float(np.nanmean((held_out_scores(members, watched, run) - watched.targets) ** 2))
        history += (Epoch(epoch, float(np.mean(losses)), squared, None, squared**0.5, speed),)
        parts = zip(*((own.latest.learnt(), own.member.learnt(), own.moments()) for own in tuners), strict=True)
        write_checkpoint(run.out, Checkpoint(Progress(settings, history, {}), *map(_joined, parts)))
        print(
            f"Epoch {epoch}/{recipe.epochs}: training loss {np.mean(losses):.3g}, "
            f"held-out RMSE of the score {squared**0.5:.3g}, {speed:.1f} images/s",
            flush=True,
        )
    return members


def held_out_scores(members: Sequence[Member], data: TuningSet, run: Run) -> np.ndarray:
    """Each image's scores, (N, 2), from the member that has not seen its patient."""
    scores = np.zeros((len(data), 2))
    for fold in np.unique(data.fold):
        member, held = members[fold], data.fold == fold
        scores[held] = member.score_layer()(encode(member.encoder, data[held], run.cache)["features"])
    return scores


def _settings(recipe: FinetuneRecipe, data: TuningSet) -> dict[str, Any]:
    content = repr([image.pixel_hash for image in data.images]).encode() + data.targets.tobytes() + data.fold.tobytes()
    keys = {key: repr(value) for key, value in asdict(recipe).items() if key not in _MAY_CHANGE}
    return keys | {"the images and labels": hashlib.sha256(content).hexdigest()}


def _resume(tuners: Sequence[Tuner], settings: dict[str, Any], run: Run) -> tuple[Epoch, ...]:
    checkpoint = read_checkpoint(run.out)
    before, history = checkpoint.progress.settings, checkpoint.progress.history
    if changed := [key for key, value in settings.items() if before.get(key) != value]:
        raise MammoDensityError(
            f"The run in {run.out} cannot be resumed, since these differ: {', '.join(changed)}. Choose another --out."
        )
    if len(history) > tuners[0].recipe.epochs:
        raise MammoDensityError(f"The run in {run.out} has finished {len(history)} epochs; --epochs may not be fewer.")
    for number, tuner in enumerate(tuners):
        tuner.restore(*(_part(own, number) for own in (checkpoint.latest, checkpoint.selected, checkpoint.optimiser)))
    print(f"Resuming after epoch {len(history)}.")
    return history


def _joined(parts: Sequence[Tensors]) -> Tensors:
    return {f"{number}:{name}": tensor.cpu() for number, part in enumerate(parts) for name, tensor in part.items()}


def _part(joined: Tensors, number: int) -> Tensors:
    return {key.partition(":")[2]: tensor for key, tensor in joined.items() if key.startswith(f"{number}:")}
