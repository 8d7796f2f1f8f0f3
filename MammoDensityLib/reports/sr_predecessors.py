"""The reports that were written before, so that a new one on the same images can name the one that it replaces."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, dcmread

from ..categories import PRODUCT
from ..io.files import format_of
from .sr_sources import Sources

_KEYWORDS = [
    *("Modality", "Manufacturer", "StudyInstanceUID", "SOPInstanceUID", "ContentDate", "ContentTime"),
    *("CurrentRequestedProcedureEvidenceSequence", "PredecessorDocumentsSequence"),
]


@dataclass(frozen=True)
class _Report:
    path: Path
    uid: str
    written: str
    images: frozenset[str]
    replaces: frozenset[str]


class EarlierReports:
    """Ours among ``files``, which may be anything."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._by_study: dict[str, list[_Report]] = defaultdict(list)
        for path in files:
            with suppress(Exception):  # A damaged file can make pydicom raise almost anything.
                if format_of(str(path)) == "dicom":
                    self._add(path, dcmread(path, specific_tags=_KEYWORDS))

    def latest(self, sources: Sources, own_path: Path) -> Dataset | None:
        """The last report on any of these images. A table may split a study into exams, which replace no other."""
        images = {reference.sop_instance_uid for reference in sources.references}
        study = self._by_study.get(sources.study["StudyInstanceUID"], ())
        reports = [report for report in study if report.images & images or report.path.name == own_path.name]
        replaced = {uid for report in reports for uid in report.replaces}
        for report in sorted(reports, key=lambda report: (report.uid not in replaced, report.written), reverse=True):
            with suppress(Exception):
                return dcmread(report.path)
        return None

    def paths_on(self, sources: Sources) -> list[Path]:
        images = {reference.sop_instance_uid for reference in sources.references}
        return [each.path for each in self._by_study.get(sources.study["StudyInstanceUID"], ()) if each.images & images]

    def _add(self, path: Path, header: Dataset) -> None:
        if (header.Modality, header.Manufacturer) == ("SR", PRODUCT):
            images = referenced_uids(header, "CurrentRequestedProcedureEvidenceSequence")
            replaces = referenced_uids(header, "PredecessorDocumentsSequence")
            written = f"{header.ContentDate}{header.ContentTime}"
            report = _Report(path, header.SOPInstanceUID, written, frozenset(images), frozenset(replaces))
            self._by_study[header.StudyInstanceUID].append(report)


def referenced_uids(report: Dataset, sequence: str) -> list[str]:
    return [
        str(instance.ReferencedSOPInstanceUID)
        for study in report.get(sequence, ())
        for series in study.ReferencedSeriesSequence
        for instance in series.ReferencedSOPSequence
    ]
