"""Whether a series has moved away from its first values, and stayed there.

Each point compares the baseline with the latest w values, for several w, as z = difference / (sd sqrt(1/w + 1/n)).
The term 1/n is the error of the baseline itself, which a chart with fixed limits would take for a shift.
"""

from dataclasses import dataclass

import numpy as np

BASELINE = 100
SHOWN_WINDOW = 50
_WINDOWS = (30, 40, 50, 60, 70, 80, 90, 100, 200)
_FARTHEST = 3  # In SDs. One wrong header is no shift.
_RECOVERED = 1


@dataclass(frozen=True)
class Shift:
    """Found at the value ``place``, when the last ``window`` had this ``mean``."""

    place: int
    window: int
    mean: float


@dataclass(frozen=True, eq=False)
class ControlChart:
    """``means`` are those of the ``SHOWN_WINDOW`` values up to each place, and ``limits`` what they stay within."""

    baseline: float
    limits: tuple[float, float]
    means: np.ndarray
    shifts: tuple[Shift, ...]


def chart_of_means(values: np.ndarray, limit: float, least_sd: float) -> ControlChart:
    """``values`` has the baseline at least. ``limit`` is in z."""
    low, middle, high = np.percentile(values[:BASELINE], [10, 50, 90])
    reach = _FARTHEST * max((high - low) / 2, least_sd)
    values = np.clip(values, middle - reach, middle + reach)
    baseline, sd = values[:BASELINE].mean(), max(values[:BASELINE].std(ddof=1), least_sd)
    errors = {window: sd * np.sqrt(1 / window + 1 / BASELINE) for window in (*_WINDOWS, SHOWN_WINDOW)}
    z = np.array([(_means(values[BASELINE:], window) - baseline) / errors[window] for window in _WINDOWS])
    limits = baseline - limit * errors[SHOWN_WINDOW], baseline + limit * errors[SHOWN_WINDOW]
    return ControlChart(float(baseline), limits, _means(values, SHOWN_WINDOW), _shifts(z, values, limit))


def chart_of_shares(events: np.ndarray, limit: float) -> ControlChart:
    """For a rise alone. The events may be rare, so z is the signed root of the likelihood ratio's statistic."""
    baseline = float(events[:BASELINE].mean())
    z = np.array([_rise(_means(events[BASELINE:], window), window, baseline) for window in _WINDOWS])
    shares = np.linspace(baseline, 1, 1001)
    highest = shares[_rise(shares, SHOWN_WINDOW, baseline) <= limit].max()
    return ControlChart(baseline, (0, float(highest)), _means(events, SHOWN_WINDOW), _shifts(z, events, limit))


def _rise(shares: np.ndarray, window: int, baseline: float) -> np.ndarray:
    def likelihood(share: np.ndarray | float, count: int) -> np.ndarray:
        return count * (share * np.log(share + 1e-12) + (1 - share) * np.log(1 - share + 1e-12))

    pooled = (window * shares + BASELINE * baseline) / (window + BASELINE)
    gain = likelihood(shares, window) + likelihood(baseline, BASELINE) - likelihood(pooled, window + BASELINE)
    return np.sqrt(2 * np.maximum(gain, 0)) * (shares > baseline)


def _means(values: np.ndarray, window: int) -> np.ndarray:
    """NaN until the window is full."""
    sums, means = np.cumsum([0, *values.tolist()], dtype=float), np.full(len(values), np.nan)
    means[window - 1 :] = (sums[window:] - sums[: max(len(sums) - window, 0)]) / window
    return means


def _shifts(z: np.ndarray, values: np.ndarray, limit: float) -> tuple[Shift, ...]:
    """One for each stretch: a shift is not found again before the series has come back to the baseline."""
    shifts = []
    for signed in np.nan_to_num(z), np.nan_to_num(-z):
        strongest = signed.max(axis=0)
        turns = np.flatnonzero((strongest > limit) | (strongest < _RECOVERED))
        beyond = strongest[turns] > limit
        for at in turns[beyond & ~np.append(False, beyond[:-1])].tolist():
            window, end = _WINDOWS[signed[:, at].argmax()], BASELINE + at + 1
            shifts.append(Shift(end - 1, window, float(values[end - window : end].mean())))
    return tuple(sorted(shifts, key=lambda shift: shift.place))
