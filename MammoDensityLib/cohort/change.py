"""Each woman's exams, and the change from one to the next."""

from array import array
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from math import inf, isnan, nan
from typing import NamedTuple

from ..io.tables.cells import is_missing
from ..io.tables.sheet import column_key
from ..pipeline.review import with_change
from ..pipeline.spool import LazyExams, collect
from ..results import Change, ExamResult, ImageResult, ModelSummary
from ..storage.digests import digest
from .repeatability import Agreement, Noise, released_noise

_SCANNER_COLUMNS = {"manufacturer", "scanner", "scannermodel", "machine", "machineid"}
_NOTHING_SHARED = "the exams have no side and view in common"


class View(NamedTuple):
    """The images of one side and view in an exam."""

    side: str | None
    view: str | None
    kinds: frozenset[str]
    scanners: frozenset[tuple[str, ...]]
    unfamiliar: bool
    edited: bool
    inferred: bool

    @property
    def name(self) -> str:
        return f"{self.side or 'side unknown'} {self.view or 'view unknown'}{' (inferred)' * self.inferred}"


class Visit(NamedTuple):
    """What is kept of an exam, for a cohort that does not fit in memory. ``values`` are the views' VAS, then their
    percent dense.
    """

    position: int
    exam_id: str
    day: int | None
    views: tuple[View, ...]
    values: Sequence[float]
    own_model: str | None = None
    shared_id: bool = False

    def value(self, measure: int, view: int) -> float:
        return self.values[measure * len(self.views) + view]


Wanted = Callable[[View], bool]
_Traits = tuple[str | None, str | None, str, tuple[str | None, ...], bool, bool, bool]


