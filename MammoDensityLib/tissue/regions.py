"""Connected regions of the network's coarse maps. SciPy has this too, but importing it would slow every start."""

import numpy as np


def main_region(found: np.ndarray) -> np.ndarray:
    """The region at the middle of what was found, with its holes closed."""
    if not found.any():
        return found
    places = np.argwhere(found)
    seed = np.zeros_like(found)
    seed[tuple(places[abs(places - np.median(places, axis=0)).sum(axis=1).argmin()])] = True
    main = reached(seed, found)
    rim = np.pad(np.zeros(np.subtract(found.shape, 2), dtype=bool), 1, constant_values=True)
    return ~reached(rim & ~main, ~main)


def reached(seeds: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The part of the region that is connected to the seeds."""
    runs = [_runs(region), _runs(region.T).T]
    while True:
        grown = seeds & region
        for numbers in runs:  # A whole run of a row, and then of a column, at a time.
            touched = np.zeros(region.size + 1, dtype=bool)
            touched[numbers[grown]] = True
            grown = touched[numbers]
        if np.array_equal(grown, seeds):
            return grown
        seeds = grown


def dilated(region: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        around = np.pad(region, 1)
        region = region | around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:]
    return region


def _runs(region: np.ndarray) -> np.ndarray:
    """Each unbroken stretch of a row gets a number of its own, and the rest 0."""
    starts = region.copy()
    starts[:, 1:] &= ~region[:, :-1]
    return starts.cumsum().reshape(region.shape) * region
