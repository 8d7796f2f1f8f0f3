"""Finding the breast: a threshold above the air, an opening, and the largest component."""

from functools import lru_cache
from typing import Literal

import numpy as np
from scipy import ndimage

from .resize import resize

GRID = (256, 208)
"""The outline is found on one grid, so that it depends on neither resolution nor aspect ratio."""

_ABOVE_AIR = 0.05  # Of the way from air to typical tissue.
_FLAT = 0.02  # Air varies by less than this share of typical tissue between neighbours.
_OPENING = 0.14  # Of the root of the bright area: wider than burned-in letters, markers and a film's fogged edge.
_LARGEST_HOLE = 0.03  # Of the bright area.
_WIDEST_BORDER = 0.1


def find_breast(pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """The breast as a boolean array on ``GRID``, empty if there is none, and the brightness of the air."""
    breast, air = _outline(resize(pixels, GRID).tobytes())
    return breast.copy(), air


@lru_cache(maxsize=2)  # The density model and the tissue model ask about the same image.
def _outline(grid: bytes) -> tuple[np.ndarray, float]:
    small = np.frombuffer(grid, np.float32).reshape(GRID)
    inside = np.outer(_off_border(small, axis=1), _off_border(small, axis=0))
    values = small[inside]
    tissue = float(np.median(values[values >= min(values.mean(), values.max())]))
    air = _air_level(small, tissue)
    bright = (small > air + _ABOVE_AIR * (tissue - air)) & inside
    closed = _without_holes(bright)
    width = 2 * max(4, round(_OPENING * np.sqrt(closed.sum()) / 2)) + 1
    eroded = of_squares(np.minimum, closed, width, outside="constant")
    components, count = ndimage.label(eroded)
    if not count:
        return eroded, air
    largest = components == np.bincount(components[eroded]).argmax()
    # Some scanners show fat as black as air, so whatever lies between a row's first and last tissue is breast.
    return between(of_squares(np.maximum, largest, width), axis=1), air


def between(mask: np.ndarray, axis: int) -> np.ndarray:
    """All that lies from the first true value to the last, along an axis."""
    return np.maximum.accumulate(mask, axis) & np.flip(np.maximum.accumulate(np.flip(mask, axis), axis), axis)


def of_squares(
    extreme: np.ufunc, array: np.ndarray, width: int, outside: Literal["edge", "constant"] = "edge"
) -> np.ndarray:
    """SciPy's minimum or maximum filter for an odd width, several times as fast: each step doubles the span."""
    array = _padded(array, width // 2, outside)
    for before in (), (slice(None),):
        span = 1
        while step := min(span, width - span):
            array, span = extreme(array[*before, :-step], array[*before, step:]), span + step
    return array


def _padded(array: np.ndarray, reach: int, outside: str) -> np.ndarray:
    """As ``np.pad``, whose overhead is most of a small filter's time."""
    padded = np.zeros(np.add(array.shape, 2 * reach), array.dtype)
    inner = slice(reach, -reach or None)
    padded[inner, inner] = array
    if outside == "edge" and reach:
        padded[:reach, inner], padded[-reach:, inner] = array[0], array[-1]
        padded[:, :reach], padded[:, -reach:] = padded[:, [reach]], padded[:, [-reach - 1]]
    return padded


def _without_holes(mask: np.ndarray) -> np.ndarray:
    """Close the specks and pools of black fat, each of which the opening would widen."""
    closed = of_squares(np.minimum, of_squares(np.maximum, mask, 5), 5)
    holes, _ = ndimage.label(~closed)
    return closed | (np.bincount(holes.ravel()) < _LARGEST_HOLE * closed.sum())[holes]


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
    roughness = of_squares(np.maximum, small, 3) - of_squares(np.minimum, small, 3)
    air = small[(roughness <= _FLAT * contrast) & (small < darkest + 0.35 * contrast)]
    return float(np.quantile(air, 0.75)) if air.size > 0.02 * small.size else darkest
