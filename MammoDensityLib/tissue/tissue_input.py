"""What a decoding process hands over for the tissue's measurement. Unpickling it imports no SciPy."""

from dataclasses import dataclass

import numpy as np

from ..io.mammogram import ImageInfo
from ..io.turn import Turn


@dataclass(frozen=True, eq=False)
class Frame:
    """How to bring the chest wall to the left, and the rows and columns of the grid that then hold the breast."""

    transposed: bool
    mirrored: bool
    box: tuple[slice, slice] = np.s_[:, :]

    def facing(self, array: np.ndarray) -> np.ndarray:
        """A view of an upright array with the chest wall left. Writing to it writes to the array."""
        return (array.T if self.transposed else array)[:, :: -1 if self.mirrored else 1]


@dataclass(frozen=True, eq=False)
class Framed:
    """``array`` is the network's input, made of ``crop`` and ``outline``.

    ``above_air`` covers the same box, at the grid's own resolution.
    """

    array: np.ndarray
    crop: np.ndarray
    outline: np.ndarray
    above_air: np.ndarray
    frame: Frame


@dataclass(frozen=True, eq=False)
class TissueInput:
    """``grid`` is the upright shape on which the mask is made. ``framed`` is ``None`` when no breast was found.

    ``edited`` is the user's mask, as stored and at full size.
    """

    info: ImageInfo
    turn: Turn
    grid: tuple[int, ...]
    framed: Framed | None
    edited: np.ndarray | None
