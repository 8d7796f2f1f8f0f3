"""The input of Matthews et al. (appendix E1): the header's window as 0..1, resized, and nothing else."""

import numpy as np

from ..errors import UnusableImageError
from ..io.mammogram import Mammogram
from .resize import resize
from .spec import NetworkInput


def prepare(mammogram: Mammogram, shape: tuple[int, int]) -> NetworkInput:
    """One channel. The reader has already applied the window, and flips in training stand in for orientation."""
    if mammogram.info.kind == "raw":
        raise UnusableImageError(
            "a FOR PROCESSING image has no window, which Matthews's preprocessing needs; use its FOR PRESENTATION twin"
        )
    return NetworkInput(np.clip(resize(mammogram.pixels, shape), 0, 1)[None])
