"""A caller's pydicom data sets, arrays and tensors as sources. Neither pydicom nor torch is imported for it."""

import os
import sys
from collections.abc import Iterable, Iterator
from copy import copy, deepcopy
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from ..errors import MammoDensityError
from .mammogram import ImageInfo, InMemory, Mammogram, Source

_EXPECTED = "a path, a pydicom Dataset, an array, a tensor or a Mammogram"


def as_sources(given: Any) -> Iterator[str | Source]:
    """Paths and sources, from one input or from any number. One in memory is named by its place among them."""
    paths = getattr(given, "ndim", None) == 1 and getattr(given.dtype, "kind", "") in ("O", "U")  # a table's column
    one = isinstance(given, str | bytes) or _is_dataset(given) or (hasattr(given, "shape") and not paths)
    items = [given] if one or not isinstance(given, Iterable) else given
    # A generator may fill one buffer again and again.
    for number, item in enumerate(items if isinstance(items, list | tuple) else map(_snapshot, items), 1):
        if isinstance(item, ImageInfo | Mammogram | InMemory):
            yield item
        elif isinstance(item, str | os.PathLike):
            yield os.fspath(item)
        elif _is_dataset(item):
            file = getattr(item, "filename", None)
            origin = f" ({PurePath(file).name})" if isinstance(file, str | os.PathLike) else ""
            yield InMemory((item,), ImageInfo(f"dataset {number}{origin}"))
        else:
            yield InMemory((_array(item),), ImageInfo(f"array {number}"))


def _snapshot(item: Any) -> Any:
    if isinstance(item, Mammogram):
        return replace(item, pixels=copy(item.pixels))
    if _is_dataset(item):
        return deepcopy(item)  # Which shares the pixels' bytes.
    return _array(item).copy() if hasattr(item, "shape") and not isinstance(item, str) else item


def _is_dataset(item: object) -> bool:
    return isinstance(item, getattr(sys.modules.get("pydicom"), "Dataset", ()))


def _array(item: Any) -> np.ndarray:
    if hasattr(item, "detach") and hasattr(item, "shape"):
        item = _from_tensor(item)
    if not isinstance(item, np.ndarray):
        raise MammoDensityError(f"Expected {_EXPECTED}; found {type(item).__name__}.")
    if item.dtype.kind not in "buif":
        raise MammoDensityError(f"An image must hold real numbers; found an array of type {item.dtype}.")
    sides = [side for side in item.shape if side != 1]
    if len(sides) != 2 and not (len(sides) == 3 and sides[-1] <= 4):  # colour channels come last, as in a PNG
        raise MammoDensityError(
            f"An image must have the shape (rows, columns) or (1, rows, columns); found {item.shape}. "
            "Give several images as a list."
        )
    return item if type(item) is np.ndarray else np.asarray(item)


def _from_tensor(tensor: Any) -> np.ndarray:
    try:
        tensor = tensor.detach().cpu()
        narrow = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy has no bfloat16
        return (tensor.float() if narrow else tensor).numpy()
    except (AttributeError, RuntimeError, TypeError) as error:
        raise MammoDensityError(f"The tensor cannot be read as an array: {error}") from error
