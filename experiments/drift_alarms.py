"""False and true alarms of the control charts, on simulated scanners.

python -m experiments.drift_alarms
"""

from datetime import date, timedelta

import numpy as np

from MammoDensityLib.cohort.drift import Point, drift_of

from .common import table

_SHIFT, _BEFORE, _WITHIN = 0.5, 200, 100


def day(number: int) -> str:
    return (date(2020, 1, 1) + timedelta(number)).isoformat()


def scanner(random: np.random.Generator, exams: int, name: str = "A", start: int = 0, sd: float = 0.6) -> list[Point]:
    """One exam a day. ``sd`` is of the category. Thickness and force are skewed, and force is rounded to 10 N."""
    columns = (
        np.clip(random.normal(2.4, sd, exams), 1, 4),
        (random.random(exams) < 0.03).astype(float),
        random.gamma(20, 2.8, exams),
        random.gamma(9, 11, exams).round(-1),
    )
    return [
        Point(day(start + n), name, ("1.0",), "model", *row) for n, row in enumerate(np.transpose(columns).tolist())
    ]


def shifted(points: list[Point], start: int, **steps: float) -> list[Point]:
    moved = (point._replace(**{name: getattr(point, name) + step for name, step in steps.items()}) for point in points)
    return points[:start] + [*moved][start:]


def main() -> None:
    random, rows = np.random.default_rng(0), []
    for sd in 0.5, 0.6, 0.7:
        false = np.mean([len(drift_of(scanner(random, 5000, sd=sd)).alarms) for _ in range(100)])
        trials = (
            drift_of(shifted(scanner(random, _BEFORE + _WITHIN, sd=sd), _BEFORE, density=_SHIFT)) for _ in range(300)
        )
        delays = [
            next(
                (
                    n
                    for n in range(_WITHIN)
                    if any((a.measure, a.date) == ("density", day(_BEFORE + n)) for a in each.alarms)
                ),
                np.inf,
            )
            for each in trials
        ]
        rows.append([f"{sd}", f"{false:.2f}", f"{np.isfinite(delays).mean():.0%}", f"{np.median(delays) + 1:.0f}"])
    print(table(["SD of the category", "False alarms in 5,000 exams", "Shifts found within 100", "Median exams"], rows))


if __name__ == "__main__":
    main()
