"""The one gradient loop: train an epoch, validate, select, and write a checkpoint."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.statistics.agreement import accuracy
from MammoDensityLib.statistics.vas_errors import rmse
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of

from .batches import LabelledImages
from .checkpoint import Checkpoint, Progress, Tensors, write_checkpoint
from .history import Epoch, epoch_line, selected_epoch, write_history
from .learner import Learner
from .objectives import losses


def fit(
    learner: Learner,
    training: LabelledImages,
    validation: LabelledImages,
    out: Path,
    settings: Mapping[str, Any],
    resumed: Checkpoint | None = None,
) -> tuple[Epoch, ...]:
    """Run the remaining epochs, and leave the network with the selected weights."""
    team, epochs = learner.team, learner.recipe.epochs
    history: tuple[Epoch, ...] = ()
    selected: Tensors = {}
    if resumed:
        _restore(learner, resumed)
        history, selected = resumed.progress.history, resumed.selected
    for number in range(len(history) + 1, epochs + 1):
        with _last_checkpoint_named(len(history)):
            history += (_run_epoch(learner, training, validation, number),)
            if selected_epoch(history).epoch == number:
                selected = {name: tensor.to("cpu", copy=True) for name, tensor in learner.network.state_dict().items()}
            team.lead(partial(_save, learner, Progress(settings, history, learner.scaler.state_dict()), selected, out))
        team.lead(partial(write_history, out, history))
        team.say(epoch_line(history, epochs))
    if resumed:
        team.lead(partial(write_history, out, history))  # A kill may have come between the checkpoint and the log.
    learner.network.load_state_dict(selected)
    return history


def _run_epoch(learner: Learner, training: LabelledImages, validation: LabelledImages, number: int) -> Epoch:
    kind, start = learner.recipe.head, time.perf_counter()
    with learner.team.progress(f"Epoch {number}") as advance, _exact_and_quick():
        training_loss, seen = learner.train_epoch(training, number, advance)
        speed = seen / (time.perf_counter() - start)
        _check_finite(training_loss, f"training loss in epoch {number}")
        _, logits = learner.predict(validation)
    labels = validation.labels
    loss = losses(kind, torch.from_numpy(logits), torch.from_numpy(labels)).mean().item()
    _check_finite(loss if np.isfinite(logits).all() else math.nan, f"validation loss in epoch {number}")
    if kind == "categories":
        return Epoch(number, training_loss, loss, accuracy(labels, logits.argmax(axis=1)), None, speed)
    predicted = logits[:, 0] if kind == "regression" else read_out(logits, Head(kind), readouts_of(kind)[0]).mean
    return Epoch(number, training_loss, loss, None, rmse(labels, predicted), speed)


def _check_finite(loss: float, what: str) -> None:
    if not math.isfinite(loss):
        raise MammoDensityError(f"The {what} is not finite. Try a lower --learning-rate, or --precision fp32.")


def _save(learner: Learner, progress: Progress, selected: Tensors, out: Path) -> None:
    moments = learner.optimiser.state_dict()["state"]
    optimiser = {f"{number}.{name}": tensor for number, state in moments.items() for name, tensor in state.items()}
    write_checkpoint(out, Checkpoint(progress, learner.network.state_dict(), selected, optimiser))


def _restore(learner: Learner, checkpoint: Checkpoint) -> None:
    learner.network.load_state_dict(checkpoint.latest)
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in checkpoint.optimiser.items():
        number, name = key.split(".")
        moments.setdefault(int(number), {})[name] = tensor
    learner.optimiser.load_state_dict({**learner.optimiser.state_dict(), "state": moments})
    if checkpoint.progress.scaler:
        learner.scaler.load_state_dict(dict(checkpoint.progress.scaler))


@contextmanager
def _last_checkpoint_named(epochs_done: int) -> Iterator[None]:
    kept = f"The checkpoint of epoch {epochs_done} is kept: add --resume to go on from it."
    advice = kept if epochs_done else "No epoch had finished, so there is no checkpoint."
    try:
        yield
    except MammoDensityError as error:
        raise MammoDensityError(f"{error}\n{advice}") from error
    except torch.cuda.OutOfMemoryError as error:
        raise MammoDensityError(f"The GPU is out of memory. Lower --micro-batch.\n{advice}") from error


@contextmanager
def _exact_and_quick() -> Iterator[None]:
    """cuDNN repeats a result only on request. Decay drives idle weights to subnormal values, which stall a CPU."""
    torch.set_flush_denormal(True)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            yield
    finally:
        torch.set_flush_denormal(False)
