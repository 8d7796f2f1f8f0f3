"""The default model's input: the breast alone, chest wall left, on a grey scale that no window or gamma moves.

The crop is stretched to the input's shape. Aspect ratio, padding and labels would give away an image's source, and
so its mix of categories.
"""

import numpy as np
from scipy import ndimage

from ..io.mammogram import Mammogram
from .orientation import leans_right
from .outline import GRID, find_breast
from .resize import resize
from .spec import NetworkInput, Placement

_LEAST_AREA = 0.015  # Of the frame.
_SLIVER = 0.15  # Of the breast's width: the fog along a film's edge must not stretch the crop.
_STRAY_AREA = 0.002  # Of the breast, left outside each side of the crop.


def prepare(mammogram: Mammogram, shape: tuple[int, int]) -> NetworkInput:
    """Two channels: the standardised breast, and its mask with soft edges."""
    breast, air = find_breast(mammogram.pixels)
    doubts = []
    if breast.mean() < _LEAST_AREA:
        doubts.append("no breast was found")
        breast = np.ones(GRID, dtype=bool)
    (left, right), (top, bottom) = _extent(breast.sum(axis=0)), _extent(breast.sum(axis=1))
    placement = Placement((left, top, right, bottom), leans_right(breast))
    image = _crop(mammogram.pixels, placement, shape) - air
    mask = _crop(ndimage.gaussian_filter(breast.astype(np.float32), 1.0), placement, shape)
    return NetworkInput(np.stack([standardise(image, mask), mask]), doubts=tuple(doubts), placement=placement)


def standardise(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    inside = image[mask > 0.5]
    return (mask * np.clip((image - inside.mean()) / max(inside.std(), 1e-6), -4, 4) - 2 * (1 - mask)).astype(
        np.float32
    )


def _extent(profile: np.ndarray) -> tuple[float, float]:
    """Limits as fractions of the frame. Quantiles of the area move smoothly, where a bounding box jumps."""
    profile = np.maximum(profile - _SLIVER * profile.max(), 0)
    first, last = np.flatnonzero(profile)[[0, -1]]
    area = np.append(0, profile[first : last + 1].cumsum()) / profile.sum()
    low, high = np.interp([_STRAY_AREA, 1 - _STRAY_AREA], area, np.arange(first, last + 2) / len(profile))
    return float(low), float(high)


def _crop(array: np.ndarray, placement: Placement, shape: tuple[int, int]) -> np.ndarray:
    rows, columns = array.shape
    left, top, right, bottom = placement.box
    crop = resize(array, shape, box=(left * columns, top * rows, right * columns, bottom * rows))
    return crop[:, ::-1] if placement.mirrored else crop
