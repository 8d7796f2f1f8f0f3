"""Model-labelled anatomy, from a field's pixels alone: the body without its skin folds, and the pectoral muscle."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from MammoDensityLib.preprocessing.outline import between
from MammoDensityLib.tissue.field import SKIN_LEVEL

_NECK = 0.16  # Of the breast's depth. What hangs on by less is the abdomen, or skin along the chest wall.
_SAMPLES = 32  # Along each straight edge that is tried.
_CORRIDOR = 0.07  # Of the field's width, on each side of the straight edge.
_BEND = 0.12  # The price of a step aside, against an edge's strength of at most 1 in each row.


@dataclass(frozen=True, eq=False)
class Muscle:
    """``strength`` is how plain its edge is, from 0 to 1."""

    region: np.ndarray
    strength: float


def find_body(crop: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """The breast and its muscle: the rough outline, grown to the skin line and cut at the fold below the breast."""
    rough = outline > 0.5
    # Dim pixels only, so that it does not grow into a film's clear border or a marker.
    grown = ndimage.binary_dilation(rough, iterations=5, mask=(crop > SKIN_LEVEL) & (crop < 1))
    body = ndimage.gaussian_filter(between(grown, axis=1).astype(np.float32), 1.5, mode="nearest") > 0.5
    body[_clear_border(crop)] = False
    # Filling the rows also filled the air between a hanging breast and the abdomen.
    body &= np.maximum.accumulate((ndimage.maximum_filter(crop, 3) * body > SKIN_LEVEL)[::-1])[::-1]
    depths = body.sum(axis=1)
    nipple = len(depths) // 3 + int(depths[len(depths) // 3 : -len(depths) // 5].argmax())
    narrowest = np.minimum.accumulate(depths[nipple:])
    # Below the nipple a breast only narrows. Where the outline widens again, the abdomen has begun.
    widens = (depths[nipple:] > narrowest + 3) & (narrowest < 0.6 * depths[nipple])
    if (past := np.flatnonzero(widens | (narrowest < _NECK * depths[nipple]))).size:
        body[nipple + int(narrowest[: past[0] + 1].argmin()) + 1 :] = False
    return body


def _clear_border(crop: np.ndarray) -> np.ndarray:
    """The rows at a film's top and bottom that are bright even in front of the breast."""
    rows = np.median(crop[:, crop.shape[1] * 3 // 4 :], axis=1) > 1.2
    rows[len(rows) // 12 : -len(rows) // 12] = False
    return rows


def find_muscle(grey: np.ndarray, body: np.ndarray) -> Muscle:
    """The best straight edge from the top to the chest wall, bent to the picture by a shortest path."""
    if not body.any():
        return Muscle(body, 0.0)
    wall = int(np.argmax(body.sum(axis=0) > 0.5 * body.sum(axis=0).max()))
    top = int(body.any(axis=1).argmax())
    grey, inner = grey[top:, wall:], body[top:, wall:]
    # The skin line and a film's border are stronger edges than any muscle's.
    clear = ndimage.binary_erosion(inner, iterations=5)
    down, across = (-ndimage.gaussian_filter(grey, 1.5, order, mode="nearest") * clear for order in ((1, 0), (0, 1)))
    scale = 2 * np.median(np.hypot(down, across)[clear]) + 1e-6 if clear.any() else 1.0
    widths, heights, rows, columns = _straight_edges(*grey.shape)
    normal = np.stack([widths, heights]) / np.hypot(widths, heights)
    along = down[rows, columns] * normal[0, :, None] + across[rows, columns] * normal[1, :, None]
    # A longer edge is less likely to be chance.
    scores = np.tanh(along / scale).mean(axis=1) * np.hypot(widths, heights) ** 0.35
    best = int(scores.argmax())
    falls = np.tanh((down * normal[0, best] + across * normal[1, best]) / scale / 2)
    edge, strength = _shortest_path(falls, widths[best], heights[best])
    region = np.zeros_like(body)
    region[top : top + len(edge), : wall + grey.shape[1]] = np.arange(-wall, grey.shape[1]) < edge[:, None]
    brighter = np.tanh(along[best] / scale).mean()
    return Muscle(region & body, float(max(strength + brighter, 0) / 2))


@cache
def _straight_edges(rows: int, columns: int) -> tuple[np.ndarray, ...]:
    """Each edge's ends, on the top and on the chest wall, and the pixels along it."""
    widths, heights = np.meshgrid(np.linspace(0.07, 0.9, 44) * columns, np.linspace(0.18, 0.85, 36) * rows)
    steep = heights > 0.7 * widths
    widths, heights = widths[steep], heights[steep]
    steps = np.linspace(0.03, 0.95, _SAMPLES)
    return widths, heights, np.outer(heights, steps).astype(np.int16), np.outer(widths, 1 - steps).astype(np.int16)


def _shortest_path(falls: np.ndarray, width: float, height: float) -> tuple[np.ndarray, float]:
    """The edge's column in each row, down to where it meets the chest wall, and its mean strength."""
    reach = round(_CORRIDOR * falls.shape[1]) + 1
    rows = np.arange(min(round(1.15 * height), len(falls)))
    columns = np.rint(width * (1 - rows / height)).astype(int)[:, None] + np.arange(-reach, reach + 1)
    gains = np.where(columns > 4, falls[rows[:, None], np.clip(columns, 0, falls.shape[1] - 1)], 0.2)
    moves = abs(np.subtract.outer(*[np.arange(2 * reach + 1)] * 2))
    prices = _BEND * moves**2
    totals, came_from = gains[0], []
    for row in gains[1:]:
        options = totals - prices
        came_from.append(options.argmax(axis=1))
        totals = row + options.max(axis=1)
    path = [int(totals.argmax())]
    for origins in reversed(came_from):
        path.append(origins[path[-1]])
    edge = columns[rows, path[::-1]]
    inside = np.minimum.accumulate(edge) > 0
    seen = inside & (edge > 4)
    strength = gains[rows, path[::-1]][seen].mean() if seen.any() else 0.0
    return ndimage.gaussian_filter1d(edge + 0.5, 2.5, mode="nearest") * inside, float(strength)
