"""The decoding process's share of the tissue's measurement: from a mammogram to the network's input."""

import numpy as np

from ..io.images.raw import as_processed
from ..io.mammogram import Mammogram
from ..preprocessing.resize import shrink
from ..preprocessing.spec import Preprocessing
from .field import SKIN_LEVEL, Field, find_field, network_input
from .mask_reading import read_mask
from .tissue_input import Framed, TissueInput

LONGEST_SIDE = 768
"""Of the grid on which a mask is made, as of a preview. A pixel of it is 0.3 to 0.6 mm."""

_EDGE_SHARE = 0.4  # Of its brightest neighbour. A darker pixel on a sharp skin line is mostly air.


def frame_tissue(mammogram: Mammogram, spec: Preprocessing) -> TissueInput:
    """Raises :class:`UnusableImageError` for a ``tissue_mask`` that does not fit the image."""
    info, turn = mammogram.info, mammogram.turn
    shape = info.shape or turn.undo(mammogram.pixels).shape
    edited = read_mask(info.tissue_mask, shape) if info.tissue_mask else None
    pixels = working_pixels(mammogram)
    field = find_field(pixels)
    framed = _framed(field, (spec.rows, spec.columns)) if field else None
    return TissueInput(info, turn, pixels.shape, framed, edited)


def working_pixels(mammogram: Mammogram) -> np.ndarray:
    return shrink(as_processed(mammogram).pixels, LONGEST_SIDE)


def _framed(field: Field, size: tuple[int, int]) -> Framed:
    crop, outline = field.crop(field.pixels, size), field.crop(field.outline, size)
    above_air = _above_air(field.frame.facing(field.pixels)[field.frame.box])
    return Framed(network_input(crop, outline), crop, outline, above_air, field.frame)


def _above_air(pixels: np.ndarray) -> np.ndarray:
    """Counting every pixel that the skin touches would make a small breast some percent too large."""
    around = np.pad(pixels, 1, mode="edge")
    brightest = np.maximum(
        np.maximum(around[:-2, 1:-1], around[2:, 1:-1]), np.maximum(around[1:-1, :-2], around[1:-1, 2:])
    )
    return pixels > np.maximum(_EDGE_SHARE * brightest, SKIN_LEVEL)
