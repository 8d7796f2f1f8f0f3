"""Devices, clips, wires, markers and burned-in marks: found by edges sharper than any tissue's, and painted over."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage

from .outline import GRID, find_breast, of_squares
from .resize import shrink

_LONGEST_SIDE = 800
_STROKE = 5  # In pixels: what is narrower is a line, and may have lost some of its brightness in the reduction.
_CLEAR_OF_SKIN, _CLEAR_OF_BORDER = 11, 5  # On the outline's grid. The skin and a film's margin are bright lines too.
# A line's height and an edge's step: in units of the tissue's own (its 90th percentile), and at least of its grey.
_LINE, _LEAST_LINE = 4.0, 0.2
_STEP, _LEAST_STEP = 1.8, 0.1
_SHARP_SHARE = 0.6  # Of an object's edge.
_FLAT_STEP, _FLAT_SHARE = 0.07, 0.85  # The same for an object that has no texture, whose step may be lower.
_LEVELS = (0.93, 0.6, 0.2)  # From bright tissue to the brightest pixel.
_LEAST_PIXELS = 12
_LEAST_HIDDEN = 0.001  # Of the breast. Less moves no result.
_MARGIN = 5  # The width of the square around each of its pixels, which an object's blur and ringing reach.
_LARGEST_DEVICE = 0.12  # Of the breast. A larger solid object against the chest wall is an implant, and stays.


@dataclass(frozen=True, eq=False)
class Objects:
    """``pixels`` are the picture without them. ``mask`` marks them at the same resolution, if there are any.

    ``hidden`` is their share of the breast. ``breast`` is the outline that they were found with.
    """

    pixels: np.ndarray
    mask: np.ndarray | None = None
    hidden: float = 0.0
    breast: np.ndarray | None = None


def find_objects(pixels: np.ndarray) -> Objects:
    """For tissue that is bright on dark air."""
    return _cached(np.asarray(pixels, np.float32).tobytes(), pixels.shape) or Objects(pixels)


@lru_cache(maxsize=1)  # The density model and the tissue model ask about the same image.
def _cached(content: bytes, shape: tuple[int, ...]) -> Objects | None:
    return _found(np.frombuffer(content, np.float32).reshape(shape))


def _found(pixels: np.ndarray) -> Objects | None:
    outline, air = find_breast(pixels)
    inner = of_squares(np.minimum, outline, _CLEAR_OF_SKIN)
    inner &= np.pad(np.ones(np.subtract(GRID, 2 * _CLEAR_OF_BORDER), dtype=bool), _CLEAR_OF_BORDER)
    if inner.sum() < 500:
        return None
    pixels = shrink(pixels, _LONGEST_SIDE) if max(pixels.shape) > 1.25 * _LONGEST_SIDE else pixels
    breast, core = _enlarged(outline, pixels.shape), _enlarged(inner, pixels.shape)
    box = tuple(slice(*np.flatnonzero(breast.any(axis))[[0, -1]] + [0, 1]) for axis in (1, 0))
    tissue = _Tissue.of(pixels[box] - np.float32(air), breast[box], core[box])
    mask = np.zeros_like(breast)
    mask[box] = _solids(tissue) | _lines(tissue)
    hidden = float(np.count_nonzero(mask & breast) / np.count_nonzero(breast))
    if hidden < _LEAST_HIDDEN:
        return None
    if (mask & ~core).any():
        mask |= _beyond(pixels, mask, breast)
    return Objects(_painted_over(pixels, of_squares(np.maximum, mask, _MARGIN)), mask, hidden, breast)


@dataclass(frozen=True, eq=False)
class _Tissue:
    """``grey`` runs from air to the brightest pixel, in 8 bits. ``some`` are places in the ``core``, for statistics."""

    grey: np.ndarray
    breast: np.ndarray
    core: np.ndarray
    some: np.ndarray

    @classmethod
    def of(cls, above_air: np.ndarray, breast: np.ndarray, core: np.ndarray) -> "_Tissue":
        some = np.flatnonzero(core.ravel()[::23]) * 23
        top = max(float(np.max(above_air, where=core, initial=0)), 1e-6)
        return cls(np.clip(above_air * np.float32(255 / top), 0, 255).astype(np.uint8), breast, core, some)

    def usual(self, values: np.ndarray, share: float) -> float:
        counts = np.bincount(values.ravel()[self.some]).cumsum()
        return float(np.searchsorted(counts, share * counts[-1]))


def _lines(tissue: _Tissue) -> np.ndarray:
    """What stands out as a narrow ridge: where it plainly does, and as far on from there as it half does."""
    grey = tissue.grey
    height = (grey - of_squares(np.maximum, of_squares(np.minimum, grey, _STROKE), _STROKE)) * tissue.core
    limit = round(max(_LINE * tissue.usual(height, 0.9), _LEAST_LINE * tissue.usual(grey, 0.8)))
    if np.count_nonzero(plain := height > limit) < 2 * _LEAST_PIXELS:
        return np.zeros_like(plain)
    parts, count = ndimage.label(height > limit // 2, np.ones((3, 3)))
    return (np.bincount(parts[plain], minlength=count + 1) >= _LEAST_PIXELS)[parts]


def _solids(tissue: _Tissue) -> np.ndarray:
    """The regions above a few levels whose edge is a step, where it lies on tissue."""
    grey, core = tissue.grey, tissue.core
    step, bright = of_squares(np.maximum, grey, 3) - of_squares(np.minimum, grey, 3), tissue.usual(grey, 0.75)
    sharp = (step > round(max(_STEP * tissue.usual(step, 0.9), _LEAST_STEP * bright))) & core
    flat, found = step <= tissue.usual(step, 0.5) // 4, np.zeros_like(core)
    for share in _LEVELS:
        within = of_squares(np.minimum, grey > round(bright + share * (255 - bright)), 3)
        above = of_squares(np.maximum, within, 3)
        edge, plain = above & ~within & core, within & flat & core
        if np.count_nonzero((edge & sharp | plain) & ~found) < 3 * _LEAST_PIXELS:
            continue
        parts, count = ndimage.label(above)
        kinds = (
            edge,
            edge & sharp,
            edge & (step > _FLAT_STEP * 255),
            within & core,
            plain,
            above & tissue.breast & ~core,
        )
        edges, sharps, steps, insides, flats, rims = (np.bincount(parts[each], minlength=count + 1) for each in kinds)
        solid = (sharps >= _LEAST_PIXELS) & (sharps >= _SHARP_SHARE * edges)
        solid |= (flats >= 4 * _LEAST_PIXELS) & (flats >= 0.6 * insides) & (steps > _FLAT_SHARE * edges)
        implant = (insides > _LARGEST_DEVICE * np.count_nonzero(core)) & (insides > len(grey) / 16 * edges)
        found |= (solid & ~implant & (rims < 2 * (insides + edges)))[parts]
    return found


def _beyond(pixels: np.ndarray, mask: np.ndarray, breast: np.ndarray) -> np.ndarray:
    """The parts of the objects that reach into the air, such as a paddle's arm."""
    parts, count = ndimage.label(mask | ~breast & (pixels > 0.9 * np.median(pixels[mask])))
    return (np.bincount(parts[mask], minlength=count + 1) > 0)[parts]


def _painted_over(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """With the mirror image of what lies around each object, which keeps the tissue's texture."""
    clean = pixels.copy()
    parts, _ = ndimage.label(mask)
    for box in ndimage.find_objects(parts):
        reach = min(side.stop - side.start for side in box) // 2 + 2
        box = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in box)
        hole, view = mask[box], clean[box]
        if hole.all():
            continue
        own = np.array(np.nonzero(hole))
        nearest = ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)[:, hole]
        mirrored = np.clip(2 * nearest - own, 0, np.array(hole.shape)[:, None] - 1)
        view[hole] = view[tuple(np.where(hole[tuple(mirrored)], nearest, mirrored))]
    return clean


def _enlarged(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(mask.shape, shape, strict=True))
    return mask.take(columns, axis=1).take(rows, axis=0)
