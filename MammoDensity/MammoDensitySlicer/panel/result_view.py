"""One exam's result, in the order of reading: any warning, the answer, how sure it is, and what it rests on."""

from collections.abc import Iterator

import qt

from MammoDensityLib.categories import VAS_SOURCE_WORDING, WORDING, calibration_wording, unfamiliar_wording
from MammoDensityLib.results import BiradsResult, BreastResult, ExamResult, ImageResult, Result, VasResult

from ..wording import breakdown, percent, share, skip_lines
from .charts import ProbabilityBars, VasCurve
from .widgets import ALARM, CAUTION, SMALL, Holder, Widget, bullets, column, label, row, rule, table

_BADGE = "background: {}; color: white; border-radius: 6px;"


class ResultView:
    def __init__(self) -> None:
        self.bars, self.curve = ProbabilityBars(), VasCurve()
        self._headline, self._vas, self._details = Holder(), Holder(), Holder()
        self.widget = column(self._headline.widget, self.bars, self._vas.widget, self.curve, self._details.widget)
        self.show(None)

    def show(self, result: Result | None) -> None:
        exam = result.exams[0] if result else None
        self._headline.show(*(_headline(exam) if exam else ()))
        self.bars.muted = self.curve.muted = exam is not None and _unreliable(exam)
        self.bars.set_result(exam.birads if exam else None)
        self._vas.show(*(_vas(exam.vas) if exam and exam.vas else ()))
        self.curve.set_result(exam.vas if exam else None)
        self._details.show(*(_details(result) if result else ()))
        self.widget.visible = result is not None


def _unreliable(exam: ExamResult) -> bool:
    """Such a result loses its colour, so that the warning is all that stands out."""
    return all(image.unfamiliar for image in exam.images)


def _headline(exam: ExamResult) -> Iterator[Widget]:
    if exam.unfamiliar:
        wording = unfamiliar_wording(sum(image.unfamiliar for image in exam.images), len(exam.images))
        yield label(f"UNFAMILIAR\n{wording.capitalize()}.", bold=True, scale=1.1, style=ALARM)
    if exam.birads:
        yield _category(exam.birads, "#767676" if _unreliable(exam) else "#1964b9")
    if exam.review:
        yield label(f"Review this exam\n{bullets(exam.review)}", style=CAUTION)


def _category(birads: BiradsResult, colour: str) -> Widget:
    badge = label(birads.category, bold=True, scale=3.6, wrap=False, style=_BADGE.format(colour))
    badge.alignment = qt.Qt.AlignCenter
    side = round(1.15 * badge.fontMetrics().height())
    badge.setFixedSize(side, side)
    verdict = f"{'Dense' if birads.dense else 'Not dense'} (probability of dense: {share(birads.probability_dense)})"
    words = column(
        label(f"BI-RADS {birads.category}: {WORDING[birads.category]}", bold=True, scale=1.3),
        label(verdict, scale=1.1),
        label(f"{percent(birads.level)} prediction set: {', '.join(birads.prediction_set)}", scale=1.1),
    )
    words.layout().setSpacing(1)
    words.layout().setContentsMargins(6, 0, 0, 0)
    return row(badge, words, stretch=1)


def _vas(vas: VasResult) -> Iterator[Widget]:
    low, high = vas.interval
    yield rule()
    mean = label(f"VAS {vas.mean:.0f}%", bold=True, scale=1.25, wrap=False)
    yield row(mean, label(f"  {percent(vas.level)} interval {low:.0f} to {high:.0f}%", scale=1.1), stretch=1)
    yield label(f"This VAS is {VAS_SOURCE_WORDING[vas.source]}.", scale=SMALL)


def _details(result: Result) -> Iterator[Widget]:
    [exam] = result.exams
    header = ("", *(("BI-RADS", "P(dense)") if exam.birads else ()), *(("VAS",) if exam.vas else ()))
    yield table(header, [_part(name, part) for name, part in breakdown(exam)])
    if result.skipped:
        yield label(skip_lines(result.skipped))
    yield rule()
    yield label("\n".join(_basis(result)), scale=SMALL)


def _part(name: str, part: BreastResult | ImageResult) -> list[Widget]:
    breast = isinstance(part, BreastResult)
    if isinstance(part, ImageResult):
        name = f"    {name}{' (UNFAMILIAR)' if part.unfamiliar else ''}"
    cells = [part.birads.category, share(part.birads.probability_dense)] if part.birads else []
    cells += [f"{part.vas.mean:.0f}%"] if part.vas else []
    return [label(name, bold=breast), *(label(cell, bold=breast, wrap=False) for cell in cells)]


def _basis(result: Result) -> Iterator[str]:
    [exam], model = result.exams, result.model
    if exam.birads:
        yield f"BI-RADS set: {calibration_wording(exam.birads.calibrated_on)}."
    if exam.vas:
        yield f"VAS interval: {calibration_wording(exam.vas.calibrated_on)}."
    profile = f"site profile {model.profile}" if model.profile else "no site profile"
    yield f"Model {model.name} {model.version}, {profile}."
    yield from model.notes
    notes = dict.fromkeys(note for image in exam.images if not image.unfamiliar for note in image.notes)
    yield from (f"Note: {note.rstrip('.')}." for note in notes)
