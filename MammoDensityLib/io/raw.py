"""A raw (FOR PROCESSING) image made to look like a processed one: the logarithm, and an even breast to its edge."""

from dataclasses import replace

import numpy as np

from .mammogram import Mammogram
from .sizes import reduce

_GRID_ROWS = 256


def as_processed(mammogram: Mammogram) -> Mammogram:
    """For a model of processed images, which is told that the result is ``ffdm``. Other kinds pass unchanged."""
    if mammogram.info.kind != "raw":
        return mammogram

    signal = mammogram.pixels
    level = signal if mammogram.info.logarithmic else np.log(np.maximum(signal, 1e-4))
    small = reduce(level, max(1, len(level) // _GRID_ROWS))
    air = np.percentile(small, 95)
    pixels = np.clip((air - level) / np.percentile(air - small, 99.5), 0, 1).astype(np.float32)
    return replace(mammogram, pixels=pixels, info=replace(mammogram.info, kind="ffdm"))
