"""Weights on disk: safetensors, checked as they are read, and merged with the published backbone that they change."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..errors import MammoDensityError
from ..storage.atomic import atomic_path

Tensors = dict[str, np.ndarray]

# Bytes. Training leaves no such run of zeros at the end of a head, nor such a block anywhere; a broken copy does.
_ZERO_TAIL = 256
_ZERO_BLOCK = 1 << 16


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray]) -> str:
    """Returns the file's SHA-256, which belongs in the folder's description."""
    content = save({name: np.array(tensor, order="C") for name, tensor in tensors.items()})
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def read_tensors(path: Path, sha256: str | None = None) -> Tensors:
    """Without ``sha256``, only damage that shows in the values can be found."""
    try:
        content = path.read_bytes()
        if sha256 and (found := hashlib.sha256(content).hexdigest()) != sha256:
            raise ValueError(f"expected SHA-256 {sha256}, found {found}")
        tensors = load(content)
        if not sha256 and _has_hole(content):
            raise ValueError("part of the file is only zeros")
        for name, tensor in tensors.items():
            if not np.isfinite(tensor).all():
                raise ValueError(f"{name} holds values that are not numbers")
    except (KeyError, OSError, SafetensorError, ValueError) as error:  # The KeyError is for a type that NumPy lacks.
        raise damaged_weights(path.parent, error) from error
    return tensors


def damaged_weights(folder: Path, cause: object) -> MammoDensityError:
    return MammoDensityError(
        f"The weights in {folder} are damaged or are another model's: {cause}. Copy, export or install the model again."
    )


def merged(published: Mapping[str, np.ndarray], own: Mapping[str, np.ndarray]) -> Tensors:
    """A network's whole state. For a published tensor T, ``own`` may hold T itself, or changes to add to it:

    a low-rank adapter, ``T.up @ T.down``, and a difference, ``T.difference``, times ``T.scale`` if that is there.
    """
    left, state = {name: tensor.astype(np.float32, copy=False) for name, tensor in own.items()}, {}
    for name, tensor in published.items():
        if f"{name}.up" in left and f"{name}.down" in left:
            change = (left.pop(f"{name}.up") @ left.pop(f"{name}.down")).reshape(tensor.shape)
            tensor = np.add(tensor, change, out=change)
        if f"{name}.difference" in left:
            tensor = tensor + left.pop(f"{name}.difference") * left.pop(f"{name}.scale", 1)
        state[name] = tensor
    return state | left


def _has_hole(content: bytes) -> bool:
    blocks = np.frombuffer(content, np.uint8, len(content) - len(content) % _ZERO_BLOCK).reshape(-1, _ZERO_BLOCK)
    return content.endswith(bytes(_ZERO_TAIL)) or not blocks.max(axis=1).all()
