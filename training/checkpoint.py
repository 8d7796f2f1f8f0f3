"""All that ``--resume`` needs, in one safetensors file, so that a kill can never leave half of it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.storage.atomic import atomic_path
from MammoDensityLib.storage.documents import parse_document, to_plain

from .history import Epoch
from .run import CHECKPOINT_FILE

FORMAT_VERSION = 1

Tensors = Mapping[str, torch.Tensor]


@dataclass(frozen=True)
class Progress:
    """``settings`` are what a resumed run may not change. ``scaler`` is the state of fp16's loss scaling."""

    settings: Mapping[str, Any]
    history: tuple[Epoch, ...]
    scaler: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """``latest`` and ``selected`` are the network's tensors; Adam's are named ``PARAMETER_NUMBER.MOMENT``."""

    progress: Progress
    latest: Tensors
    selected: Tensors
    optimiser: Tensors


_PARTS = ("latest", "selected", "optimiser")


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    tensors = {f"{part}/{name}": tensor for part in _PARTS for name, tensor in getattr(checkpoint, part).items()}
    document = {"format_version": FORMAT_VERSION, **to_plain(checkpoint.progress)}
    with atomic_path(folder / CHECKPOINT_FILE) as scratch, scratch.open("wb") as file:
        file.write(save(tensors, {"progress": json.dumps(document)}))
        file.flush()
        os.fsync(file.fileno())  # On disk before it replaces the last one, in case the power fails.


def read_checkpoint(folder: Path) -> Checkpoint:
    path = folder / CHECKPOINT_FILE
    parts: dict[str, dict[str, torch.Tensor]] = {part: {} for part in _PARTS}
    try:
        with safe_open(path, "pt") as file:
            document = json.loads(file.metadata()["progress"])
            progress = parse_document(Progress, document, what=f"The checkpoint {path}", newest=FORMAT_VERSION)
            for key in file.keys():  # noqa: SIM118
                part, name = key.split("/")
                parts[part][name] = file.get_tensor(key).clone()  # Windows cannot replace a file that is mapped.
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise MammoDensityError(f"Cannot read the checkpoint {path} ({error}). Delete it to start again.") from error
    return Checkpoint(progress, **parts)
