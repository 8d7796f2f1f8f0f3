"""A run that records each exam as it is finished, and leaves out those that an earlier run finished."""

from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..exams.scan import Inventory
from ..io.mammogram import Exam
from ..models.outputs import ExamOutputs
from ..pipeline.pipeline import Pipeline, with_features, without_previews
from ..progress import Progress, counter
from ..results import ExamResult, Result, Skipped
from ..storage.digests import digest
from .change import linked
from .image_files import ImageFiles
from .journal import Journal, exam_key, open_journal, stamps
from .mask_folder import MaskFolder


def run_resumably(
    pipeline: Pipeline,
    inventory: Inventory,
    progress: Progress | None = None,
    *,
    journal: Path | None = None,
    folders: Sequence[ImageFiles] = (),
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
    folders: Sequence[ImageFiles]
    skipped: list[Skipped]

    def results(self, exams: Sequence[Exam], progress: Progress | None) -> Generator[ExamResult, None, None]:
        """An exam that lost an image stays out of the journal, since the next run may be able to read it."""
        journal = self.journal
        settings = self.pipeline.settings() if journal else ""
        keys = [exam_key(exam, settings) if journal else None for exam in exams]
        found = {n for n, key in enumerate(keys) if key and not self.pipeline.features and self._is_finished(key)}
        left = [exam for index, exam in enumerate(exams) if index not in found]
        keep_previews = self.pipeline.keeps_previews(exams)
        total = sum(len(exam.images) for exam in exams)
        tick = counter(progress, total, done=total - sum(len(exam.images) for exam in left))
        with closing(self.pipeline.stream(left, keep_previews or bool(self.folders), tick)) as stream:
            for index, key in enumerate(keys):
                if journal and key and index in found:
                    yield journal[key]
                    continue
                failures = self._failures
                exam, outputs = self._with_edits(exams[index], next(stream))
                self.skipped.extend(outputs.left_out)
                if outputs.images:
                    result = self.pipeline.scorer.score(outputs)
                    for folder in self.folders:
                        result = folder.write(result, exam)
                    if journal and key and failures == self._failures and not outputs.left_out:
                        journal.append(key, result, self._stamp(result))
                    if self.pipeline.features:
                        result = with_features(result, outputs)
                    yield result if keep_previews else without_previews(result)

    @property
    def _failures(self) -> int:
        return sum(len(folder.failures) for folder in self.folders)

    def _is_finished(self, key: str) -> bool:
        if self.journal is None or (stamp := self.journal.stamp_of(key)) is None:
            return False
        if not self.folders:
            return not stamp
        if finished := stamp == self._stamp(result := self.journal[key]):
            for folder in self.folders:
                folder.claimed.update(folder.paths(result))
        return finished

    def _stamp(self, result: ExamResult) -> str:
        """Of the exam's files in the folders, so that it is analysed again when one has gone or was edited."""
        return digest(stamps(path for folder in self.folders for path in folder.paths(result))) if self.folders else ""

    def _with_edits(self, exam: Exam, outputs: ExamOutputs) -> tuple[Exam, ExamOutputs]:
        for folder in self.folders:
            if isinstance(folder, MaskFolder) and (edited := folder.with_edits(exam, outputs)):
                [again] = self.pipeline.stream([edited], True, lambda: None)
                return edited, again
        return exam, outputs
