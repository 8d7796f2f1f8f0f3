"""Each woman's exams, and the change from one to the next."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from math import isnan, nan
from operator import eq
from typing import NamedTuple, overload

from ..io.cells import is_missing
from ..io.tables import column_key
from ..results import Change, ExamResult, ImageResult
from .repeatability import PERCENT_DENSE_NOISE, VAS_NOISE, Agreement, Noise

_SCANNER_COLUMNS = {"manufacturer", "scanner", "scannermodel", "machine", "machineid"}


class View(NamedTuple):
    """The images of one side and view in an exam."""

    side: str | None
    view: str | None
    kinds: frozenset[str]
    scanners: frozenset[tuple[str, ...]]
    unfamiliar: bool
    edited: bool


class Visit(NamedTuple):
    """What is kept of an exam, at about a twentieth of its size. ``values`` are each view's VAS and percent dense."""

    position: int
    exam_id: str
    day: int | None
    views: tuple[View, ...]
    values: Sequence[float]


Wanted = Callable[[View], bool]


class History:
    """One pass over a cohort. ``visits`` are each woman's, oldest first, then those without a date."""

    def __init__(self, exams: Iterable[ExamResult]) -> None:
        self.visits: dict[str, list[Visit]] = {}
        self.without_patient: list[Visit] = []
        self.passed_through: dict[str, None] = {}
        self._layouts: dict[tuple[View, ...], tuple[View, ...]] = {}
        self._agreements = Agreement(VAS_NOISE), Agreement(PERCENT_DENSE_NOISE)
        for position, exam in enumerate(exams):
            visit = self._visit(position, exam)
            (self.visits.setdefault(exam.patient_id, []) if exam.patient_id else self.without_patient).append(visit)
        for visits in self.visits.values():
            visits.sort(key=lambda visit: (visit.day is None, visit.day, visit.exam_id))
        self._noises = [agreement.noise() for agreement in self._agreements]

    def change(self, visit: Visit, visits: Sequence[Visit], wanted: Wanted = lambda _: True) -> Change | None:
        """Since the latest earlier exam that has one of the ``wanted`` views in common with this one."""
        day = visit.day
        earlier = [(prior, day - prior.day) for prior in visits if day and prior.day and prior.day < day]
        places = {view[:2]: place for place, view in enumerate(visit.views) if wanted(view)} if earlier else {}
        for prior, days in reversed(earlier):
            if pairs := [(old, places[view[:2]]) for old, view in enumerate(prior.views) if view[:2] in places]:
                return self._compare(prior, visit, days, pairs)
        if not earlier:
            return None
        prior, days = earlier[-1]
        return Change(prior.exam_id, days, None, None, None, None, note="the exams have no side and view in common")

    def _compare(self, prior: Visit, visit: Visit, days: int, pairs: Sequence[tuple[int, int]]) -> Change:
        views = [(prior.views[old], visit.views[new]) for old, new in pairs]
        unlike = _unlike(views)
        (vas, vas_limit), (dense, dense_limit) = (
            _difference(
                [(prior.values[2 * old + measure], visit.values[2 * new + measure]) for old, new in pairs],
                None if unlike else noise,
            )
            for measure, noise in enumerate(self._noises)
        )
        value, limit = (dense, dense_limit) if vas is None else (vas, vas_limit)
        edited = "percent dense rests on an edited mask" * any(view.edited for pair in views for view in pair)
        return Change(
            prior.exam_id,
            days,
            vas,
            vas_limit,
            dense,
            beyond_noise=None if value is None or limit is None else abs(value) > limit,
            percent_dense_limit=dense_limit,
            views=tuple(view_name(view.side, view.view) for _, view in views),
            note="; ".join(filter(None, [unlike and f"no limit: {unlike}", edited])) or None,
        )

    def _visit(self, position: int, exam: ExamResult) -> Visit:
        groups = defaultdict(list)
        for image in exam.images:
            if image.columns.keys() - self.passed_through.keys():
                self.passed_through |= dict.fromkeys(image.columns)
            if image.weight:
                groups[image.laterality, image.view].append(image)
        views = tuple(map(_view, groups.values()))
        values = array("d", [value for images in groups.values() for value in _values(images)])
        if not any(view.unfamiliar for view in views):
            for measure, agreement in enumerate(self._agreements):
                agreement.add({key: x for key, x in zip(groups, values[measure::2], strict=True) if not isnan(x)})
        return Visit(position, exam.id, _day(exam.study_date), self._layouts.setdefault(views, views), values)


