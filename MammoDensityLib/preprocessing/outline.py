"""Finding the breast: a threshold above the air, an opening, and the largest component."""

import numpy as np
from scipy import ndimage

from .resize import resize

GRID = (256, 208)
"""The outline is found on one grid, so that it depends on neither resolution nor aspect ratio."""

_ABOVE_AIR = 0.07  # Of the way from air to typical tissue.
_FLAT = 0.02  # Air varies by less than this share of typical tissue between neighbours.
_OPENING = 11  # Wider than burned-in letters, markers and paddle edges.
_WIDEST_BORDER = 0.1


def find_breast(pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """The breast as a boolean array on ``GRID``, empty if there is none, and the brightness of the air."""
    small = resize(pixels, GRID)
    inside = np.outer(_off_border(small, axis=1), _off_border(small, axis=0))
    values = small[inside]
    tissue = float(np.median(values[values >= min(values.mean(), values.max())]))
    air = _air_level(small, tissue)
    bright = (small > air + _ABOVE_AIR * (tissue - air)) & inside
    closed = ndimage.minimum_filter(ndimage.maximum_filter(bright, 3), 3)
    eroded = ndimage.minimum_filter(closed, _OPENING, mode="constant")
    components, count = ndimage.label(eroded)
    if not count:
        return eroded, air
    largest = components == np.bincount(components[eroded]).argmax()
    breast = ndimage.maximum_filter(largest, _OPENING)
    # Some scanners show fat as black as air, so whatever lies between a row's first and last tissue is breast.
    return np.maximum.accumulate(breast, axis=1) & np.maximum.accumulate(breast[:, ::-1], axis=1)[:, ::-1], air


def _off_border(small: np.ndarray, axis: int) -> np.ndarray:
    """False for the rows or columns of a scanned film's clear margin, and for all that lie outside them."""
    clear = np.median(small, axis=axis) > 0.9 * small.max()
    reach = int(_WIDEST_BORDER * len(clear))
    clear[reach:-reach] = False
    clear[:reach] = np.maximum.accumulate(clear[:reach][::-1])[::-1]
    clear[-reach:] = np.maximum.accumulate(clear[-reach:])
    return ~clear


def _air_level(small: np.ndarray, tissue: float) -> float:
    """Air is dark and flat. A high quantile of it, since black padding may surround grey air."""
    darkest = float(small.min())
    contrast = tissue - darkest
    roughness = ndimage.maximum_filter(small, 3) - ndimage.minimum_filter(small, 3)
    air = small[(roughness <= _FLAT * contrast) & (small < darkest + 0.35 * contrast)]
    return float(np.quantile(air, 0.75)) if air.size > 0.02 * small.size else darkest
