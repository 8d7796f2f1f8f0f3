"""Put a picture that has no header on a black background.

Air is the flat region at one end of the grey scale that reaches the top and the bottom of the picture. The test treats
black and white alike, so a picture and its negative end the same.
"""

from dataclasses import replace

import numpy as np

from ...reasons import Reason
from .display import Rendered
from .sizes import reduce

_SIDE = 128
_SAME_LEVEL = 0.03
_PLAIN = 0.35
IN_DOUBT = Reason("polarity", "its background is white, and it cannot be told whether its tissue is a negative too")
"""Either reading may be wrong by whole categories, so the image is unfamiliar."""
_WHITE_AIR = Reason(
    "polarity", "its background is white while its tissue seems bright, so only the background was made black"
)


def has_white_background(pixels: np.ndarray) -> bool:
    return _air_is_white(_thumbnail(pixels))


def lies_on_its_side(pixels: np.ndarray) -> bool:
    """Whether a picture on black is wider than it is tall, with its chest wall along the top or the bottom."""
    if pixels.shape[1] <= pixels.shape[0]:
        return False
    across, down = _tissue_along_edges(pixels)
    return across > max(0.3, 1.5 * down)


def stands(pixels: np.ndarray) -> bool:
    """Whether a picture on black plainly has its chest wall at the left or the right."""
    across, down = _tissue_along_edges(pixels)
    return down > across + 0.15


def _tissue_along_edges(pixels: np.ndarray) -> tuple[float, float]:
    """The share of the top or the bottom edge that is tissue, and that of the left or the right."""
    small = _thumbnail(pixels)
    low, high = np.percentile(small, [2, 98])
    tissue = small > low + 0.1 * (high - low)
    return float(tissue[[2, -3]].mean(axis=1).max()), float(tissue[:, [2, -3]].mean(axis=0).max())


def on_black(rendered: Rendered) -> Rendered:
    """Bright tissue on black air, from a negative, a picture whose air alone is white, or one in a white margin."""
    pixels = rendered.pixels
    small = _thumbnail(pixels)
    if not _air_is_white(small):
        return _without_white_margin(rendered, small)
    white = float(np.percentile(small, 98))
    air = white - 0.02
    negative = _tissue_brightness(1 - small, small < air)
    doubt = (IN_DOUBT,) if abs(negative) < _PLAIN else ()
    if negative > -_PLAIN:  # negatives are far more common than white air alone
        inverted = 1 - pixels if white > 0.9 else np.maximum(white - pixels, 0)
        return Rendered(inverted, f"{rendered.window}, inverted", doubt)
    return Rendered(np.where(pixels < air, pixels, 0), f"{rendered.window}, white air removed", (_WHITE_AIR,))


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    step = max(1, min(pixels.shape) // (3 * _SIDE))
    spaced = pixels[::step, ::step]
    return reduce(spaced, max(1, round(min(spaced.shape) / _SIDE)))


def _content(small: np.ndarray) -> tuple[slice, slice]:
    """The picture inside any plain margin."""
    low, high = np.percentile(small, [1, 99])
    corner = np.median(small[[0, 0, -1, -1], [0, -1, 0, -1]])
    differs = np.abs(small - corner) > _SAME_LEVEL * (high - low)
    rows, columns = (np.flatnonzero(differs.mean(axis) > 0.1) for axis in (1, 0))
    if min(len(rows), len(columns)) <= 8:
        return slice(0, small.shape[0]), slice(0, small.shape[1])
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _air_is_white(small: np.ndarray) -> bool:
    white, black = _air_shares(small[_content(small)])
    if max(white, black) < 0.05:  # a breast with square corners
        white, black = _air_shares(small)
    return white > max(black, 0.05)


def _air_shares(small: np.ndarray) -> tuple[float, float]:
    """How much is flat and white, and flat and black. The middle rows count least: an implant lies there."""
    low, high = np.percentile(small, [2, 98])
    scaled = (small - low) / max(high - low, 1e-6)
    level = scaled[1:, 1:]
    flat = np.maximum(np.abs(level - scaled[:-1, 1:]), np.abs(level - scaled[1:, :-1])) < 0.012
    weights = np.linspace(-1, 1, len(level)) ** 2
    white, black = (np.average((flat & end).mean(axis=1), weights=weights) for end in (level > 0.92, level < 0.08))
    return float(white), float(black)


def _tissue_brightness(small: np.ndarray, breast: np.ndarray) -> float:
    """Positive when dense tissue is bright: the centre is then brighter than the rim, and the long tail is bright.

    So is the long tail of the fine detail, which is vessels and ligaments.
    """
    depth = np.zeros(small.shape, dtype=np.intp)
    for _ in range(_SIDE):
        depth += breast
        edged = np.pad(breast, 1, mode="edge")
        breast = breast & edged[:-2, 1:-1] & edged[2:, 1:-1] & edged[1:-1, :-2] & edged[1:-1, 2:]
        if not breast.any():
            break
    tissue = small[depth > 2]
    if depth.max() < 10 or tissue.std() < 1e-4:
        return 0.0
    rim, centre = small[(depth > 2) & (depth <= max(4, 0.15 * depth.max()))], small[depth > 0.35 * depth.max()]
    skew = np.mean(((tissue - tissue.mean()) / tissue.std()) ** 3)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(small, 3, mode="edge"), (7, 7))[depth > 5]
    low, middle, high = np.quantile(small[depth > 5] - around.mean(axis=(1, 2)), [0.02, 0.5, 0.98])
    detail = (high + low - 2 * middle) / (high - low + 1e-9)
    return float((centre.mean() - rim.mean()) / tissue.std() + 0.5 * skew + 3 * detail)


def _without_white_margin(rendered: Rendered, small: np.ndarray) -> Rendered:
    """Blank the page around a figure. A film's border is thin or uneven, and is left for the breast finder."""
    content = _content(small)
    margin = np.ones(small.shape, dtype=bool)
    margin[content] = False
    if margin.mean() < 0.15 or np.median(small[margin]) < 0.97:
        return rendered
    inside = tuple(
        slice(
            round((part.start + (part.start > 0)) * full / side), round((part.stop - (part.stop < side)) * full / side)
        )
        for part, side, full in zip(content, small.shape, rendered.pixels.shape, strict=True)
    )
    pixels = np.zeros_like(rendered.pixels)
    pixels[inside] = rendered.pixels[inside]
    return replace(rendered, pixels=pixels, window=f"{rendered.window}, white margin removed")
