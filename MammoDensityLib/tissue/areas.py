"""Areas from a mask, and their mean over images. Needs only NumPy."""

from collections.abc import Iterable, Sequence
from math import fsum

import numpy as np

from ..results import Area
from .label_image import DENSE, NON_DENSE, nearest

_DIGITS = 2
_PRECISION = 0.5  # Points of percent dense.


def area_of(
    labels: np.ndarray,
    spacing_mm: tuple[float, float] | None,
    shape: tuple[int, int] | None = None,
    source: str = "model",
) -> Area | None:
    """``None`` for a mask with no breast. ``spacing_mm`` and ``shape`` are the source image's (rows, columns).

    Reduced labels give exactly the areas that they would give on the source's grid.
    """
    non_dense, dense = (_count(labels == label, shape or labels.shape) for label in (NON_DENSE, DENSE))
    if not non_dense + dense:
        return None
    percent = 100 * dense / (non_dense + dense)
    if spacing_mm is None:
        return _rounded(None, percent, source)
    pixel_cm2 = spacing_mm[0] * spacing_mm[1] / 100
    return _rounded((dense * pixel_cm2, non_dense * pixel_cm2), percent, source)


def mean_area(areas: Sequence[Area | None], weights: Iterable[float]) -> Area | None:
    """A breast's or an exam's: each figure's weighted mean, over the images that have it. Never a sum."""
    counted = [(area, weight) for area, weight in zip(areas, weights, strict=True) if area and weight > 0]
    if not counted:
        return None
    percent = fsum(area.percent_dense * weight for area, weight in counted) / fsum(weight for _, weight in counted)
    source = "edited" if any(area.source == "edited" for area, _ in counted) else "model"
    sized = [
        (area.dense_cm2, area.non_dense_cm2, weight)
        for area, weight in counted
        if area.dense_cm2 is not None and area.non_dense_cm2 is not None
    ]
    if not sized:
        return _rounded(None, percent, source)
    total = fsum(row[2] for row in sized)
    dense, non_dense = (fsum(row[part] * row[2] for row in sized) / total for part in (0, 1))
    return _rounded((dense, non_dense), percent, source)


def with_percent(area: Area, percent: float) -> Area:
    """The same breast, divided otherwise. Within a mask's own precision, it is left as it is."""
    if abs(percent - area.percent_dense) < _PRECISION:
        return area
    breast = area.breast_cm2
    return _rounded(
        None if breast is None else (breast * percent / 100, breast * (1 - percent / 100)), percent, "model"
    )


def _count(region: np.ndarray, shape: tuple[int, ...]) -> int:
    """Of the source's pixels."""
    if region.shape == tuple(shape):
        return int(np.count_nonzero(region))
    rows, columns = (
        np.bincount(nearest(had, side), minlength=had) for had, side in zip(region.shape, shape, strict=True)
    )
    # Single precision is exact for a row's count, and many times faster than integers.
    return int(rows @ (region @ columns.astype(np.float32)).astype(np.int64))


def _rounded(parts_cm2: tuple[float, float] | None, percent: float, source: str) -> Area:
    """The breast is the sum of its rounded parts, so that the figures add up as they are shown."""
    percent = round(float(percent), _DIGITS)
    if parts_cm2 is None:
        return Area(None, None, None, percent, source)
    dense, non_dense = (round(float(part), _DIGITS) for part in parts_cm2)
    return Area(round(dense + non_dense, _DIGITS), dense, non_dense, percent, source)
