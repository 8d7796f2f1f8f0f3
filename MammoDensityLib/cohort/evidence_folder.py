"""Evidence pictures, written while a run goes on, because a cohort's previews are too large to keep."""

from dataclasses import dataclass, field
from pathlib import Path

from ..io.mammogram import Exam, info_of
from ..results import ExamResult, Skipped


@dataclass(frozen=True)
class EvidenceFolder:
    """``failures`` gathers the images that were analysed but got no picture."""

    folder: Path
    failures: list[Skipped] = field(default_factory=list)

    def paths(self, exam: Exam) -> list[Path]:
        from ..reports.evidence import evidence_path

        return [evidence_path(self.folder, info_of(source).path) for source in exam.images]

    def write(self, exam: ExamResult) -> bool:
        from ..reports.evidence import write_evidence

        failures = write_evidence(exam, self.folder)
        self.failures.extend(failures)
        return not failures
