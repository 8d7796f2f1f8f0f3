"""One function from an image to a network's input, shared by training and inference. Imports without torch."""

from importlib import import_module

from ..errors import MammoDensityError
from ..io.mammogram import Mammogram
from .spec import NetworkInput, Preprocessing

METHODS = ("breast", "matthews", "squires", "unmarked", "upright")


def prepare(mammogram: Mammogram, spec: Preprocessing) -> NetworkInput:
    if spec.name not in METHODS:
        raise MammoDensityError(f"Unknown preprocessing {spec.name!r}; this release has {', '.join(METHODS)}.")
    return import_module(f".{spec.name}", __name__).prepare(mammogram, (spec.rows, spec.columns))


def rows_to_decode(spec: Preprocessing) -> int:
    """How far a decoder may reduce an image. The breast may fill little more than half of the frame."""
    return max(spec.rows * 9 // 5, 512)
