"""Seeing that a picture's histogram was equalised. Every breast then has the same greys, whatever its density."""

import numpy as np

_SAMPLED_SIDE = 200
_OF_BREAST, _MOST_OF_FRAME = 0.8, 0.3  # The brightest pixels that are looked at. Air keeps a few crowded levels.
_LEAST_PIXELS = 200
_MOST_BEND = 0.022  # Rounding to 8 bits bends a line by 0.01; digital images start at 0.05, and films at 0.025.
_LEAST_LEVELS = 12
_MOST_BEND_OF_LEVELS = 0.015  # Mammograms start at 0.027.


def is_equalised(pixels: np.ndarray, breast_share: float) -> bool:
    """Whether the brightest pixels, in order, rise in a straight line. ``breast_share`` is of the frame."""
    step = max(1, min(pixels.shape) // _SAMPLED_SIDE)
    ordered = np.sort(pixels[::step, ::step], axis=None)
    bright = ordered[len(ordered) - int(min(_OF_BREAST * breast_share, _MOST_OF_FRAME) * len(ordered)) :]
    if len(bright) < _LEAST_PIXELS or bright[0] == bright[-1]:
        return False
    if _bend(bright, np.arange(len(bright))) < _MOST_BEND:
        return True
    # A crowded grey, such as a film's clear margin, makes a step. Programs put it at its first rank, or at its last.
    levels, counts = np.unique(ordered[ordered >= bright[0]], return_counts=True)
    ranks = counts.cumsum(), counts.cumsum() - counts
    return len(levels) >= _LEAST_LEVELS and min(_bend(levels, own) for own in ranks) < _MOST_BEND_OF_LEVELS


def _bend(greys: np.ndarray, ranks: np.ndarray) -> float:
    """The mean distance from the straight line between the ends, as a share of its rise."""
    return float(np.abs(np.interp(ranks, ranks[[0, -1]], greys[[0, -1]]) - greys).mean() / (greys[-1] - greys[0]))
