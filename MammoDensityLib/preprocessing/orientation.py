"""Which side the chest wall is on. The pixels decide, since exports are mirrored and headers are stripped."""

import numpy as np

from .outline import find_breast


def chest_wall_is_right(pixels: np.ndarray) -> bool:
    """For pixels with tissue bright on dark air."""
    return leans_right(find_breast(pixels)[0])


def leans_right(breast: np.ndarray) -> bool:
    """A breast is tallest at the chest wall, wherever it lies in the frame."""
    heights = np.trim_zeros(breast.sum(axis=0))
    return bool(heights @ np.linspace(-1, 1, len(heights)) > 0)
