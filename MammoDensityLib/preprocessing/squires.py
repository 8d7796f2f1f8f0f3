"""The input of Squires et al. (section 2.1): one field of view in millimetres, with its histogram equalised."""

import numpy as np

from ..io.mammogram import Mammogram
from .orientation import leans_right
from .outline import find_breast
from .resize import resize
from .spec import NetworkInput

FIELD_MM = (299.5, 239.4)
_CLIP = 0.75
_LEVELS = 2**16
_PLAUSIBLE_SIDE_MM = (30, 450)
_NO_SPACING = "no usable pixel spacing: the image was fitted into the field, so the model did not see its true size"


def prepare(mammogram: Mammogram, shape: tuple[int, int]) -> NetworkInput:
    """One channel in 0..1, with the chest wall left and tissue bright. The network copies and normalises it."""
    pixels, info = mammogram.pixels, mammogram.info
    stored_shape = info.shape or mammogram.turn.sides((pixels.shape[0], pixels.shape[1]))
    rows_mm, columns_mm = np.multiply(stored_shape, info.spacing_mm or 0)
    extent_mm = np.array(mammogram.turn.sides((rows_mm, columns_mm)))
    # Converters write 1 mm when they know no spacing, and the field would then hold a scrap of the breast.
    measured = all(_PLAUSIBLE_SIDE_MM[0] <= side <= _PLAUSIBLE_SIDE_MM[1] for side in extent_mm)
    if not measured:
        extent_mm = np.divide(pixels.shape, np.divide(pixels.shape, FIELD_MM).max())
    if info.kind == "raw":
        pixels = _clipped_and_inverted(pixels)
    breast, air = find_breast(pixels)
    field = _in_field((pixels[:, ::-1] if leans_right(breast) else pixels) - air, extent_mm / FIELD_MM, shape)
    return NetworkInput(equalise(field)[None], notes=() if measured else (_NO_SPACING,))


def equalise(pixels: np.ndarray) -> np.ndarray:
    """Each pixel's place in the cumulative histogram, from air at 0 to the brightest at 1."""
    # The clip matters: a cubic kernel rings below the air, which would then be equalised to a bright grey.
    levels = np.rint(np.clip(pixels, 0, 1) * (_LEVELS - 1)).astype(np.intp)
    counts = np.bincount(levels.ravel())
    cumulative = counts.cumsum() - counts[0]
    return (cumulative / max(cumulative[-1], 1)).astype(np.float32)[levels]


def _clipped_and_inverted(signal: np.ndarray) -> np.ndarray:
    """Air, which is the brightest part of a raw image, becomes exactly 0."""
    ceiling = _CLIP * max(float(signal.max()), 1e-12)
    return np.maximum(1 - signal / ceiling, 0)


def _in_field(pixels: np.ndarray, share: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Crop or pad about the middle of the chest wall; ``share`` is the image's extent over the field's.

    Resizing comes first, which gives the same picture without ever holding the padded field at full resolution.
    """
    rows, columns = (max(1, round(side)) for side in np.minimum(share, 1) * shape)
    height, width = pixels.shape / np.maximum(share, 1)
    top = (len(pixels) - height) / 2
    field = np.zeros(shape, dtype=np.float32)
    above = (shape[0] - rows) // 2
    field[above : above + rows, :columns] = resize(
        pixels, (rows, columns), cubic=True, box=(0, top, width, top + height)
    )
    return field
