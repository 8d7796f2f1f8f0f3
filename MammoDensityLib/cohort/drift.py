"""Each scanner over time: control charts, and alarms for a lasting shift, a new scanner and new software."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ..io.tables.cells import is_missing
from ..io.tables.sheet import column_key
from ..results import ExamResult, ImageResult, ModelSummary
from ..statistics.control_chart import BASELINE, ControlChart, chart_of_means, chart_of_shares
from ..storage.digests import digest
from ..storage.documents import to_plain
from .change import day_of

FORMAT_VERSION = 1
_UNKNOWN = "unknown scanner"
_FIRST_EXAMS = 20  # The scanners among a unit's first exams, or of its first day, are not new.


class Point(NamedTuple):
    """All that the charts need of an exam. ``model`` is a digest of the model and the site profile."""

    date: str
    scanner: str
    software: tuple[str, ...]
    model: str
    density: float | None
    unfamiliar: float
    thickness: float | None
    force: float | None


@dataclass(frozen=True)
class Measure:
    """``limit`` is in z: density has most of the false alarms that a scanner is allowed. ``shown`` formats a value."""

    name: str
    title: str
    shown: str
    limit: float
    least_sd: float | None
    of_the_model: bool = False


MEASURES = (
    Measure("density", "mean category", "{:.2f}", 3.7, 0.1, of_the_model=True),
    Measure("unfamiliar", "share of exams with an unfamiliar image", "{:.0%}", 4.2, None, of_the_model=True),
    Measure("thickness", "mean thickness", "{:.1f} mm", 4.5, 2),
    Measure("force", "mean force", "{:.0f} N", 4.5, 5),
)


@dataclass(frozen=True)
class Alarm:
    """``measure`` is one of ``MEASURES``, or scanner or software_version for a new one."""

    scanner: str
    date: str
    measure: str
    text: str


@dataclass(frozen=True)
class Series:
    """One measure of one scanner. ``dates`` are those of the chart's values."""

    measure: Measure
    dates: Sequence[str]
    chart: ControlChart


@dataclass(frozen=True)
class Scanner:
    name: str
    exams: int
    series: tuple[Series, ...]


@dataclass(frozen=True)
class Drift:
    scanners: tuple[Scanner, ...]
    alarms: tuple[Alarm, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "alarms": to_plain(self.alarms)}


def point_of(exam: ExamResult, model: ModelSummary) -> Point | None:
    """An exam without a date has none. Without a BI-RADS head, 25 points of VAS stand for a category."""
    if not (exam.study_date and day_of(exam.study_date)):
        return None
    scanner = Counter(map(_scanner_of, exam.images)).most_common(1)[0][0]
    images = [image for image in exam.images if _scanner_of(image) == scanner]
    density = exam.birads.expected_category if exam.birads else 0.5 + exam.vas.mean / 25 if exam.vas else None
    model = exam.model or model
    return Point(
        exam.study_date,
        scanner,
        tuple(sorted({image.software_version for image in images if image.software_version})),
        digest(model.hashes, model.profile, model.profile_hash),
        None if all(image.unfamiliar for image in exam.images) else density,
        float(exam.unfamiliar),
        _mean(image.thickness_mm for image in images),
        _mean(image.force_n for image in images),
    )


def drift_of(points: Iterable[Point | None]) -> Drift:
    """Exams of one day count in the order in which they are given."""
    ordered = sorted(filter(None, points), key=lambda point: point.date)
    own: dict[str, list[Point]] = defaultdict(list)
    alarms = []
    for place, point in enumerate(ordered):
        if point.scanner not in own and place >= _FIRST_EXAMS and point.date > ordered[0].date:
            alarms.append(Alarm(point.scanner, point.date, "scanner", "A new scanner has sent its first exam."))
        own[point.scanner].append(point)
    scanners = [Scanner(name, len(each), tuple(_series(each))) for name, each in own.items()]
    for scanner in scanners:
        alarms += (*_new_software(own[scanner.name]), *(a for each in scanner.series for a in _shifts(scanner, each)))
    return Drift(tuple(scanners), tuple(sorted(alarms, key=lambda alarm: alarm.date)))


def _series(points: Sequence[Point]) -> Iterator[Series]:
    """Another model or profile moves what the model measures, so those exams have a baseline of their own."""
    models = {model: place for place, model in enumerate(dict.fromkeys(point.model for point in points))}
    for measure in MEASURES:
        known = [point for point in points if getattr(point, measure.name) is not None]
        parts = [known]
        if measure.of_the_model:
            known.sort(key=lambda point: models[point.model])
            parts = [[*part] for _, part in groupby(known, key=lambda point: point.model)]
        for part in parts:
            if len(part) >= BASELINE:
                values, limit, sd = np.array([getattr(p, measure.name) for p in part]), measure.limit, measure.least_sd
                chart = chart_of_shares(values, limit) if sd is None else chart_of_means(values, limit, sd)
                yield Series(measure, [point.date for point in part], chart)


def _shifts(scanner: Scanner, series: Series) -> Iterator[Alarm]:
    measure, baseline = series.measure, series.chart.baseline
    for shift in series.chart.shifts:
        text = (
            f"The {measure.title} has {'risen' if shift.mean > baseline else 'fallen'} to "
            f"{measure.shown.format(shift.mean)} over the last {shift.window} exams, from "
            f"{measure.shown.format(baseline)} in the first {BASELINE}."
        )
        yield Alarm(scanner.name, series.dates[shift.place], measure.name, text)


def _new_software(points: Sequence[Point]) -> Iterator[Alarm]:
    seen: set[str] = set()
    for point in points:
        if seen and (new := {*point.software} - seen):
            text = f"The scanner has a new software version, {' and '.join(sorted(new))}."
            yield Alarm(point.scanner, point.date, "software_version", text)
        seen.update(point.software)


def _scanner_of(image: ImageResult) -> str:
    stated = (cell for title, cell in image.columns.items() if column_key(title) == "scanner" and not is_missing(cell))
    kind = " ".join(filter(None, (image.manufacturer, image.scanner_model)))
    serial = image.serial_number and f"serial {image.serial_number}"
    return next(stated, "") or ", ".join(filter(None, (kind, image.station_name, serial))) or _UNKNOWN


def _mean(values: Iterable[float | None]) -> float | None:
    return sum(known) / len(known) if (known := [value for value in values if value is not None]) else None
