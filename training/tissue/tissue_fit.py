"""The tissue network's epochs, with a checkpoint after each."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.tissue.field import network_input
from MammoDensityLib.tissue.unet import TissueUnet

from ..checkpoint import Checkpoint, Progress, Tensors, read_checkpoint, write_checkpoint
from ..history import Epoch, epoch_line, selected_epoch, write_history
from ..run import CHECKPOINT_FILE
from .alterations import altered
from .fields import TaughtField
from .tissue_loss import pixel_accuracy, tissue_loss
from .tissue_recipe import TissueRecipe

_WARM_UP = 0.04  # Of the steps.
_WEIGHT_DECAY = 0.05
_LARGEST_GRADIENT = 2.0
_OBLIQUE = {"CC": 0.0, "MLO": 1.0}


def fit_network(
    network: TissueUnet,
    training: Sequence[TaughtField],
    validation: Sequence[TaughtField],
    recipe: TissueRecipe,
    settings: Mapping[str, Any],
    out: Path,
) -> tuple[Tensors, Epoch]:
    """The weights of the epoch with the least validation loss. ``settings`` are what a resumed run may not change."""
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=_WEIGHT_DECAY)
    history, selected = _restore(network, optimiser, settings, out) if (out / CHECKPOINT_FILE).exists() else ([], {})
    for epoch in range(len(history), recipe.epochs):
        started = time.monotonic()
        loss = _train(network, optimiser, training, recipe, epoch)
        speed = len(training) / (time.monotonic() - started)
        if not math.isfinite(loss):
            raise MammoDensityError(f"The loss is not a number in epoch {epoch + 1}. Lower --learning-rate.")
        history.append(Epoch(epoch + 1, loss, *_validate(network, validation, recipe.batch_size), None, speed))
        latest = {name: _copy(tensor) for name, tensor in network.state_dict().items()}
        if selected_epoch(history) is history[-1]:
            selected = {name: _copy(tensor) for name, tensor in latest.items()}
        state = optimiser.state_dict()["state"]
        moments = {f"{number}.{name}": _copy(tensor) for number in state for name, tensor in state[number].items()}
        write_checkpoint(out, Checkpoint(Progress(settings, tuple(history), {}), latest, selected, moments))
        print(epoch_line(history, recipe.epochs), flush=True)
    write_history(out, history)
    return selected, selected_epoch(history)


def _train(
    network: TissueUnet, optimiser: torch.optim.AdamW, fields: Sequence[TaughtField], recipe: TissueRecipe, epoch: int
) -> float:
    random = np.random.default_rng([recipe.seed, epoch])
    shuffled = [fields[index] for index in random.permutation(len(fields))]
    steps, losses = math.ceil(len(fields) / recipe.batch_size), []
    network.train()
    for step, (inputs, targets, oblique) in enumerate(_batches(network, shuffled, recipe.batch_size, random)):
        done = (epoch + (step + 0.5) / steps) / recipe.epochs
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * min(done / _WARM_UP, 1 - done)
        loss = tissue_loss(network(inputs), targets, oblique)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT)
        optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses))


@torch.no_grad()
def _validate(network: TissueUnet, fields: Sequence[TaughtField], batch_size: int) -> tuple[float, float]:
    network.eval()
    totals = np.zeros(2)
    for inputs, targets, oblique in _batches(network, fields, batch_size, None):
        logits = network(inputs)
        totals += len(inputs) * np.array(
            [tissue_loss(logits, targets, oblique).item(), pixel_accuracy(logits, targets)]
        )
    loss, accuracy = (totals / len(fields)).tolist()
    return loss, accuracy


def _batches(
    network: TissueUnet, fields: Sequence[TaughtField], size: int, random: np.random.Generator | None
) -> Iterator[tuple[torch.Tensor, torch.Tensor, torch.Tensor]]:
    """On the network's device, and altered if ``random`` is given."""
    device = next(network.parameters()).device
    for indices in np.array_split(np.arange(len(fields)), math.ceil(len(fields) / size)):
        batch = [fields[index] for index in indices]
        stacks = [altered(field.layers(), field.view, random) if random else field.layers() for field in batch]
        inputs = torch.from_numpy(np.stack([network_input(*layers[:2]) for layers in stacks]))
        targets = torch.from_numpy(np.stack([layers[2:] for layers in stacks]))
        oblique = torch.tensor([_OBLIQUE.get(field.view or "", math.nan) for field in batch])
        yield inputs.to(device, memory_format=torch.channels_last), targets.to(device), oblique.to(device)


def _restore(
    network: TissueUnet, optimiser: torch.optim.AdamW, settings: Mapping[str, Any], out: Path
) -> tuple[list[Epoch], Tensors]:
    checkpoint = read_checkpoint(out)
    if changed := [key for key, value in settings.items() if checkpoint.progress.settings.get(key) != value]:
        raise MammoDensityError(
            f"The run in {out} had other settings: {', '.join(changed)}. Restore them, or choose another --out."
        )
    network.load_state_dict(checkpoint.latest)
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in checkpoint.optimiser.items():
        number, name = key.split(".")
        state.setdefault(int(number), {})[name] = tensor
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return [*checkpoint.progress.history], checkpoint.selected


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
