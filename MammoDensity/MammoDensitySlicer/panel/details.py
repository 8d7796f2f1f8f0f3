"""What folds away of a result: the probabilities, the VAS's distribution, each breast and view, and the model."""

from collections.abc import Iterator

from slicer.i18n import tr as _

from MammoDensityLib.results import BreastResult, ExamResult, ImageResult, Result

from ..widgets import SMALL, Holder, Widget, label, rule, section, table
from ..wording import area_cells, breakdown, share
from .charts import ProbabilityBars, VasCurve
from .result_view import is_unreliable
from .shown import Shown

Part = ExamResult | BreastResult | ImageResult

_AREAS = _("Areas are measured on the masks, without the muscle. Percent dense is not the VAS.")


class DetailsSection:
    def __init__(self) -> None:
        self._answer: object = None
        self.bars, self.curve, self._tables = ProbabilityBars(), VasCurve(), Holder()
        self.widget = section(_("Details"), self.bars, self.curve, self._tables.widget)
        self.show(None)

    def update(self, shown: Shown) -> None:
        if shown.answer != self._answer:
            self._answer = shown.answer
            self.show(shown.answer.result if shown.answer else None)

    def show(self, result: Result | None) -> None:
        exam = result.exams[0] if result else None
        self.bars.muted = self.curve.muted = exam is not None and is_unreliable(exam)
        self.bars.set_result(exam.birads if exam else None)
        self.curve.set_result(exam.vas if exam else None)
        self._tables.show(*(_tables(result) if result else ()))
        self.widget.visible = result is not None


def _tables(result: Result) -> Iterator[Widget]:
    [exam] = result.exams
    header = ["", *(("BI-RADS", _("P(dense)")) if exam.birads else ()), *(("VAS",) if exam.vas else ())]
    header += [_("% dense")] if exam.area else []
    parts = [(_("Exam"), exam), *breakdown(exam)]
    yield table(header, [_part(name, part, exam.area is not None) for name, part in parts])
    if any(image.area and image.area.breast_cm2 is not None for image in exam.images):
        header = ["cm²", _("Breast"), _("Dense"), _("Non-dense")]
        yield table(header, [_labels(name, part, area_cells(part.area)[:3]) for name, part in parts])
    yield rule()
    yield label("\n".join(_notes(result)), scale=SMALL)


def _part(name: str, part: Part, with_area: bool) -> list[Widget]:
    cells = [part.birads.category, share(part.birads.probability_dense)] if part.birads else []
    cells += [f"{part.vas.mean:.0f}%"] if part.vas else []
    return _labels(name, part, cells + (area_cells(part.area)[3:] if with_area else []))


def _labels(name: str, part: Part, cells: list[str]) -> list[Widget]:
    whole = not isinstance(part, ImageResult)
    if isinstance(part, ImageResult):
        marks = [_("UNFAMILIAR")] * part.unfamiliar + [_("edited")] * bool(part.area and part.area.source == "edited")
        name = f"  {name}" + "".join(f" ({mark})" for mark in marks)
    return [label(name, bold=whole, wrap=not whole), *(label(cell, bold=whole, wrap=False) for cell in cells)]


def _notes(result: Result) -> Iterator[str]:
    [exam], model = result.exams, result.model
    if exam.area:
        yield _AREAS
    profile = _("site profile {name}").format(name=model.profile) if model.profile else _("no site profile")
    yield _("Model {name} {version}, {profile}.").format(name=model.name, version=model.version, profile=profile)
    yield from model.notes
    notes = dict.fromkeys(note for image in exam.images if not image.unfamiliar for note in image.notes)
    yield from (_("Note: {note}.").format(note=note.rstrip(".")) for note in notes)
