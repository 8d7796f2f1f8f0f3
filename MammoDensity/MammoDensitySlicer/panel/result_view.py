"""One exam's result, in the order of reading: any warning, the three numbers, the reasons to look, and their basis."""

from collections.abc import Iterator
from dataclasses import replace

import qt
from slicer.i18n import tr as _

from MammoDensityLib.categories import VAS_SOURCE_WORDING, WORDING, calibration_wording, unfamiliar_wording
from MammoDensityLib.results import Area, BiradsResult, ExamResult, Result, VasResult

from ..logic import MammoDensityLogic
from ..widgets import ALARM, CAUTION, SMALL, Holder, Widget, bullets, column, label, row, say
from ..wording import percent, share, skip_lines
from .shown import Shown

_BADGE = "background: {}; color: white; border-radius: 6px;"
_OUTDATED = _("The settings have changed since this result. Click Analyze to apply them.")
_ALONE = {"R": _("Right breast alone: {category}."), "L": _("Left breast alone: {category}.")}


class ResultView:
    def __init__(self, logic: MammoDensityLogic) -> None:
        self._logic = logic
        self._answer: object = None
        self.outdated = label(style=CAUTION)
        self._summary = Holder()
        self.widget = column(self.outdated, self._summary.widget)
        self.show(None)

    def update(self, shown: Shown) -> None:
        answer, settings = shown.answer, self._logic.settings
        if answer != self._answer:
            self._answer = answer
            self.show(answer.result if answer else None)
        outdated = answer and not shown.held and replace(answer.analysis.settings, device=settings.device) != settings
        say(self.outdated, _OUTDATED if outdated else "")

    def show(self, result: Result | None) -> None:
        self._summary.show(*(_summary(result) if result else ()))
        self.widget.visible = result is not None


def is_unreliable(exam: ExamResult) -> bool:
    """Such a result loses its colour, so that the warning is all that stands out."""
    return all(image.unfamiliar for image in exam.images)


def _summary(result: Result) -> Iterator[Widget]:
    [exam] = result.exams
    if exam.unfamiliar:
        wording = unfamiliar_wording(sum(image.unfamiliar for image in exam.images), len(exam.images))
        yield label(_("UNFAMILIAR") + f"\n{wording.capitalize()}.", bold=True, style=ALARM)
    if exam.birads:
        yield _category(exam.birads, "#767676" if is_unreliable(exam) else "#1964b9")
        if why := _why_a_breast_differs(exam, exam.birads):
            yield label(why, scale=SMALL)
    if exam.vas:
        yield _vas(exam.vas)
    if exam.area:
        yield _area(exam.area)
    if exam.needs_review:
        yield label(_("Review this exam") + f"\n{bullets(exam.review)}", style=CAUTION)
    if result.skipped:
        yield label(skip_lines(result.skipped), scale=SMALL)
    yield label(" ".join(_basis(exam)), scale=SMALL)


def _category(birads: BiradsResult, colour: str) -> Widget:
    badge = label(birads.category, bold=True, scale=2.6, wrap=False, style=_BADGE.format(colour))
    badge.alignment = qt.Qt.AlignCenter
    side = round(1.2 * badge.fontMetrics().height())
    badge.setFixedSize(side, side)
    verdict = _("Dense (probability of dense: {p})") if birads.dense else _("Not dense (probability of dense: {p})")
    members = _("{level} prediction set: {categories}") + (" " + _("(borderline)") if birads.borderline else "")
    words = column(
        label(f"BI-RADS {birads.category}: {WORDING[birads.category]}", bold=True, scale=1.15),
        label(members.format(level=percent(birads.level), categories=", ".join(birads.prediction_set))),
        label(verdict.format(p=share(birads.probability_dense))),
    )
    words.layout().setSpacing(0)
    return row(badge, words, stretch=1)


def _why_a_breast_differs(exam: ExamResult, birads: BiradsResult) -> str:
    others = [
        _ALONE[breast.laterality].format(category=breast.birads.category)
        for breast in exam.breasts
        if breast.birads and breast.birads.category != birads.category
    ]
    return " ".join([*others, _("The exam averages all views.")]) if others else ""


def _figure(title: str, detail: str) -> Widget:
    return row(label(title, bold=True, scale=1.15, wrap=False), label(detail), stretch=1)


def _vas(vas: VasResult) -> Widget:
    return _figure(f"VAS {vas.mean:.0f}%", _interval(vas.level, *vas.interval))


def _interval(level: float, low: float, high: float) -> str:
    return _("{level} interval {low:.0f} to {high:.0f}%").format(level=percent(level), low=low, high=high)


def _area(area: Area) -> Widget:
    sizes = _("{dense:.1f} of {breast:.1f} cm²") if area.breast_cm2 is not None else _("pixel size unknown")
    edited = " " + _("(edited)") if area.source == "edited" else ""
    title = _("Percent dense {value:.1f}%").format(value=area.percent_dense)
    detail = sizes.format(dense=area.dense_cm2, breast=area.breast_cm2) + edited
    if area.interval and area.level:
        detail = f"{_interval(area.level, *area.interval)}\n{detail}"
    return _figure(title, detail)


def _basis(exam: ExamResult) -> Iterator[str]:
    if exam.birads:
        yield _("BI-RADS set: {basis}.").format(basis=calibration_wording(exam.birads.calibrated_on))
    if exam.vas:
        yield _("VAS interval: {basis}.").format(basis=calibration_wording(exam.vas.calibrated_on))
        yield _("This VAS is {source}.").format(source=VAS_SOURCE_WORDING[exam.vas.source])
    if exam.area and exam.area.interval:
        yield _("Interval of percent dense: {basis}.").format(basis=calibration_wording(exam.area.calibrated_on))
