"""Seeing that a picture's histogram was equalised. Every breast then has the same greys, whatever its density."""

import numpy as np

_SAMPLED_SIDE = 200
_OF_BREAST, _MOST_OF_FRAME = 0.8, 0.3  # The brightest pixels that are looked at. Air keeps a few crowded levels.
_LEAST_PIXELS = 200
_MOST_BEND = 0.022  # Rounding to 8 bits bends a line by 0.01; digital images start at 0.05, and films at 0.025.


def is_equalised(pixels: np.ndarray, breast_share: float) -> bool:
    """Whether the brightest pixels, in order, rise in a straight line. ``breast_share`` is of the frame."""
    return _bend(pixels, breast_share) < _MOST_BEND


def _bend(pixels: np.ndarray, breast_share: float) -> float:
    step = max(1, min(pixels.shape) // _SAMPLED_SIDE)
    ordered = np.sort(pixels[::step, ::step], axis=None)
    bright = ordered[len(ordered) - int(min(_OF_BREAST * breast_share, _MOST_OF_FRAME) * len(ordered)) :]
    if len(bright) < _LEAST_PIXELS or bright[0] == bright[-1]:
        return np.inf
    return float(np.abs(bright - np.linspace(bright[0], bright[-1], len(bright))).mean() / (bright[-1] - bright[0]))
