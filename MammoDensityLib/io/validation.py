"""Checks on the images and metadata that a caller builds in memory."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from ..errors import UnusableImageError
from ..reasons import as_reasons
from .images.sizes import check_size
from .mammogram import ImageInfo
from .tables.dates import read_dates
from .terms import side_in_view, side_of, view_of

KINDS = ("ffdm", "synthetic", "film", "raw", "projection", "unknown")
_SLACK = 1e-3


def checked_info(info: ImageInfo) -> ImageInfo:
    """The same metadata as plain text and numbers, with the side, view and date in their standard spelling."""
    if not isinstance(info, ImageInfo):
        raise UnusableImageError(f"Mammogram.info must be an ImageInfo; found {type(info).__name__}")
    plain: dict[str, Any] = {name: _text(getattr(info, name)) for name in _TEXTS}
    for name, (expected, convert) in _CONVERSIONS.items():
        given = getattr(info, name)
        try:
            plain[name] = None if _is_missing(given) and name not in ("kind", "columns") else convert(given)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            raise UnusableImageError(f"ImageInfo.{name} must be {expected}; found {given!r}") from None
    plain["laterality"] = plain["laterality"] or side_in_view(_text(info.view))
    view, cautions = view_of(_text(info.view)), as_reasons(info.cautions)
    return replace(info, path=str(info.path), view=view, cautions=cautions, **plain)


def checked_pixels(pixels: np.ndarray) -> np.ndarray:
    if not isinstance(pixels, np.ndarray) or pixels.ndim != 2 or pixels.dtype.kind not in "uif":
        found = f"{pixels.dtype} of shape {pixels.shape}" if isinstance(pixels, np.ndarray) else type(pixels).__name__
        raise UnusableImageError(f"Mammogram.pixels must be a 2D NumPy array of numbers; found {found}")
    check_size(*pixels.shape)
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise UnusableImageError("Mammogram.pixels must be finite; found NaN or infinity")
    if low < -_SLACK or high > 1 + _SLACK:
        raise UnusableImageError(
            f"Mammogram.pixels must lie in 0..1; found {low:g} to {high:g}. Window the image and divide by its range"
        )
    if low == high:
        raise UnusableImageError("is blank: every pixel has the same value")
    pixels = pixels.astype(np.float32, copy=False)
    return np.clip(pixels, 0, 1) if low < 0 or high > 1 else pixels


def _is_missing(value: object) -> bool:
    """An empty cell of a DataFrame is NaN, NaT or NA."""
    return not value.strip() if isinstance(value, str) else value is None or str(value) in ("nan", "NaT", "<NA>")


def _text(value: object) -> str | None:
    return None if _is_missing(value) else str(value).strip()


def _side(value: object) -> str:
    if side := side_of(str(value).strip()):
        return side
    raise ValueError


def _iso_date(value: object) -> str:
    with suppress(ValueError):  # An anonymised date may lie outside the years that a table's may.
        return date.fromisoformat(str(value)).isoformat()
    return read_dates([str(value)]).iso[str(value)]


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError
    return number


def _positive_pair(value: Any) -> tuple[float, ...]:
    if np.shape(value) != (2,) or min(pair := tuple(map(_number, value))) <= 0:
        raise ValueError
    return pair


_TEXTS = (
    *("patient_id", "exam_id", "accession_number", "sop_instance_uid", "tissue_mask"),
    *("manufacturer", "scanner_model", "station_name", "serial_number", "software_version"),
)
_CONVERSIONS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "laterality": ("L, R or None", _side),
    "kind": (f"one of {', '.join(KINDS)}", lambda value: KINDS[KINDS.index(value)]),
    "study_date": ("a date, or text such as 2020-01-31", _iso_date),
    "age_years": ("a number, or None", int),
    "spacing_mm": ("two positive numbers, or None", _positive_pair),
    "shape": ("two positive numbers, or None", lambda value: tuple(map(int, _positive_pair(value)))),
    "columns": ("a mapping", lambda value: {str(name): str(cell) for name, cell in dict(value).items()}),
    **dict.fromkeys(("thickness_mm", "force_n", "kvp"), ("a number, or None", _number)),
}
