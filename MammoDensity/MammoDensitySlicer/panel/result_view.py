"""One exam's result, in the order of reading: any warning, the answer, how sure it is, and what it rests on."""

from collections.abc import Iterator
from dataclasses import replace

import qt
from slicer.i18n import tr as _

from MammoDensityLib.categories import VAS_SOURCE_WORDING, WORDING, calibration_wording, unfamiliar_wording
from MammoDensityLib.results import Area, BiradsResult, BreastResult, ExamResult, ImageResult, Result, VasResult

from ..logic import MammoDensityLogic
from ..wording import area_cells, breakdown, percent, share, skip_lines
from .charts import ProbabilityBars, VasCurve
from .shown import Shown
from .widgets import ALARM, CAUTION, SMALL, Holder, Widget, bullets, column, label, row, rule, say, table

Part = ExamResult | BreastResult | ImageResult

_BADGE = "background: {}; color: white; border-radius: 6px;"
_WHY_WIDE = "are wide because"  # Of the model's notes, this one belongs beside the set.
_OUTDATED = _("The settings have changed since this result. Click Analyze to apply them.")


class ResultView:
    def __init__(self, logic: MammoDensityLogic) -> None:
        self._logic = logic
        self._answer: object = None
        self.outdated = label(style=CAUTION)
        self.bars, self.curve = ProbabilityBars(), VasCurve()
        self._headline, self._vas, self._details = Holder(), Holder(), Holder()
        parts = self._headline.widget, self.bars, self._vas.widget, self.curve, self._details.widget
        self.widget = column(self.outdated, *parts)
        self.show(None)

    def update(self, shown: Shown) -> None:
        answer, settings = shown.answer, self._logic.settings
        if answer != self._answer:
            self._answer = answer
            self.show(answer.result if answer else None)
        outdated = answer and replace(answer.analysis.settings, device=settings.device) != settings
        say(self.outdated, _OUTDATED if outdated else "")

    def show(self, result: Result | None) -> None:
        exam = result.exams[0] if result else None
        self._headline.show(*(_headline(result) if result else ()))
        self.bars.muted = self.curve.muted = exam is not None and _unreliable(exam)
        self.bars.set_result(exam.birads if exam else None)
        self._vas.show(*(_vas(exam.vas) if exam and exam.vas else ()))
        self.curve.set_result(exam.vas if exam else None)
        self._details.show(*(_details(result) if result else ()))
        self.widget.visible = result is not None


def _unreliable(exam: ExamResult) -> bool:
    """Such a result loses its colour, so that the warning is all that stands out."""
    return all(image.unfamiliar for image in exam.images)


def _headline(result: Result) -> Iterator[Widget]:
    [exam] = result.exams
    if exam.unfamiliar:
        wording = unfamiliar_wording(sum(image.unfamiliar for image in exam.images), len(exam.images))
        yield label(_("UNFAMILIAR") + f"\n{wording.capitalize()}.", bold=True, scale=1.1, style=ALARM)
    if exam.birads:
        yield _category(exam.birads, "#767676" if _unreliable(exam) else "#1964b9")
    yield from (label(note) for note in result.model.notes if _WHY_WIDE in note)
    if exam.review:
        yield label(_("Review this exam") + f"\n{bullets(exam.review)}", style=CAUTION)


def _category(birads: BiradsResult, colour: str) -> Widget:
    badge = label(birads.category, bold=True, scale=3.6, wrap=False, style=_BADGE.format(colour))
    badge.alignment = qt.Qt.AlignCenter
    side = round(1.15 * badge.fontMetrics().height())
    badge.setFixedSize(side, side)
    verdict = _("Dense (probability of dense: {p})") if birads.dense else _("Not dense (probability of dense: {p})")
    members = _("{level} prediction set: {categories}")
    words = column(
        label(f"BI-RADS {birads.category}: {WORDING[birads.category]}", bold=True, scale=1.3),
        label(verdict.format(p=share(birads.probability_dense)), scale=1.1),
        label(members.format(level=percent(birads.level), categories=", ".join(birads.prediction_set)), scale=1.1),
    )
    words.layout().setSpacing(1)
    words.layout().setContentsMargins(6, 0, 0, 0)
    return row(badge, words, stretch=1)


