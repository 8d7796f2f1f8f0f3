"""A study around an analysis: its options, checked before the long work, and the result that knows its tables."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..io.mammogram import ImageInfo
from ..io.tables.dates import check_date_order
from ..io.tables.labels import listed
from ..io.tables.sheet import Table
from ..io.tables.women_sheet import read_women
from ..reports.csv_report import write_skipped
from ..reports.methods import Selection
from ..reports.result_rows import exam_rows, image_rows
from ..results import Result
from ..storage.documents import NOT_STORED
from .change import LinkedExams, linked
from .decisions import Decisions, decisions_path, readings_path
from .drift import Alarm
from .exam_choice import Choice
from .matching import Cohort, images_of
from .patient_table import PatientTable, StudyPlan
from .results_file import EarlierResults

if TYPE_CHECKING:
    import pandas

_COLUMN_OPTIONS = ("join_on", "before", "opposite", "matched_on")


@dataclass(frozen=True, eq=False)
class StudyOptions:
    """As the command line's options of the same names."""

    pattern: str | None = None
    date_order: str | None = None
    join: Table = None
    join_on: str | None = None
    exam: str | None = None
    before: str | None = None
    opposite: str | None = None
    matched_on: str | None = None
    views: str | None = None
    decisions: str | os.PathLike[str] | None = None


@dataclass(frozen=True, eq=False)
class StudyResult(Result):
    """What ``analyze`` and ``report`` return. Field names are the keys of the JSON. Only ``report`` has ``alarms``."""

    plan: StudyPlan = field(default_factory=StudyPlan, repr=False, metadata=NOT_STORED)
    alarms: tuple[Alarm, ...] = field(default=(), repr=False, metadata=NOT_STORED)

    def to_dataframe(self, level: str = "exam") -> "pandas.DataFrame":
        """A row for each "exam", "image" or "patient", with the columns of the CSV files.

        "unmatched" lists the images whose patient is not in the sheet that was joined.
        """
        from ..reports.data_frames import data_frame

        tables = {
            "exam": lambda: exam_rows(self),
            "image": lambda: image_rows(self),
            "patient": lambda: self._patients().rows(),
            "unmatched": lambda: self._patients().unmatched(),
        }
        if not isinstance(level, str) or level not in tables:
            raise MammoDensityError(f"A table is by {', '.join(tables)}; found {level!r}.")
        return data_frame(tables[level]())

    def write_patients(self, path: str | os.PathLike[str]) -> list[str]:
        """Write the table of ``--csv-patients``, and return remarks on it."""
        notes = self._patients().write(path)
        write_skipped(self, path)
        return notes

    def selection(self) -> Selection:
        """How the table of women came about."""
        return self._patients().selection()

    def __eq__(self, other: object) -> bool:
        parts = ("model", "exams", "skipped")
        return isinstance(other, Result) and all(getattr(self, part) == getattr(other, part) for part in parts)

    def _patients(self) -> PatientTable:
        cohort = _judged(self, self.plan)
        return PatientTable(cohort.exams, cohort.history, self.model, self.plan)


@dataclass(frozen=True)
class Study:
    plan: StudyPlan
    notes: tuple[str, ...] = ()
    results_file: Path | None = None

    def follow_decisions(self, result: Result) -> Iterator[str]:
        """Give each of the readers' decisions to the exam that has its images now. Yields remarks for the user."""
        if not (decisions := self.plan.decisions) or not any(decisions):
            return
        earlier = EarlierResults(self.results_file, result)
        before = [*decisions]
        decisions.follow(Cohort(((exam.patient_id, exam.id), images_of(exam)) for exam in result.exams), earlier.agrees)
        readings = self.results_file and readings_path(self.results_file)
        try:
            decisions.migrate()
            if readings and readings.exists() and not decisions.unmatched and [*decisions] != before:
                decisions.write_readings(readings)
        except MammoDensityError as error:
            yield f"The decisions are used, but were not brought up to date. {error}"
        if lost := decisions.unmatched:
            names = (f"{each.reader} on exam {each.exam_id} of {each.patient_id or 'no patient'}" for each in lost)
            heading = f"{len(lost):,} of the decisions in {decisions.path} match no exam, and are not used:"
            yield f"{heading}\n{listed([*names])}"

    def finish(self, result: Result, images: Iterable[ImageInfo] = ()) -> StudyResult:
        """The result with each exam's change. ``images`` tell whose the skipped files are."""
        cohort = _judged(result, self.plan)
        reasons = {item.path: item.reason for item in result.skipped}
        lost = {
            info.patient_id: f"{Path(info.path).name} {reasons[info.path]}"
            for info in images
            if info.patient_id and info.path in reasons and info.patient_id not in cohort.history.visits
        }
        exams = tuple(cohort) if isinstance(cohort.exams, tuple) else cohort
        return StudyResult(result.model, exams, result.skipped, replace(self.plan, lost=lost))


def _judged(result: Result, plan: StudyPlan) -> LinkedExams:
    cohort = linked(result.exams)
    cohort.history.judge_by(result.model, plan.is_rejected)
    return cohort


def open_study(options: StudyOptions, results_file: Path | None = None) -> Study:
    """Without ``options.decisions``, those beside ``results_file`` count, if there are any."""
    check_date_order(options.date_order)
    exam, views = (None if value is None else str(value) for value in (options.exam, options.views))
    choice = Choice(
        exam and exam.lower(), options.before, options.opposite, views and views.upper(), options.matched_on
    )
    sheet, notes = None, []
    if options.join is not None:
        columns = {"date_column": options.before, "side_column": options.opposite, "set_column": options.matched_on}
        sheet = read_women(options.join, options.join_on, date_order=options.date_order, **columns)
        notes += sheet.notes
    elif named := next((name for name in _COLUMN_OPTIONS if getattr(options, name)), None):
        raise MammoDensityError(f"--{named.replace('_', '-')} names a column of a sheet. Give that with --join SHEET.")
    path = Path(options.decisions).expanduser() if options.decisions else results_file and decisions_path(results_file)
    if options.decisions and path and not path.is_file():
        raise MammoDensityError(f"There are no decisions at {path}.")
    decisions = Decisions(path) if path else None
    if decisions and decisions.torn:
        notes.append(f"{decisions.torn} of the decisions in {path} were cut short by a crash, and are passed over.")
    return Study(StudyPlan(choice, sheet, decisions), tuple(notes), results_file)
