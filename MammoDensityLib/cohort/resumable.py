"""A run that records each exam as it is finished, and leaves out those that an earlier run finished."""

from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from ..io.exams import Inventory
from ..io.mammogram import Exam
from ..pipeline.pipeline import Pipeline, without_previews
from ..pipeline.spool import collect
from ..progress import Progress, counter
from ..results import ExamResult, Result, Skipped
from ..storage.digests import digest
from .evidence_folder import EvidenceFolder
from .journal import Journal, exam_key, open_journal, stamps


def run_resumably(
    pipeline: Pipeline,
    inventory: Inventory,
    progress: Progress | None = None,
    *,
    journal: Path | None = None,
    evidence: EvidenceFolder | None = None,
) -> Result:
    skipped = list(inventory.skipped)
    with open_journal(journal) if journal else nullcontext() as opened:
        results = _results(pipeline, inventory.exams, skipped, progress, opened, evidence)
        with closing(results):
            exams = collect(results)
    return Result(pipeline.summary, exams, tuple(skipped))


def _results(
    pipeline: Pipeline,
    exams: Sequence[Exam],
    skipped: list[Skipped],
    progress: Progress | None,
    journal: Journal | None,
    evidence: EvidenceFolder | None,
) -> Generator[ExamResult, None, None]:
    """An exam that lost an image stays out of the journal, since the next run may be able to read it."""
    settings = pipeline.settings() if journal else ""
    keys = [exam_key(exam, settings) if journal else None for exam in exams]

    def entry(index: int) -> str:
        return digest(keys[index], stamps(evidence.paths(exams[index]))) if evidence else keys[index] or ""

    found = {index: name for index in range(len(exams)) if journal and (name := entry(index)) in journal}
    left = [exam for index, exam in enumerate(exams) if index not in found]
    keep_previews = pipeline.keeps_previews(exams)
    total = sum(len(exam.images) for exam in exams)
    tick = counter(progress, total, done=total - sum(len(exam.images) for exam in left))
    with closing(pipeline.stream(left, keep_previews or evidence is not None, tick)) as stream:
        for index, key in enumerate(keys):
            if journal and index in found:
                yield journal[found[index]]
                continue
            outputs = next(stream)
            skipped += outputs.skipped
            if outputs.images:
                result = pipeline.scorer.score(outputs)
                written = evidence is None or evidence.write(result, isolated=pipeline.workers != 0)
                if journal and key and written and not outputs.skipped:
                    journal.append(entry(index), result)
                yield result if keep_previews else without_previews(result)
