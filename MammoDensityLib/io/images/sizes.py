"""The limits on an image's size, and its reduction to what a network needs."""

from itertools import pairwise

import numpy as np
from PIL import Image

from ...errors import UnusableImageError

MAX_PIXELS = 120_000_000  # a 24 x 30 cm film scanned at 25 micrometres has 115 million
MIN_SIDE = 16
LIMIT_WORDING = f"the limit is {MAX_PIXELS // 10**6} million, more than any mammogram has"

_LONGEST_MM = 500  # The largest cassette is 35 x 43 cm.
_SHORTEST_MM = 60
_THUMBNAIL_SIDE = 512  # A smaller picture may be a cut-out of any size.
_SCREEN_DPI = (72, 96)


def spacing_problem(shape: tuple[int, int], spacing_mm: tuple[float, float]) -> str | None:
    """Why this cannot be the size of a mammogram's pixel."""
    for dpi in _SCREEN_DPI:
        if np.allclose(spacing_mm, 25.4 / dpi, rtol=2e-4):
            return f"its pixel size is a screen's {dpi} dpi"
    length_mm = max(np.multiply(shape, spacing_mm))
    if length_mm > _LONGEST_MM or (length_mm < _SHORTEST_MM and max(shape) >= _THUMBNAIL_SIDE):
        return f"its pixel size of {max(spacing_mm):.3g} mm would make the image {length_mm / 10:.1f} cm long"
    return None


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_PIXELS:
        raise UnusableImageError(f"claims {rows} x {columns} pixels; {LIMIT_WORDING}")
    if min(rows, columns) < MIN_SIDE:
        raise UnusableImageError(f"has {rows} x {columns} pixels; a mammogram needs at least {MIN_SIDE} on each side")


def known_spacing(rows_mm: float, columns_mm: float) -> tuple[float, float] | None:
    """A pixel's size as a file states it. Writers put 1 where they do not know it."""
    return None if rows_mm == columns_mm == 1 else (rows_mm, columns_mm)


def reduction_factor(shape: tuple[int, ...], min_rows: int | None) -> int:
    """The largest whole factor that leaves ``min_rows`` rows."""
    return max(1, min(shape[0] // min_rows, shape[1] // MIN_SIDE)) if min_rows else 1


def reduced_shape(shape: tuple[int, ...], factor: int) -> tuple[int, int]:
    """The grid onto which every format is reduced, so that one picture in two formats gives the same pixels."""
    return -(-shape[0] // factor), -(-shape[1] // factor)


def reduce(values: np.ndarray, factor: int) -> np.ndarray:
    """The float32 means of blocks that cover the whole image, without a full-size float copy.

    The blocks that are one pixel short are spread evenly, so a mirrored image gives the mirrored result.
    """
    if factor == 1:
        return values
    rows, columns = reduced_shape(values.shape, factor)
    edges = np.rint(np.linspace(0, len(values), rows + 1)).astype(np.intp)
    # Most scanners leave enough spare bits to add rows in, which saves converting every pixel.
    spare = values.dtype == np.uint16 and int(values.max()) * factor < 2**16
    sums = np.empty((rows, values.shape[1]), np.uint16 if spare else np.float32)
    for row, (start, stop) in enumerate(pairwise(edges.tolist())):
        np.add.reduce(values[start:stop], axis=0, dtype=sums.dtype, out=sums[row])
    narrow = np.asarray(
        Image.fromarray(sums.astype(np.float32, copy=False)).resize((columns, rows), Image.Resampling.BOX)
    )
    return narrow / np.diff(edges)[:, None].astype(np.float32)


def sample(values: np.ndarray, side: int = 256) -> np.ndarray:
    """Every n-th pixel, for statistics."""
    return values[:: max(1, values.shape[0] // side), :: max(1, values.shape[1] // side)]
