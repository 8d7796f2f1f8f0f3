"""Checks on the images and metadata that a caller builds in memory."""

from dataclasses import replace
from numbers import Real

import numpy as np

from ..errors import UnusableImageError
from ..reasons import as_reasons
from .images.sizes import check_size
from .mammogram import ImageInfo
from .terms import side_of, view_of

KINDS = ("ffdm", "synthetic", "film", "raw", "projection", "unknown")
_SLACK = 1e-3


def checked_info(info: ImageInfo) -> ImageInfo:
    """The same metadata with identifiers as text, and side and view in their standard spelling."""
    if not isinstance(info, ImageInfo):
        raise UnusableImageError(f"Mammogram.info must be an ImageInfo; found {type(info).__name__}")
    laterality = side_of(_text(info.laterality))
    if _text(info.laterality) and laterality is None:
        raise UnusableImageError(f"ImageInfo.laterality must be L, R or None; found {info.laterality!r}")
    if info.kind not in KINDS:
        raise UnusableImageError(f"ImageInfo.kind must be one of {', '.join(KINDS)}; found {info.kind!r}")
    spacing = info.spacing_mm
    if spacing is not None and not (np.shape(spacing) == (2,) and all(map(_is_length, spacing))):
        raise UnusableImageError(f"ImageInfo.spacing_mm must be two positive numbers, or None; found {spacing!r}")
    return replace(
        info,
        path=str(info.path),
        patient_id=_text(info.patient_id),
        exam_id=_text(info.exam_id),
        laterality=laterality,
        view=view_of(_text(info.view)),
        cautions=as_reasons(info.cautions),
    )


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


def _is_length(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _text(value: object) -> str | None:
    return None if value is None else str(value).strip() or None
