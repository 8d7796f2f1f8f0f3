"""A cohort's exams, each linked to the woman's prior one."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import eq
from typing import overload

from ..pipeline.spool import collect
from ..results import ExamResult
from .change import History


class LinkedExams(Sequence[ExamResult]):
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


def collect_linked(exams: Iterator[ExamResult]) -> LinkedExams:
    """Links the exams as a run finishes them, which saves reading a large cohort back."""
    history = History()
    return LinkedExams(collect(history.watch(exams)), history)


def linked(exams: Sequence[ExamResult]) -> LinkedExams:
    if isinstance(exams, LinkedExams):
        return exams
    history = History()
    deque(history.watch(exams), maxlen=0)
    return LinkedExams(exams, history)
