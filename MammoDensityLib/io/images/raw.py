"""A raw (FOR PROCESSING) image made to look like a processed one: the logarithm, and an even breast to its edge.

Attenuation is thickness times a coefficient that rises with the share of gland. Fat shows the thickness, so the
attenuation over that of the fat at the same depth below the skin leaves the gland alone.
"""

from dataclasses import replace

import numpy as np
from PIL import Image

from ...errors import UnusableImageError
from ...reasons import Reason
from ..mammogram import ImageInfo, Mammogram
from .sizes import sample

SATURATED = Reason("saturated", "the detector saturated under the edge of the breast, so the image has no areas")

_GRID_ROWS = 320
_SKIN = 0.06  # Of the breast's typical attenuation.
_RIM = 0.4  # Of the greatest depth below the skin: as far as the breast may be thinner than between the paddles.
_BANDS = 20
_CLIPPED_SHARE = 0.05  # Of the pixels. Air that is measured has noise, and few pixels at its brightest.
_STEEP_EDGE, _LEAST_ATTENUATION = 0.26, 1.1  # Below either, simulated breasts lose 3% of their area or more.
_MOST_GAIN = 3  # Any more shows noise, and the skin.
_FAT_QUANTILE, _BRIGHT_QUANTILE = 0.25, 0.99
_DARKEST_GREY, _FAT_GREY, _BRIGHT_GREY = 0.12, 0.4, 0.85


def as_processed(mammogram: Mammogram) -> Mammogram:
    """For a model of processed images, which is told that the result is ``ffdm``. Other kinds pass unchanged."""
    if mammogram.info.kind != "raw":
        return mammogram
    return replace(
        mammogram, pixels=_evened(_level(mammogram.pixels, mammogram.info)), info=replace(mammogram.info, kind="ffdm")
    )


def loses_its_rim(signal: np.ndarray, info: ImageInfo) -> bool:
    """Whether the detector saturated under the thin edge of the breast, as well as in the air.

    A whole edge rises steeply from the skin. What is left of a clipped one starts gently, and attenuates little in all.
    """
    if np.mean(sample(signal) >= signal.max() - 1e-6) < _CLIPPED_SHARE:
        return False
    try:
        _, attenuation, _, depth = _measured(_level(signal, info))
    except UnusableImageError:
        return False
    edge, middle = attenuation[(depth > 1) & (depth <= 3)], float(np.median(attenuation[depth > 0.3 * depth.max()]))
    return bool(np.median(edge) < _STEEP_EDGE * middle or (not info.logarithmic and middle < _LEAST_ATTENUATION))


def _level(signal: np.ndarray, info: ImageInfo) -> np.ndarray:
    return signal if info.logarithmic else np.log(np.maximum(signal, 1e-4))


def _measured(level: np.ndarray) -> tuple[float, np.ndarray, float, np.ndarray]:
    """The air's level, and on a grid: the attenuation, the least that is skin, and the depth below the skin."""
    rows = min(_GRID_ROWS, len(level))
    small = _resized(level, (rows, max(1, round(level.shape[1] * rows / len(level)))))
    low, high = np.percentile(small, [5, 99])
    air = np.median(small[small >= high - 0.1 * (high - low)])
    attenuation = air - small
    skin = _SKIN * np.median(attenuation[attenuation >= min(attenuation.mean(), attenuation.max())])
    return air, attenuation, skin, _depth_below_skin(attenuation > skin)


def _evened(level: np.ndarray) -> np.ndarray:
    air, attenuation, skin, depth = _measured(level)
    fat = np.maximum(_fat_at(depth, attenuation), skin)
    gain = np.minimum(fat.max() / fat, _MOST_GAIN)
    inner = ((attenuation - fat) * gain)[depth > 0.15 * depth.max()]
    dim, bright = np.quantile(inner, [_FAT_QUANTILE, _BRIGHT_QUANTILE])
    gland = (air - level - _resized(fat, level.shape)) * _resized(gain, level.shape)
    grey = _FAT_GREY + (gland - dim) * (_BRIGHT_GREY - _FAT_GREY) / max(bright - dim, 1e-6)
    shown = np.clip(grey, _DARKEST_GREY, 1) * _resized(np.minimum(depth / 3, 1), level.shape)
    return shown.astype(np.float32)


def _depth_below_skin(attenuating: np.ndarray) -> np.ndarray:
    """Zero outside the breast, which is the largest thing in the beam. The image's edge is not skin."""
    from scipy import ndimage

    margins = _collimated(attenuating)
    parts, count = ndimage.label(ndimage.grey_opening(attenuating & ~margins, 5))
    if not count:
        raise UnusableImageError("is a raw (FOR PROCESSING) image in which no breast can be told from the air")
    breast = ndimage.binary_fill_holes(parts == np.bincount(parts[parts > 0]).argmax())
    return ndimage.distance_transform_edt(breast | margins) * breast


def _collimated(attenuating: np.ndarray) -> np.ndarray:
    """The unexposed margins: dark from end to end, at any edge but the chest wall's."""
    left, right = (half.mean() for half in np.array_split(attenuating[:, _from_edges(attenuating.T) == 0], 2, axis=1))
    wall = 1 if left > right else -1
    return (_from_edges(attenuating) != 0)[:, None] | (_from_edges(attenuating.T) == -wall)


def _from_edges(attenuating: np.ndarray) -> np.ndarray:
    """1 for the leading rows that are dark throughout, -1 for the trailing ones, and 0 for the rest."""
    dark = attenuating.mean(axis=1) > 0.97
    dark[len(dark) // 2 - 1 : len(dark) // 2 + 1] = False
    return np.minimum.accumulate(dark).astype(int) - np.minimum.accumulate(dark[::-1])[::-1]


def _fat_at(depth: np.ndarray, attenuation: np.ndarray) -> np.ndarray:
    """Fat's attenuation at each pixel's depth. The bands are narrowest at the skin, where it rises fastest."""
    bands = np.digitize(depth, _RIM * depth.max() * np.linspace(0, 1, _BANDS + 1) ** 1.5, right=True)
    members = [bands == band for band in np.unique(bands[depth > 0]) if band <= _BANDS] or [depth > 0]
    levels = [np.quantile(attenuation[band], _FAT_QUANTILE) for band in members]
    return np.interp(depth, [depth[band].mean() for band in members], np.maximum.accumulate(levels))


def _resized(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.asarray(
        Image.fromarray(values.astype(np.float32)).resize((shape[1], shape[0]), Image.Resampling.BILINEAR)
    )
