"""The first default model's input: the breast alone, chest wall left, on a grey scale that no gain or gamma moves.

The crop is stretched to the input's shape. Aspect ratio, padding and labels would give away an image's source, and
so its mix of categories.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..io.images.raw import as_processed
from ..io.mammogram import Mammogram
from .implant import shows_implant
from .orientation import is_upside_down, leans_right
from .outline import GRID, between, find_breast
from .resize import resize
from .spec import NetworkInput, Placement

_LEAST_AREA = 0.015  # Of the frame.
_MOST_AREA = 0.98
_LEAST_ROWS = 80  # Of the source, in the crop. With fewer, the texture of the tissue is gone.
_SLIVER = 0.1  # Of the breast's width: the fog along a film's edge must not stretch the crop.
_STRAY_AREA = 0.002  # Of the breast, left outside each side of the crop.
_BLUR = 0.9  # In pixels of the input. Finer detail tells of the export and the scanner, and not of density.

FAT_QUANTILE, FAT_GREY = 0.25, 0.35


def prepare(mammogram: Mammogram, shape: tuple[int, int]) -> NetworkInput:
    """Two channels: the breast, from -2 for air to about 2 for its brightest tissue, and its mask with soft edges."""
    mammogram = as_processed(mammogram)
    return cut_out(mammogram, *find_breast(mammogram.pixels), shape)


def cut_out(
    mammogram: Mammogram, breast: np.ndarray, air: float, shape: tuple[int, int], *, find_top: bool = False
) -> NetworkInput:
    """``breast`` and ``air`` are those of ``find_breast``. With ``find_top``, an upside-down crop is flipped."""
    found = is_plausible(breast)
    if not found:
        breast = np.ones(GRID, dtype=bool)
    mirrored = found and leans_right(breast)
    breast = _with_dark_fat(breast[:, ::-1])[:, ::-1] if mirrored else _with_dark_fat(breast)
    (left, right), (top, bottom) = _extent(breast.sum(axis=0)), _extent(breast.sum(axis=1))
    placement = Placement((left, top, right, bottom), mirrored)
    image = np.maximum(_crop(mammogram.pixels, placement, shape) - air, 0)
    mask = _crop(ndimage.gaussian_filter(breast.astype(np.float32), 1.0), placement, shape)
    grey = _grey_scale(image, mask)
    if find_top and is_upside_down(grey, mask):
        image, mask, grey, placement = image[::-1], mask[::-1], grey[::-1], replace(placement, flipped=True)
    may_have_implant = mammogram.info.implant or not mammogram.info.implant_stated
    ood_reasons = {
        "no breast was found": not found,
        "the breast has too few pixels": found and (bottom - top) * len(mammogram.pixels) < _LEAST_ROWS,
        "an implant fills much of the breast": found and may_have_implant and shows_implant(image, mask),
    }
    array = np.stack([ndimage.gaussian_filter(4 * mask * grey - 2, _BLUR), mask], dtype=np.float32)
    return NetworkInput(
        array, ood_reasons=tuple(text for text, holds in ood_reasons.items() if holds), placement=placement
    )


def is_plausible(breast: np.ndarray) -> bool:
    return bool(_LEAST_AREA <= breast.mean() <= _MOST_AREA)


def _with_dark_fat(breast: np.ndarray) -> np.ndarray:
    """Add the bays that open to the chest wall, on the left: the fat behind the gland, where it shows black."""
    return breast | between(breast, axis=0) & np.maximum.accumulate(breast[:, ::-1], axis=1)[:, ::-1]


def _grey_scale(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The power law that takes the brightest tissue to 1 and fat to a fixed grey, both read clear of the skin."""
    core = ndimage.uniform_filter(mask, mask.shape[1] // 10 | 1, mode="nearest") > 0.97
    fat, brightest = np.quantile(image[core if core.mean() > 0.05 else mask > 0.5], [FAT_QUANTILE, 0.99]) + 1e-6
    exponent = np.log(FAT_GREY) / np.log(np.clip(fat / brightest, 0.05, 0.97))
    return np.minimum(np.minimum(image / brightest, 3) ** exponent, 1.3)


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
