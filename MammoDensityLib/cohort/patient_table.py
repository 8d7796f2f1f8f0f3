"""The study table: a row for each woman, with her own sheet's columns, one exam's and the readers' decisions."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean

from ..io.tables.women_sheet import Woman, WomenSheet, match_ids
from ..pipeline.review import with_change
from ..reports.csv_report import write_rows
from ..reports.methods import Selection
from ..reports.result_rows import (
    Cell,
    Columns,
    Rows,
    SheetText,
    area_cells,
    distinct,
    exam_columns,
    exam_row,
    free_heading,
    sparse_row,
)
from ..results import ExamResult, ModelSummary
from ..tissue.areas import mean_area
from .change import History, Visit
from .decisions import Decision, Decisions, agreed_category, all_blinded, corrected_images
from .exam_choice import Choice, Chosen, part_of

_SELECTION: Columns = {"missing_reason": str, "exams": int, "selection": str, "views_used": str}
_READERS: Columns = {
    **{"reader": str, "reader_decision": str, "reader_reason": str},
    **{"reader_category": str, "reader_vas": float, "reader_blinded": bool},
    **{f"reader_{name}": float for name in ("breast_cm2", "dense_cm2", "non_dense_cm2", "percent_dense")},
    "reader_area_source": str,
}


def unmatched_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).with_suffix(".unmatched.csv")


@dataclass(frozen=True)
class StudyPlan:
    """``lost`` says, by patient, why all her images were skipped."""

    choice: Choice = field(default_factory=Choice)
    sheet: WomenSheet | None = None
    decisions: Decisions | None = None
    lost: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_chosen(self) -> bool:
        """Whether the user said anything of her women, or of what stands for each."""
        return self.sheet is not None or self.choice != Choice()

    def is_rejected(self, patient: str | None, exam_id: str) -> bool:
        decisions = self.decisions.of(patient, exam_id) if self.decisions else []
        return any(decision.verdict == "rejected" for decision in decisions)


@dataclass(frozen=True)
class PatientTable:
    """Only the exam that stands for a woman is read from ``exams``."""

    exams: Sequence[ExamResult]
    history: History
    model: ModelSummary
    plan: StudyPlan

    def rows(self, tally: Counter[str] | None = None) -> Rows:
        """``tally`` counts what the user should hear of, as the rows are read."""
        passed = [*self.history.passed_through]
        columns = exam_columns(passed)
        taken = {*map(str.casefold, columns)}
        added = {free_heading(name, "mammodensity_", taken): kind for name, kind in (_SELECTION | _READERS).items()}
        ours = columns | added
        sheet = self.plan.sheet
        theirs = _sheet_columns(sheet, ours) if sheet else {}
        # Her own patient_id stands for ours.
        repeated = [*columns].index("patient_id") if sheet and sheet.id_title == "patient_id" else None

        def rows() -> Iterator[list[Cell]]:
            for woman, patient, visits in self._women():
                row = self._row(woman, patient, visits, passed, columns, Counter() if tally is None else tally)
                if repeated is not None:
                    del row[repeated]
                yield [*woman.cells, *row]

        return Rows(theirs | ours, rows())

    def unmatched(self) -> Rows:
        """The images of exams whose patient is not in the sheet."""
        exams = (self.exams[visit.position] for visit in self._unmatched)
        rows = ((exam.patient_id, exam.id, image.path) for exam in exams for image in exam.images)
        return Rows(dict.fromkeys(("patient_id", "exam_id", "path"), str), rows)

    def selection(self) -> Selection:
        women, rejected, missing = 0, 0, Counter[str]()
        for woman, patient, visits in self._women():
            chosen = self.plan.choice.choose(woman, visits) if visits else self._without_images(patient)
            women += 1
            if chosen.visit:
                rejected += self.plan.is_rejected(patient or None, chosen.visit.exam_id)
            else:
                missing[chosen.text.partition(":")[0]] += 1
        return Selection(self.plan.choice.rule, women, missing, len(self._unmatched), rejected)

    def write(self, path: str | os.PathLike[str]) -> list[str]:
        """Returns remarks for the user."""
        tally: Counter[str] = Counter()
        write_rows(self.rows(tally), path)
        beside = unmatched_path(path)
        if self._unmatched or beside.exists():  # An earlier run's list must not outlive its table.
            write_rows(self.unmatched(), beside)
        notes = [f"{path}: {count:,} {'woman' if count == 1 else 'women'} {what}." for what, count in tally.items()]
        if self._unmatched:
            first = self.exams[self._unmatched[0].position]
            notes.append(
                f"{beside} lists the images without a woman in the sheet: {len(self._unmatched):,} of the exams, "
                f"such as that of {first.patient_id or first.id}."
            )
        return notes

    @cached_property
    def _patients(self) -> dict[str, str]:
        women = self.plan.sheet.women if self.plan.sheet else []
        return match_ids([woman.id for woman in women if woman.id], self.history.visits.keys() | self.plan.lost.keys())

    @cached_property
    def _unmatched(self) -> list[Visit]:
        if self.plan.sheet is None:
            return []
        matched = {*self._patients.values()}
        others = (visits for patient, visits in self.history.visits.items() if patient not in matched)
        return sorted([*self.history.without_patient, *(visit for visits in others for visit in visits)])

    def _women(self) -> Iterator[tuple[Woman, str, Sequence[Visit]]]:
        visits = self.history.visits
        if self.plan.sheet:
            for woman in self.plan.sheet.women:
                patient = self._patients.get(woman.id, woman.id)
                yield woman, patient, visits.get(patient, ())
        else:
            yield from ((Woman(name), name, visits.get(name, ())) for name in dict.fromkeys([*visits, *self.plan.lost]))
            yield from ((Woman(""), "", [visit]) for visit in self.history.without_patient)

    def _row(
        self,
        woman: Woman,
        patient: str,
        visits: Sequence[Visit],
        passed: Sequence[str],
        columns: Columns,
        tally: Counter[str],
    ) -> list[Cell]:
        chosen = self.plan.choice.choose(woman, visits) if visits else self._without_images(patient)
        text, visit, part, by_exam_id = chosen
        if visit is None:
            tally["without numbers; missing_reason says why"] += 1
            empty = sparse_row(columns, self.model, patient_id=patient)
            return [*empty, text, len(visits), None, None, *_reader_cells([], None)]
        if by_exam_id:
            tally["with several exams and no dates, chosen by exam ID"] += 1
        if patient != woman.id:
            tally["matched without leading zeros, letter case or spaces"] += 1
            text += f"; ID {woman.id} taken for {patient}"
        exam = part_of(self.exams[visit.position], part)
        if (change := self.history.change(visit, visits, part.holds)) != exam.change:
            exam = with_change(exam, change)
        views = distinct([view.name for view in visit.views if part.holds(view)])
        decisions = self.plan.decisions.of(exam.patient_id, exam.id) if self.plan.decisions else []
        if self.plan.is_rejected(exam.patient_id, exam.id):
            text += "; a reader rejected this exam"
            tally["with an exam that a reader rejected; see reader_decision"] += 1
        return [*exam_row(exam, self.model, passed), None, len(visits), text, views, *_reader_cells(decisions, exam)]

    def _without_images(self, patient: str) -> Chosen:
        if patient in self.plan.lost:
            return Chosen(f"all her images were skipped: {self.plan.lost[patient]}")
        return Chosen("no analysed image has this ID" if patient else "the row has no ID")


def _sheet_columns(sheet: WomenSheet, ours: Columns) -> Columns:
    """Her titles stay as they are, unless one is exactly one of ours."""
    taken, columns = {*map(str.casefold, [*ours, *sheet.titles])}, dict[str, type]()
    for title in sheet.titles:
        clashes = title in ours and not title == sheet.id_title == "patient_id"
        heading = free_heading(title, "sheet_", taken) if clashes else title
        columns[heading] = str if title == sheet.id_title else SheetText
    return columns


def _reader_cells(decisions: Sequence[Decision], exam: ExamResult | None) -> list[Cell]:
    """Her category and VAS are of the whole exam. The areas are those of the row's images, with the corrections."""
    if not (decisions and exam):
        return [None] * len(_READERS)
    scores = [decision.vas for decision in decisions if decision.vas is not None]
    corrected = corrected_images(decisions)
    images = [image for image in exam.images if image.weight]
    areas = [corrected.get(image.path, image).area for image in images]
    edited = any(image.path in corrected for image in images)
    return [
        distinct(decision.reader for decision in decisions),
        distinct(decision.verdict for decision in decisions),
        distinct(decision.reason for decision in decisions),
        *(agreed_category(decisions), fmean(scores) if scores else None, all_blinded(decisions)),
        *area_cells(mean_area(areas, [image.weight for image in images]) if edited else None),
    ]
