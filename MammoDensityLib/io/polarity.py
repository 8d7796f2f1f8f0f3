"""Put a picture that has no header on a black background."""

import numpy as np

from .sizes import sample


def has_white_background(pixels: np.ndarray) -> bool:
    small = sample(pixels, 128)
    return bool(np.mean(small > 0.97) > 0.15 and np.mean(small > 0.97) > 3 * np.mean(small < 0.03))


def on_black(pixels: np.ndarray) -> tuple[np.ndarray, str]:
    """The picture with bright tissue on black air, and what was done to it."""
    return (1 - pixels, "inverted") if has_white_background(pixels) else (pixels, "")
