"""The one epoch loop: train, validate, select, and write a checkpoint."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import torch

from MammoDensityLib.errors import MammoDensityError

from ..recipe import EpochRecipe
from .checkpoint import Progress, check_resumable, read_checkpoint, restore, write_checkpoint
from .history import Epoch, best_epoch, write_history
from .learner import Learner
from .run import Run


@dataclass(frozen=True)
class Validation:
    """The loss on held-out images, and either an accuracy or an RMSE."""

    loss: float
    accuracy: float | None = None
    rmse: float | None = None


def run_epochs(
    learners: Sequence[Learner],
    validate: Callable[[], Validation],
    recipe: EpochRecipe,
    run: Run,
    data: str,
    *,
    select_best: bool = True,
) -> Epoch:
    """Resume if there is a checkpoint, and run the remaining epochs. Returns the one that gave ``learner.selected``.

    ``data`` is a digest of the images, labels and splits. Without ``select_best``, nothing is chosen on the validation
    images: each learner keeps its own ``selected`` up to date, and the last epoch counts.
    """
    begun = _resume(learners, recipe, run, data)
    group, history = run.group, begun.history
    select = best_epoch if select_best else lambda history: history[-1]
    for number in range(len(history) + 1, recipe.epochs + 1):
        with _advice_on_failure(len(history), recipe):
            with _repeatable_and_quick():
                history += (_run_epoch(learners, validate, run, number),)
            if is_best := select_best and best_epoch(history).epoch == number:
                for learner in learners:
                    learner.select_latest()
            group.on_leader(partial(write_checkpoint, run.out, learners, begun.settings, data, history))
        group.on_leader(partial(write_history, run.out, history, select(history)))
        group.print(f"Epoch {number}/{recipe.epochs}: {history[-1]}{' (best so far)' if is_best else ''}")
    if run.resume:  # A kill may have come between the last checkpoint and its log.
        group.on_leader(partial(write_history, run.out, history, select(history)))
    return select(history)


def _resume(learners: Sequence[Learner], recipe: EpochRecipe, run: Run, data: str) -> Progress:
    """A run keeps its first settings, so that every resumption knows what the recipe has gained since."""
    checkpoint = run.group.on_leader(lambda: read_checkpoint(run.out) if check_resumable(run, recipe, data) else None)
    if checkpoint is None:
        if run.resume:
            run.group.print(f"{run.out} has no checkpoint: starting from the beginning.")
        return Progress(recipe.fixed_settings(), history=(), scaler={}, data=data)
    restore(learners, checkpoint, run.out)
    epochs_done = len(checkpoint.progress.history)
    run.group.print(f"Resuming after epoch {epochs_done}. The model in {run.out} is written anew.")
    return checkpoint.progress


def _run_epoch(learners: Sequence[Learner], validate: Callable[[], Validation], run: Run, number: int) -> Epoch:
    start, losses, images = time.perf_counter(), [], 0
    for place, learner in enumerate(learners, 1):
        loss, terms, seen = 0.0, 0, 0
        with run.group.progress(f"Epoch {number}" + (f", member {place}" if len(learners) > 1 else "")) as progress:
            for step in learner.steps(number):
                loss, terms, seen = loss + step.loss, terms + step.terms, seen + step.images
                _check_finite(loss, f"training loss in epoch {number}")
                progress(seen, step.epoch_images)
        losses.append(loss / terms)
        images += seen
    speed = images / (time.perf_counter() - start)
    found = validate()
    _check_finite(found.loss, f"validation loss in epoch {number}")
    return Epoch(number, fmean(losses), found.loss, found.accuracy, found.rmse, speed)


def _check_finite(loss: float, what: str) -> None:
    if not math.isfinite(loss):
        raise FloatingPointError(f"The {what} is not finite.")


@contextmanager
def _advice_on_failure(epochs_done: int, recipe: EpochRecipe) -> Iterator[None]:
    """Say what to change, among the options that this recipe has, and what is kept."""
    kept = f"The checkpoint of epoch {epochs_done} is kept: add --resume to go on from it."
    kept = kept if epochs_done else "No epoch had finished, so there is no checkpoint."
    try:
        yield
    except MammoDensityError as error:
        raise MammoDensityError(f"{error}\n{kept}") from error
    except FloatingPointError as error:
        precision = ", or --precision fp32" if hasattr(recipe, "precision") else ""
        raise MammoDensityError(f"{error} Try a lower --learning-rate{precision}.\n{kept}") from error
    except torch.cuda.OutOfMemoryError as error:
        option = "--micro-batch" if hasattr(recipe, "micro_batch") else "--batch-size"
        raise MammoDensityError(f"The GPU is out of memory. Lower {option}.\n{kept}") from error


@contextmanager
def _repeatable_and_quick() -> Iterator[None]:
    """cuDNN repeats a result only on request. Decay drives idle weights to subnormal values, which stall a CPU."""
    torch.set_flush_denormal(True)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            yield
    finally:
        torch.set_flush_denormal(False)
