"""A control chart, laid out for a plot."""

from dataclasses import dataclass

import numpy as np

from ..statistics.control_chart import BASELINE, ControlChart

_MOST_POINTS = 400


@dataclass(frozen=True)
class Drawn:
    """Places run from 0 to 1: along the exams, and from ``low`` to ``high``."""

    low: float
    high: float
    line: list[tuple[float, float]]
    alarms: list[tuple[float, float]]
    baseline: float
    limits: tuple[float, float]
    baseline_end: float


def drawn(chart: ControlChart) -> Drawn:
    known, last = np.flatnonzero(np.isfinite(chart.means)), len(chart.means) - 1
    low, high = min(chart.means[known].min(), chart.limits[0]), max(chart.means[known].max(), chart.limits[1])

    def height(value: float) -> float:
        return float((value - low) / (high - low))

    def point(place: int) -> tuple[float, float]:
        return place / last, height(chart.means[place])

    places = known[np.unique(np.linspace(0, len(known) - 1, _MOST_POINTS).astype(int))].tolist()
    alarms = [point(shift.place) for shift in chart.shifts]
    limits = height(chart.limits[0]), height(chart.limits[1])
    return Drawn(low, high, [*map(point, places)], alarms, height(chart.baseline), limits, (BASELINE - 1) / last)