class ExamsWithChange(Sequence[ExamResult]):
    """Adds the change as each exam is read, so that a cohort on disk is not written again."""

    def __init__(self, exams: Sequence[ExamResult], history: History) -> None:
        self.exams, self.history = exams, history
        self._visits = {
            visit.position: (visit, visits) for visits in history.visits.values() for visit in visits[1:] if visit.day
        }

    def __len__(self) -> int:
        return len(self.exams)

    @overload
    def __getitem__(self, index: int) -> ExamResult: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[ExamResult, ...]: ...
    def __getitem__(self, index: int | slice) -> ExamResult | tuple[ExamResult, ...]:
        if isinstance(index, slice):
            return tuple(self[each] for each in range(len(self))[index])
        return self._with_change(range(len(self))[index], self.exams[index])

    def __iter__(self) -> Iterator[ExamResult]:
        return (self._with_change(position, exam) for position, exam in enumerate(self.exams))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def __repr__(self) -> str:
        return f"<{len(self):,} exams>"

    def _with_change(self, position: int, exam: ExamResult) -> ExamResult:
        found = self._visits.get(position)
        return replace(exam, change=self.history.change(*found)) if found else exam


def view_name(side: str | None, view: str | None) -> str:
    return f"{side or 'side unknown'} {view or 'view unknown'}"


def _view(images: Sequence[ImageResult]) -> View:
    return View(
        images[0].laterality,
        images[0].view,
        frozenset([image.kind for image in images]),
        frozenset(map(_scanner, images)),
        images[0].unfamiliar,
        any(image.area and image.area.source == "edited" for image in images),
    )


def _scanner(image: ImageResult) -> tuple[str, ...]:
    """Pictures have no header, but their manifest may say."""
    stated = [cell for name, cell in image.columns.items() if _names_the_scanner(name) and not is_missing(cell)]
    return _scanner_key(image.manufacturer, image.scanner_model, *stated)


@lru_cache(maxsize=1024)
def _scanner_key(*words: str | None) -> tuple[str, ...]:
    return tuple(column_key(word) for word in words if word)


@lru_cache(maxsize=1024)
def _names_the_scanner(title: str) -> bool:
    return column_key(title) in _SCANNER_COLUMNS


def _values(images: Sequence[ImageResult]) -> tuple[float, float]:
    vas = [image.vas.mean for image in images if image.vas]
    dense = [image.area.percent_dense for image in images if image.area]
    return sum(vas) / len(vas) if vas else nan, sum(dense) / len(dense) if dense else nan


def _day(text: str | None) -> int | None:
    try:
        return date.fromisoformat(text).toordinal() if text else None
    except (TypeError, ValueError):  # A caller's own ImageInfo may hold anything.
        return None


def _unlike(views: Sequence[tuple[View, View]]) -> str | None:
    """Agreement within exams says nothing of the offset between two scanners, or between two kinds of image."""
    if any(view.unfamiliar for pair in views for view in pair):
        return "the images of an exam are unfamiliar"
    if any(old.kinds != new.kinds for old, new in views):
        return "the kind of image changed"
    return "the scanner changed" if any(old.scanners != new.scanners for old, new in views) else None


def _difference(pairs: Sequence[tuple[float, float]], noise: Noise | None) -> tuple[float | None, float | None]:
    known = [pair for pair in pairs if not isnan(sum(pair))]
    if not known:
        return None, None
    before, after = zip(*known, strict=True)
    return round((sum(after) - sum(before)) / len(known), 3), round(noise.limit(before, after), 3) if noise else None
