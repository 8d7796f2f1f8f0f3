"""Arrays that come with no display instructions: pictures, volumes and Slicer's voxels."""

import numpy as np

from ...errors import UnusableImageError
from .display import Display, Rendered, render_stored
from .polarity import on_black
from .sizes import check_size, reduce, reduction_factor, sample

_LUMA = np.array([0.299, 0.587, 0.114])
_HUGE = 1e30  # sums of larger values overflow single precision


def check_plane(shape: tuple[int, ...], forced: bool) -> tuple[int, int]:
    """The (rows, columns) of an array of grey values whose other axes should have length one."""
    sides = [side for side in shape if side != 1]
    if len(sides) > 2 and not forced:
        raise UnusableImageError(
            f"is a volume of {' x '.join(map(str, sides))} voxels, not one mammogram; save each view as its own image"
        )
    rows, columns = [1, 1, *sides][-2:]
    check_size(int(np.prod(sides[:-1], dtype=object)), columns)
    check_size(rows, columns)
    return rows, columns


def grey_plane(array: np.ndarray, forced: bool) -> np.ndarray:
    """The one grey image in an array that may have spare axes, or colour and alpha channels last."""
    if array.dtype.kind not in "buif":
        raise UnusableImageError(f"holds values of type {array.dtype}, not real numbers")
    array = np.squeeze(array)
    channels = array.ndim > 2 and array.shape[-1] <= 4
    check_plane(array.shape[:-1] if channels else array.shape, forced)
    while array.ndim > 2 + channels:
        array = array[len(array) // 2]
    if channels:
        array = _grey(array, forced)
    if array.dtype.kind == "b":
        return array * np.uint8(255)
    return _finite(array) if array.dtype.kind == "f" else array


def render_plain(values: np.ndarray, min_rows: int | None, raw: bool = False) -> Rendered:
    low, high = float(values.min()), float(values.max())
    if low == high:
        raise UnusableImageError("is blank: every pixel has the same value")
    if not 1 / _HUGE < (reach := max(-low, high)) < _HUGE:
        return render_plain(values / np.float64(reach) * 1e6, min_rows, raw)
    if raw and high <= 0:
        raise UnusableImageError("is said to be raw, and has no positive signal")
    black, white = (0.0, high) if raw else _range(values, low, high)
    pixels = reduce(values, reduction_factor(values.shape, min_rows)).astype(np.float32)
    pixels -= black
    pixels /= white - black
    np.clip(pixels, 0, 1, out=pixels)
    if raw:
        return Rendered(pixels, "raw signal")
    return on_black(Rendered(pixels, f"range {black:g} to {white:g}"))


def render_dicom_values(stored: np.ndarray, display: Display, min_rows: int | None) -> Rendered:
    if stored.dtype.kind == "f":
        stored = _finite(stored)
        if float(np.abs(stored).max()) > _HUGE:
            return render_plain(-stored if display.inverted and not display.raw else stored, min_rows, display.raw)
    return render_stored(stored, display.deepened_for(stored), min_rows)


def _range(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The values of black and white. An export keeps its own scale, however many of its type's bits it uses."""
    if low < 0:
        return low, high
    if values.dtype == np.uint8 and high > 1:
        return 0.0, 255.0
    if high <= 1:
        return (0.0, 1.0) if high > 0.25 else (low, high)
    if low > 0.25 * high or high > 65535:  # an offset, or physical units
        return low, high
    return 0.0, float((1 << int(np.ceil(high)).bit_length()) - 1)


def _grey(array: np.ndarray, forced: bool) -> np.ndarray:
    has_alpha = array.shape[-1] in (2, 4)
    colour = array[..., :-1] if has_alpha else array
    grey = colour[..., 0]
    if colour.shape[-1] == 3:
        probe = sample(colour).astype(np.float32)
        spread = np.ptp(probe, axis=-1)
        # Lossy compression tints a few pixels, and a viewer may have drawn a coloured mark.
        if np.mean(spread > 0.08 * np.abs(probe).max()) > 0.05:
            if not forced:
                raise UnusableImageError("is a colour picture; a mammogram is grey")
            grey = np.rint(colour @ _LUMA).astype(colour.dtype)
        else:
            grey = colour[..., 1]
    if has_alpha and array[..., -1].any():
        return np.where(array[..., -1] == 0, 0, grey).astype(grey.dtype)
    return np.ascontiguousarray(grey)


def _finite(values: np.ndarray) -> np.ndarray:
    """Treat NaN, infinities and the largest floats, with which tools blank a background, as air."""
    finite = np.abs(values) < np.float64(_HUGE)
    if not finite.all() and (
        not finite.any() or np.ptp(values[finite]) == 0 or np.abs(values[finite]).max() > np.float64(1e20)
    ):
        finite = np.isfinite(values)  # the picture itself is on that scale
    if finite.all():
        return values
    if not finite.any():
        raise UnusableImageError("is blank: no pixel is a finite number")
    return np.where(finite, values, min(0, values[finite].min()))
