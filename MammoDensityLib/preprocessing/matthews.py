"""The input of Matthews et al. (appendix E1): the header's window as 0..1, resized, and nothing else."""

import numpy as np

from ..io.images.raw import as_processed
from ..io.mammogram import Mammogram
from .resize import resize
from .spec import NetworkInput


def prepare(mammogram: Mammogram, shape: tuple[int, int]) -> NetworkInput:
    """One channel. The reader has already applied the window, and flips in training stand in for orientation."""
    return NetworkInput(np.clip(resize(as_processed(mammogram).pixels, shape), 0, 1)[None])