class History:
    """``visits`` are each woman's, oldest first, then those without a date. Of one day, the fullest comes last."""

    def __init__(self) -> None:
        self.visits: dict[str, list[Visit]] = {}
        self.without_patient: list[Visit] = []
        self.passed_through: dict[str, None] = {}
        self._agreements = Agreement(), Agreement()
        self._noises: list[Noise] = []
        self._rejected: set[int] = set()

    def watch(self, exams: Iterable[ExamResult]) -> Iterator[ExamResult]:
        """Pass a whole cohort on, and keep a visit of each exam."""
        for position, exam in enumerate(exams):
            visit = self._visit(position, exam)
            (self.visits.setdefault(exam.patient_id, []) if exam.patient_id else self.without_patient).append(visit)
            yield exam
        for visits in self.visits.values():
            visits.sort(key=lambda visit: (_order(visit), len(visit.views), visit.exam_id))
        self.judge_by(None)

    def judge_by(self, model: ModelSummary | None, is_rejected: Callable[[str, str], bool] | None = None) -> None:
        """Take the limits from this model's noise. ``is_rejected(patient, exam_id)`` says that an exam is no prior."""
        hashes = (model.hashes.get("vas"), model.tissue_hash) if model else (None, None)
        self._noises = [each.noise(released_noise(own)) for each, own in zip(self._agreements, hashes, strict=True)]
        self._rejected = {
            visit.position
            for patient, visits in self.visits.items()
            for visit in visits
            if is_rejected and is_rejected(patient, visit.exam_id)
        }

    def change(self, visit: Visit, visits: Sequence[Visit], wanted: Wanted = lambda _: True) -> Change | None:
        """Since the latest earlier exam that has one of the ``wanted`` views in common with this one."""
        if not visit.day or visit.shared_id:
            return None
        places = {view[:2]: place for place, view in enumerate(visit.views) if wanted(view)}
        unshared = None
        for index in reversed(range(bisect_left(visits, _order(visit), key=_order))):
            if (prior := visits[index]).position in self._rejected or prior.shared_id:
                continue
            days = visit.day - (prior.day or 0)
            if pairs := [(old, places[view[:2]]) for old, view in enumerate(prior.views) if view[:2] in places]:
                return self._compare(prior, visit, days, pairs)
            unshared = unshared or Change(prior.exam_id, days, None, None, None, None, note=_NOTHING_SHARED)
        return unshared

    def _compare(self, prior: Visit, visit: Visit, days: int, pairs: Sequence[tuple[int, int]]) -> Change:
        views = [(prior.views[old], visit.views[new]) for old, new in pairs]
        unlike = _unlike(views) if prior.own_model == visit.own_model else "the model or the site profile changed"
        (vas, vas_limit), (dense, dense_limit) = (
            _difference(
                [(prior.value(measure, old), visit.value(measure, new)) for old, new in pairs],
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
            views=tuple((old if old.inferred else new).name for old, new in views),
            note="; ".join(filter(None, [unlike and f"no limit: {unlike}", edited])) or None,
        )

    def _visit(self, position: int, exam: ExamResult) -> Visit:
        for image in exam.images:
            if not image.columns.keys() <= self.passed_through.keys():
                self.passed_through |= dict.fromkeys(image.columns)
        images = [image for image in exam.images if image.weight]
        views, groups = _layout(tuple(map(_traits, images)))
        vas = _means([image.vas.mean if image.vas else nan for image in images], groups)
        dense = _means([image.area.percent_dense if image.area else nan for image in images], groups)
        if views and not views[0].unfamiliar:  # Unfamiliar images count only where all are.
            for values, agreement in zip((vas, dense), self._agreements, strict=True):
                agreement.add({view[:2]: x for view, x in zip(views, values, strict=True) if not isnan(x)})
        marks = digest(exam.model) if exam.model else None, "shared_id" in exam.review_codes
        return Visit(position, exam.id, day_of(exam.study_date), views, array("d", vas + dense), *marks)


class LinkedExams(LazyExams):
    """Adds the change as each exam is read, so that a cohort on disk is not written again."""

    def __init__(self, exams: Sequence[ExamResult], history: History) -> None:
        self.exams, self.history = exams, history
        self._visits = {
            visit.position: (visit, visits) for visits in history.visits.values() for visit in visits[1:] if visit.day
        }

    def __len__(self) -> int:
        return len(self.exams)

    def _at(self, position: int) -> ExamResult:
        exam, found = self.exams[position], self._visits.get(position)
        return with_change(exam, self.history.change(*found)) if found else exam


def linked(exams: Iterable[ExamResult]) -> LinkedExams:
    """Exams that a run is still producing are linked as they come, which saves reading a large cohort back."""
    if isinstance(exams, LinkedExams):
        return exams
    history = History()
    if not isinstance(exams, Sequence):
        return LinkedExams(collect(history.watch(exams)), history)
    deque(history.watch(exams), maxlen=0)
    return LinkedExams(exams, history)


def _order(visit: Visit) -> float:
    return visit.day or inf


def _traits(image: ImageResult) -> _Traits:
    """Pictures have no header to name their scanner, but their manifest may."""
    stated = [cell for name, cell in image.columns.items() if _names_the_scanner(name) and not is_missing(cell)]
    scanner = image.manufacturer, image.scanner_model, *stated
    edited = image.area is not None and image.area.source == "edited"
    view = image.likely_view
    return image.laterality, view, image.kind, scanner, image.unfamiliar, edited, view != image.view


@lru_cache(maxsize=4096)
def _layout(images: tuple[_Traits, ...]) -> tuple[tuple[View, ...], list[list[int]]]:
    """The views, and the positions of each one's images. A cohort has few layouts, and its exams share them."""
    groups = defaultdict(list)
    for position, traits in enumerate(images):
        groups[traits[:2]].append(position)
    views = []
    for (side, view), positions in groups.items():
        _, _, kinds, scanners, *marks = zip(*(images[position] for position in positions), strict=True)
        spelt_alike = frozenset(tuple(column_key(word) for word in scanner if word) for scanner in scanners)
        views.append(View(side, view, frozenset(kinds), spelt_alike, *map(any, marks)))
    return tuple(views), [*groups.values()]


@lru_cache(maxsize=1024)
def _names_the_scanner(title: str) -> bool:
    return column_key(title) in _SCANNER_COLUMNS


def _means(values: list[float], groups: Sequence[Sequence[int]]) -> list[float]:
    if len(groups) == len(values):
        return values
    return [sum(values[position] for position in group) / len(group) for group in groups]


def day_of(text: str | None) -> int | None:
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
    limit = round(noise.repeatability_coefficient(before, after), 3) if noise else None
    return round((sum(after) - sum(before)) / len(known), 3), limit
