"""A run that records each exam as it is finished, and leaves out those that an earlier run finished."""

from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..exams.scan import Inventory
from ..io.mammogram import Exam
from ..pipeline.pipeline import Pipeline, without_previews
from ..progress import Progress, counter
from ..results import ExamResult, Result, Skipped
from ..storage.digests import digest
from .change import linked
from .journal import Journal, exam_key, open_journal, stamps


class ImageFolder(Protocol):
    """Files that are written while a run goes on, because a cohort's previews are too large to keep."""

    @property
    def failures(self) -> list[Skipped]: ...

    def paths(self, exam: Exam) -> list[Path]: ...

    def write(self, result: ExamResult, exam: Exam) -> ExamResult: ...


def run_resumably(
    pipeline: Pipeline,
    inventory: Inventory,
    progress: Progress | None = None,
    *,
    journal: Path | None = None,
    folders: Sequence[ImageFolder] = (),
) -> Result:
    with open_journal(journal) if journal else nullcontext() as opened:
        run = _Run(pipeline, opened, folders, list(inventory.skipped))
        with closing(run.results(inventory.exams, progress)) as results:
            exams = linked(results)
    return Result(pipeline.summary, exams, tuple(run.skipped))


@dataclass(frozen=True)
class _Run:
    pipeline: Pipeline
    journal: Journal | None
    folders: Sequence[ImageFolder]
    skipped: list[Skipped]

    def results(self, exams: Sequence[Exam], progress: Progress | None) -> Generator[ExamResult, None, None]:
        """An exam that lost an image stays out of the journal, since the next run may be able to read it."""
        journal = self.journal
        settings = self.pipeline.settings() if journal else ""
        keys = [exam_key(exam, settings) if journal else None for exam in exams]
        entries = (self._entry(key, exam) for key, exam in zip(keys, exams, strict=True))
        found = {index: entry for index, entry in enumerate(entries) if journal and entry in journal}
        left = [exam for index, exam in enumerate(exams) if index not in found]
        keep_previews = self.pipeline.keeps_previews(exams)
        total = sum(len(exam.images) for exam in exams)
        tick = counter(progress, total, done=total - sum(len(exam.images) for exam in left))
        with closing(self.pipeline.stream(left, keep_previews or bool(self.folders), tick)) as stream:
            for index, key in enumerate(keys):
                if journal and index in found:
                    yield journal[found[index]]
                    continue
                outputs = next(stream)
                self.skipped.extend(outputs.skipped)
                if outputs.images:
                    result, written = self._write(self.pipeline.scorer.score(outputs), exams[index])
                    if journal and key and written and not outputs.skipped:
                        journal.append(self._entry(key, exams[index]), result)
                    yield result if keep_previews else without_previews(result)

    def _entry(self, key: str | None, exam: Exam) -> str:
        """With the exam's files in the folders, so that one which has gone is written again."""
        files = [path for folder in self.folders for path in folder.paths(exam)]
        return digest(key, stamps(files)) if key and files else key or ""

    def _write(self, result: ExamResult, exam: Exam) -> tuple[ExamResult, bool]:
        failures = sum(len(folder.failures) for folder in self.folders)
        for folder in self.folders:
            result = folder.write(result, exam)
        return result, failures == sum(len(folder.failures) for folder in self.folders)
