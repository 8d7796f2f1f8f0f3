"""How a breast lies in its frame. The pixels decide, since exports are turned and headers are stripped."""

import numpy as np

from .outline import find_breast

_EDGE = 0.1  # Of the outline's width.
_CLEARLY = 0.02  # Most pictures are upright, so a tie leaves them alone.
_NEAR_WALL = 0.3  # Of the breast's width.
_NIPPLE_CUE = 0.75  # Beside the muscle's, from a logistic regression on oblique views and their flipped copies.


def chest_wall_is_right(pixels: np.ndarray) -> bool:
    """For pixels with tissue bright on dark air."""
    return leans_right(find_breast(pixels)[0])


def leans_right(breast: np.ndarray) -> bool:
    """A breast is tallest at the chest wall, wherever it lies in the frame."""
    heights = np.trim_zeros(breast.sum(axis=0))
    return bool(heights @ np.linspace(-1, 1, len(heights)) > 0)


def is_on_its_side(breast: np.ndarray) -> bool:
    """Whether the chest wall, the outline's longest straight edge, is above or below."""
    return _straight_edge(breast.T) > _straight_edge(breast) + _CLEARLY


def is_upside_down(grey: np.ndarray, mask: np.ndarray) -> bool:
    """For a crop with its chest wall left. In an oblique view the bright muscle is high, and the nipple low.

    A CC view has no such top. It still gets opposite answers for its two flips, and so always ends the same way up.
    """
    across = np.linspace(0, 1, mask.shape[1])
    muscle = (mask * grey) ** 2 @ np.maximum(1 - across / _NEAR_WALL, 0)
    return _height(muscle) < _NIPPLE_CUE * _height(mask @ across**4)


def _straight_edge(breast: np.ndarray) -> float:
    """The share of the outline's height that the fuller of its left and right edges covers."""
    heights = np.trim_zeros(breast.sum(axis=0))
    columns = max(1, round(_EDGE * len(heights)))
    return float(max(heights[:columns].mean(), heights[-columns:].mean()) / breast.any(axis=1).sum())


def _height(weights: np.ndarray) -> float:
    """The centre of a weight for each row, from -1 at the bottom to 1 at the top."""
    return float(weights @ np.linspace(1, -1, len(weights)) / (weights.sum() + 1e-6))
