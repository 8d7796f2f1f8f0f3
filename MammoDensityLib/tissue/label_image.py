"""A mask's labels, and how a reduced mask lies on its source's pixels. Needs only NumPy."""

from dataclasses import dataclass

import numpy as np

OUTSIDE, NON_DENSE, DENSE, MUSCLE = range(4)


@dataclass(frozen=True)
class Segment:
    """``colour`` is red, green and blue, from 0 to 255."""

    name: str
    colour: tuple[int, int, int]


# Of the palette of Okabe and Ito, which people with any common colour blindness tell apart.
SEGMENTS = {
    NON_DENSE: Segment("Non-dense breast", (86, 180, 233)),
    DENSE: Segment("Dense tissue", (240, 228, 66)),
    MUSCLE: Segment("Pectoral muscle", (204, 121, 167)),
}


def breast_of(labels: np.ndarray) -> np.ndarray:
    """Without the muscle."""
    return (labels == NON_DENSE) | (labels == DENSE)


def on_grid(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same field with other rows and columns. Each pixel takes the value that lies under its centre."""
    if array.shape == tuple(shape):
        return array
    return array.take(nearest(array.shape[1], shape[1]), axis=1).take(nearest(array.shape[0], shape[0]), axis=0)


def nearest(had: int, wanted: int) -> np.ndarray:
    """For each of ``wanted`` pixels along a side, which of ``had`` pixels lies under its centre."""
    return (2 * np.arange(wanted) + 1) * had // (2 * wanted)
