"""One 2D image from the slices of a tomosynthesis volume."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from .display import Display


def project(slices: Iterator[np.ndarray], display: Display) -> np.ndarray:
    """The mean of the slices' stored values, holding one slice at a time.

    An X-ray adds up attenuation along its path, as the mean does. The maximum would show the densest layer of each
    path, and the noise.
    """
    first = next(slices)
    total, count = np.zeros(first.shape, np.float32), np.zeros(first.shape, np.uint16)
    # Padding that is not dark must stay out, or the slices that miss the breast's rounded edge would light it up.
    all_count = display.can_be_averaged
    for values in chain([first], slices):
        tissue = True if all_count else ~display.is_padding(values)
        np.add(total, values, out=total, where=tissue)
        count += tissue
    mean = np.where(count, total / np.maximum(count, 1), first)
    return mean if display.bits_stored > 16 else np.rint(mean).astype(np.int32)
