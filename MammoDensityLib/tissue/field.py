"""From a mammogram to the tissue network's input: the breast and a margin, chest wall left. Training shares it.

A decoding process does this work, and hands over a :class:`TissueInput`. The functions import SciPy where they need
it, so that the main process, which only unpickles the result, starts without it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import UnusableImageError
from ..io.images.polarity import lies_on_its_side
from ..io.images.raw import as_processed
from ..io.mammogram import ImageInfo, Mammogram
from ..io.turn import Turn
from ..preprocessing.resize import resize, shrink
from ..preprocessing.spec import Preprocessing
from .label_image import on_grid
from .mask_reading import misfit, read_mask

LONGEST_SIDE = 768
"""Of the grid on which a mask is made, as of a preview. A pixel of it is 0.3 to 0.6 mm."""
UNMARKED = "tissue-unmarked"
"""The preprocessing that paints devices and marks over. That of tissue-1 is called tissue."""
SKIN_LEVEL = 0.04
"""Where the breast ends, on a scale from air at 0 to typical tissue at 1."""

_AREA_RANGE = 0.015, 0.98  # Of the frame. Anything smaller or larger is no breast.
_MARGIN = 0.06  # Of the outline's extent. The outline loses the nipple and the faintest fat.
_SLIVER = 0.1  # Of the breast's width: the fog along a film's edge must not stretch the field.
_NO_MARGIN = 0.09  # Of the frame's width.
_FAT_QUANTILE, _FAT_GREY = 0.25, 0.35
_EDGE_SHARE = 0.4  # Of its brightest neighbour. A darker pixel on a sharp skin line is mostly air.


@dataclass(frozen=True, eq=False)
class Frame:
    """How to bring the chest wall to the left, and the rows and columns of the grid that then hold the breast."""

    transposed: bool
    mirrored: bool
    box: tuple[slice, slice] = np.s_[:, :]

    def facing(self, array: np.ndarray) -> np.ndarray:
        """A view of an upright array with the chest wall left. Writing to it writes to the array."""
        return (array.T if self.transposed else array)[:, :: -1 if self.mirrored else 1]


@dataclass(frozen=True, eq=False)
class Framed:
    """``array`` is the network's input, made of ``crop`` and ``outline``.

    ``above_air`` covers the same box, at the grid's own resolution.
    """

    array: np.ndarray
    crop: np.ndarray
    outline: np.ndarray
    above_air: np.ndarray
    frame: Frame


@dataclass(frozen=True, eq=False)
class TissueInput:
    """``grid`` is the upright shape on which the mask is made. ``framed`` is ``None`` when no breast was found.

    ``edited`` is the user's mask, as stored and at full size. ``objects`` marks devices and marks on the grid.
    """

    info: ImageInfo
    turn: Turn
    grid: tuple[int, ...]
    framed: Framed | None
    edited: np.ndarray | None
    objects: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Field:
    """``pixels`` are the whole image, from air at 0 to typical tissue at 1. The rough ``outline`` has the muscle."""

    pixels: np.ndarray
    outline: np.ndarray
    frame: Frame

    def crop(self, array: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The field's part of an array that covers the whole image, at any resolution."""
        facing, (rows, columns) = self.frame.facing(array), self.frame.box
        down, across = np.divide(facing.shape, self.frame.facing(self.pixels).shape)
        right, bottom = min(columns.stop * across, facing.shape[1]), min(rows.stop * down, len(facing))
        return resize(facing, shape, box=(columns.start * across, rows.start * down, right, bottom))


def frame_tissue(mammogram: Mammogram, spec: Preprocessing) -> TissueInput:
    """Raises :class:`UnusableImageError` for a ``tissue_mask`` that does not fit the image."""
    info, turn = mammogram.info, mammogram.turn
    shape = info.shape or turn.undo(mammogram.pixels).shape
    edited = read_mask(info.tissue_mask, shape) if info.tissue_mask else None
    pixels, hidden = working_pixels(mammogram), None
    if spec.name == UNMARKED:
        from ..preprocessing.foreign_objects import find_objects

        if (objects := find_objects(as_processed(mammogram).pixels)).mask is not None:
            pixels, hidden = resize(objects.pixels, pixels.shape), on_grid(objects.mask, pixels.shape)
    field = find_field(pixels)
    if field and edited is not None and (problem := misfit(turn.apply(edited), field.outline)):
        raise UnusableImageError(f"its tissue mask {info.tissue_mask} {problem}")
    framed = _framed(field, (spec.rows, spec.columns)) if field else None
    return TissueInput(info, turn, pixels.shape, framed, edited, hidden)


