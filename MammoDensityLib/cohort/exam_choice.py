"""Which exam, breast and views stand for a woman in the study table, and the result of just those images."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from math import sqrt
from typing import NamedTuple

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..io.tables.women_sheet import UNKNOWN, Woman
from ..results import BiradsResult, BreastResult, ExamResult, ImageResult, VasResult
from ..tissue.areas import mean_area
from .change import View, Visit

EXAMS = ("first", "last")
VIEWS = ("CC", "MLO")

_OPPOSITE = {"L": "R", "R": "L"}
_SIDES = {"L": "left", "R": "right"}


class Part(NamedTuple):
    """``None`` stands for any side or view."""

    side: str | None
    view: str | None

    def holds(self, view: View) -> bool:
        return self.side in (None, view.side) and self.view in (None, view.view)


class Chosen(NamedTuple):
    """Without a ``visit``, ``text`` says why there is none; with one, how it was chosen.

    ``by_exam_id`` says that she has several exams and no dates, so that their order is a guess.
    """

    text: str
    visit: Visit | None = None
    part: Part = Part(None, None)
    by_exam_id: bool = False


@dataclass(frozen=True)
class Choice:
    """``before``, ``opposite`` and ``matched_on`` name the sheet's columns.

    With ``before``, ``exam`` is for women without a date.
    """

    exam: str | None = None
    before: str | None = None
    opposite: str | None = None
    views: str | None = None
    matched_on: str | None = None

    def __post_init__(self) -> None:
        for option, value, known in ("exam", self.exam, EXAMS), ("views", self.views, VIEWS):
            if value not in (None, *known):
                raise MammoDensityError(f"--{option} is {' or '.join(known)}; found {value!r}.")
        if self.matched_on and not self.opposite:
            raise MammoDensityError(
                "--matched-on gives controls the side of their case. Name its column with --opposite."
            )

    @property
    def rule(self) -> str:
        """As a sentence of a paper."""
        exam = f"her {self.exam or 'first'} exam"
        if self.before:
            otherwise = f" (without that date, {exam})" if self.exam else ""
            exam = f"her nearest exam before the date in {self.before}{otherwise}"
        breast = f"the breast opposite the side in {self.opposite}" if self.opposite else "both breasts"
        if self.opposite:
            breast += (
                f" (for a control, that of her case in {self.matched_on})"
                if self.matched_on
                else " (without one, both)"
            )
        views = f"the {self.views} view" if self.views else "all views"
        return f"Each woman is represented by {exam}, using {breast} and {views}."

    def choose(self, woman: Woman, visits: Sequence[Visit]) -> Chosen:
        """Among the exams that have a usable image of the wanted breast and views."""
        if problem := self._problem(woman):
            return Chosen(problem)
        part = Part(_OPPOSITE.get(woman.side), self.views)
        usable = [visit for visit in visits if any(map(part.holds, visit.views))]
        if not usable:
            wanted = [
                f"{_SIDES[part.side]} breast" if part.side else "either breast",
                part.view and f"{part.view} only",
            ]
            return Chosen(f"no exam has a usable image for: {', '.join(filter(None, wanted))}")
        visit, how = self._before(woman.date, usable) if woman.date else self._first_or_last(usable)
        if visit and visit.day and len(same_day := [each for each in usable if each.day == visit.day]) > 1:
            visit = max(reversed(same_day), key=lambda each: sum(map(part.holds, each.views)))
            how += f" (of {len(same_day)} on that day, the one with the most views)"
        if len(usable) < len(visits):
            how += f" ({len(visits) - len(usable)} without the wanted images passed over)"
        if visit is None:
            return Chosen(how)
        by_exam_id = len(usable) > 1 and not any(each.day for each in usable)
        return Chosen(f"{how}; {_used(visit, part)}{self._why_this_side(woman)}", visit, part, by_exam_id)

    def _problem(self, woman: Woman) -> str | None:
        if woman.side == UNKNOWN and woman.case is not None:
            return f"{self.matched_on} gives her no case with a single side in {self.opposite}"
        if woman.side == UNKNOWN:
            return f"{self.opposite} names no single side, so no breast is the opposite one"
        if woman.date == UNKNOWN:
            return f"her date in {self.before} is unknown, so no exam is known to be before it"
        if self.before and not woman.date and not self.exam:
            return f"{self.before} has no date; --exam first or last chooses for such women"
        return None

    def _why_this_side(self, woman: Woman) -> str:
        if woman.case:
            return f" (opposite {self.opposite} of her case, {woman.case})"
        if woman.side:
            return f" (opposite {self.opposite})"
        return f" (no side in {self.opposite})" if self.opposite else ""

    def _before(self, text: str, visits: Sequence[Visit]) -> tuple[Visit | None, str]:
        day = date.fromisoformat(text).toordinal()
        earlier = [(visit, day - visit.day) for visit in visits if visit.day and visit.day < day]
        if not earlier:
            return None, f"no exam before {self.before} ({text}){_undated(visits)}"
        visit, days = earlier[-1]
        return visit, f"nearest exam before {self.before}, by {days} day{'s' * (days > 1)}{_undated(visits)}"

    def _first_or_last(self, visits: Sequence[Visit]) -> tuple[Visit | None, str]:
        which = self.exam or "first"
        dateless = f" (no date in {self.before})" if self.before else ""
        if len(visits) == 1:
            return visits[0], f"only exam{dateless}"
        dated = [visit for visit in visits if visit.day]
        ordered = dated or sorted(visits, key=lambda visit: _natural_order(visit.exam_id))
        basis = _undated(visits) if dated else " by exam ID, for want of dates"
        place = f"{which} of {len(ordered)} exams" if len(ordered) > 1 else "only dated exam"
        return ordered[0 if which == "first" else -1], f"{place}{basis}{dateless}"


def _used(visit: Visit, part: Part) -> str:
    """The breasts and views that the numbers come from, which may be fewer than were asked for."""
    views = [view for view in visit.views if part.holds(view)]
    sides = [name for side, name in _SIDES.items() if any(view.side == side for view in views)]
    breasts = ["both breasts"] if len(sides) == 2 else [f"{name} breast" for name in sides]
    unsided = ["images of unknown side"] * any(view.side is None for view in views)
    [name, *others] = {view.view for view in views}
    return " and ".join(breasts + unsided) + (f", {name} only" if name and not others else "")


def _undated(visits: Sequence[Visit]) -> str:
    count = sum(not visit.day for visit in visits)
    return f" ({count} without a date passed over)" if count else ""


def _natural_order(name: str) -> list[str]:
    """visit2 comes before visit10."""
    return [part.zfill(64) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())]


def part_of(exam: ExamResult, part: Part) -> ExamResult:
    """The exam as these images alone give it. Only a whole exam's set and interval are calibrated."""
    images = [
        image
        for image in exam.images
        if part.side in (None, image.laterality) and part.view in (None, image.likely_view)
    ]
    if len(images) == len(exam.images):
        return exam
    counted = [image for image in images if image.weight]
    if part.view is None and (breasts := [breast for breast in exam.breasts if breast.laterality == part.side]):
        whole = breasts[0]
    else:
        sides = {side: [image for image in counted if image.laterality == side] for side in "RL"}
        breasts = [_mixture(side, found) for side, found in sides.items() if found]
        whole = _mixture("", counted)
    return replace(
        exam, birads=whole.birads, vas=whole.vas, area=whole.area, images=tuple(images), breasts=tuple(breasts)
    )