def _vas(vas: VasResult) -> Iterator[Widget]:
    low, high = vas.interval
    yield rule()
    mean = label(f"VAS {vas.mean:.0f}%", bold=True, scale=1.25, wrap=False)
    interval = _("{level} interval {low:.0f} to {high:.0f}%").format(level=percent(vas.level), low=low, high=high)
    yield row(mean, label(f"  {interval}", scale=1.1), stretch=1)
    yield label(_("This VAS is {source}.").format(source=VAS_SOURCE_WORDING[vas.source]), scale=SMALL)


def _area(area: Area) -> Iterator[Widget]:
    yield rule()
    title = label(_("Percent dense {value:.1f}%").format(value=area.percent_dense), bold=True, scale=1.25, wrap=False)
    sizes = _("{dense:.1f} of {breast:.1f} cm²") if area.breast_cm2 is not None else _("pixel size unknown")
    yield row(title, label("  " + sizes.format(dense=area.dense_cm2, breast=area.breast_cm2), scale=1.1), stretch=1)
    if area.source == "edited":
        yield label(_("Measured on an edited mask. Edits change neither the category nor the VAS."), scale=SMALL)
    else:
        yield label(_("Measured on the model's mask, without the muscle. It is not the VAS."), scale=SMALL)


def _details(result: Result) -> Iterator[Widget]:
    [exam] = result.exams
    header = ["", *(("BI-RADS", _("P(dense)")) if exam.birads else ()), *(("VAS",) if exam.vas else ())]
    parts = [(_("Exam"), exam), *breakdown(exam)]
    if exam.area:
        yield from _area(exam.area)
        header.append(_("Percent dense"))
    yield table(header, [_part(name, part, exam.area is not None) for name, part in parts])
    if any(image.area and image.area.breast_cm2 is not None for image in exam.images):
        header = ["cm²", _("Breast"), _("Dense"), _("Non-dense")]
        yield table(header, [_labels(name, part, area_cells(part.area)[:3]) for name, part in parts])
    if result.skipped:
        yield label(skip_lines(result.skipped))
    yield rule()
    yield label("\n".join(_basis(result)), scale=SMALL)


def _part(name: str, part: Part, with_area: bool) -> list[Widget]:
    cells = [part.birads.category, share(part.birads.probability_dense)] if part.birads else []
    cells += [f"{part.vas.mean:.0f}%"] if part.vas else []
    return _labels(name, part, cells + (area_cells(part.area)[3:] if with_area else []))


def _labels(name: str, part: Part, cells: list[str]) -> list[Widget]:
    whole = not isinstance(part, ImageResult)
    if isinstance(part, ImageResult):
        marks = [_("UNFAMILIAR")] * part.unfamiliar + [_("edited")] * bool(part.area and part.area.source == "edited")
        name = f"    {name}" + "".join(f" ({mark})" for mark in marks)
    return [label(name, bold=whole, wrap=not whole), *(label(cell, bold=whole, wrap=False) for cell in cells)]


def _basis(result: Result) -> Iterator[str]:
    [exam], model = result.exams, result.model
    if exam.birads:
        yield _("BI-RADS set: {basis}.").format(basis=calibration_wording(exam.birads.calibrated_on))
    if exam.vas:
        yield _("VAS interval: {basis}.").format(basis=calibration_wording(exam.vas.calibrated_on))
    profile = _("site profile {name}").format(name=model.profile) if model.profile else _("no site profile")
    yield _("Model {name} {version}, {profile}.").format(name=model.name, version=model.version, profile=profile)
    yield from (note for note in model.notes if _WHY_WIDE not in note)
    notes = dict.fromkeys(note for image in exam.images if not image.unfamiliar for note in image.notes)
    yield from (_("Note: {note}.").format(note=note.rstrip(".")) for note in notes)