def working_pixels(mammogram: Mammogram) -> np.ndarray:
    return shrink(as_processed(mammogram).pixels, LONGEST_SIDE)


def find_field(pixels: np.ndarray) -> Field | None:
    """For upright pixels with tissue bright on dark air. ``None`` when they show no breast."""
    from ..preprocessing.orientation import is_on_its_side, leans_right
    from ..preprocessing.outline import GRID, find_breast

    small = resize(pixels, GRID)
    outline, air = find_breast(small)
    if not _AREA_RANGE[0] <= outline.mean() <= _AREA_RANGE[1]:
        return None
    small -= air
    typical = float(np.median(small[outline]))
    if typical <= 0:
        return None
    # Either sign alone would also turn some breasts that run off the bottom of the image.
    transposed = is_on_its_side(outline) and lies_on_its_side(pixels)
    whole = Frame(transposed, leans_right(outline.T if transposed else outline))
    facing, (rows, columns) = whole.facing(outline), whole.facing(pixels).shape
    _extend_to_wall(facing, whole.facing(small) / typical)
    frame = replace(whole, box=(_limits(facing.sum(axis=1), rows), _limits(facing.sum(axis=0), columns)))
    return Field(np.maximum(pixels - air, 0) / np.float32(typical), outline, frame)


def network_input(crop: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Three channels: tissue on a grey scale that no gain or gamma moves, its local contrast, and the faint skin."""
    from scipy import ndimage

    core = ndimage.uniform_filter(outline, crop.shape[1] // 10 | 1, mode="nearest") > 0.97
    sample = crop[core] if core.mean() > 0.02 else crop.ravel()
    fat, brightest = np.quantile(sample[::3], [_FAT_QUANTILE, 0.99]) + 1e-6
    exponent = np.log(_FAT_GREY) / np.log(np.clip(fat / brightest, 0.05, 0.97))
    grey = np.minimum(np.minimum(crop / brightest, 3) ** exponent, 1.5)
    contrast = np.tanh(5 * (grey - ndimage.uniform_filter(grey, crop.shape[1] // 14 | 1, mode="nearest")))
    return np.stack([3 * grey - 1.5, 2 * contrast, np.tanh(crop / (4 * SKIN_LEVEL)) * 2 - 1], dtype=np.float32)


def _framed(field: Field, size: tuple[int, int]) -> Framed:
    crop, outline = field.crop(field.pixels, size), field.crop(field.outline, size)
    above_air = _above_air(field.frame.facing(field.pixels)[field.frame.box])
    return Framed(network_input(crop, outline), crop, outline, above_air, field.frame)


def _above_air(pixels: np.ndarray) -> np.ndarray:
    """Counting every pixel that the skin touches would make a small breast some percent too large."""
    around = np.pad(pixels, 1, mode="edge")
    brightest = np.maximum(
        np.maximum(around[:-2, 1:-1], around[2:, 1:-1]), np.maximum(around[1:-1, :-2], around[1:-1, 2:])
    )
    return pixels > np.maximum(_EDGE_SHARE * brightest, SKIN_LEVEL)


def _extend_to_wall(outline: np.ndarray, pixels: np.ndarray) -> None:
    """A breast that is brightest all along the chest wall looks like a film's clear margin, but ends in no step."""
    first = int(outline.any(axis=0).argmax())
    if first > _NO_MARGIN * outline.shape[1]:
        rows = outline[:, first]
        strip, beside = np.median(pixels[rows, :first]), np.median(pixels[rows, first : first + 3])
        if abs(strip - beside) < 0.1 * beside:
            outline[:, :first] = pixels[:, :first] > 0.5 * beside


def _limits(profile: np.ndarray, pixels: int) -> slice:
    first, last = np.flatnonzero(profile > _SLIVER * profile.max())[[0, -1]]
    margin = _MARGIN * (last + 1 - first)
    low, high = np.clip(np.array([first - margin, last + 1 + margin]) / len(profile), 0, 1) * pixels
    return slice(int(low), int(np.ceil(high)))