def _mixture(side: str, images: Sequence[ImageResult]) -> BreastResult:
    """A set or an interval that spans those of the images holds at least their level of the mixture."""
    if len(images) == 1:
        return BreastResult(side, images[0].birads, images[0].vas, images[0].area)
    total = sum(image.weight for image in images)
    shares = [image.weight / total for image in images]
    birads, vas = [image.birads for image in images if image.birads], [image.vas for image in images if image.vas]
    area = mean_area([image.area for image in images], shares)
    return BreastResult(side, _birads(birads, shares) if birads else None, _vas(vas, shares) if vas else None, area)


def _birads(parts: Sequence[BiradsResult], shares: Sequence[float]) -> BiradsResult:
    pairs = [*zip(parts, shares, strict=True)]
    mixed = {name: sum([share * part.probabilities[name] for part, share in pairs]) for name in CATEGORIES}
    category = max(mixed, key=mixed.__getitem__)
    members = [category, *(member for part in parts for member in part.prediction_set)]
    span = CATEGORIES[CATEGORIES.index(min(members)) : CATEGORIES.index(max(members)) + 1]
    return BiradsResult(category, mixed, span, parts[0].level, None)


def _vas(parts: Sequence[VasResult], shares: Sequence[float]) -> VasResult:
    pairs = [*zip(parts, shares, strict=True)]
    mean = sum([share * part.mean for part, share in pairs])
    sd = sqrt(sum([share * (part.sd**2 + (part.mean - mean) ** 2) for part, share in pairs]))
    span = min([part.interval[0] for part in parts]), max([part.interval[1] for part in parts])
    return VasResult(round(mean, 3), round(sd, 3), span, parts[0].level, None, parts[0].source, parts[0].readout)
