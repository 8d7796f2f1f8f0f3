"""A DICOM structured report for each exam, as a new series in the source study."""

import json
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.charset import python_encoding
from pydicom.uid import DigitalMammographyXRayImageStorageForPresentation

from ..errors import MammoDensityError
from ..io.failures import quietly
from ..progress import Progress
from ..results import ExamResult, ModelSummary, Result, Skipped
from ..storage.atomic import atomic_path, writing
from ..storage.writable import probe_folder
from ..version import __version__
from .names import SR_SUFFIX, report_path
from .sr_content import PRODUCT, SCHEME, derived_uid, report_content
from .sr_predecessors import EarlierReports, referenced_uids
from .sr_sources import Reference, Sources, read_sources

_SERIES_NUMBER = 9001  # After the images, in a viewer's list.


def write_structured_reports(
    result: Result, folder: str | os.PathLike[str], progress: Progress | None = None
) -> list[Skipped]:
    """Returns the exams that can have no report, each as its first file and the reason.

    A report names the last one on its images, which may lie in ``folder`` or among the result's skipped files.
    Earlier ones on the same images leave the folder, so that none stays there under an ID that was corrected.
    """
    refused, written, replaced, workshop = [], set(), set(), _workshop(Path(folder))
    with quietly():
        earlier = EarlierReports([*Path(folder).glob(f"*{SR_SUFFIX}"), *(Path(item.path) for item in result.skipped)])
    for done, exam in enumerate(result.exams, 1):
        # The libraries warn about names and UIDs that bend the standard, which the report must repeat as they are.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                sources = read_sources(exam.images)
            except MammoDensityError as error:
                refused.append(Skipped(exam.images[0].path, str(error)))
            else:
                path = report_path(folder, exam, sources.study["StudyInstanceUID"])
                _write(exam, result.model, sources, path, earlier.latest(sources, path), workshop)
                written.add(path)
                replaced.update(earlier.paths_on(sources))
        if progress:
            progress(done, len(result.exams))
    for path in (*(replaced - written), *Path(folder).glob(".*.partial.dcm")):
        if path.parent == Path(folder) and path.name.endswith((SR_SUFFIX, ".partial.dcm")):
            with writing(path):
                path.unlink(missing_ok=True)
    return refused


def _workshop(folder: Path) -> Path | None:
    """Where a report is written before it moves in. A killed run's partial file would stop storescu."""
    beside = folder.resolve().parent
    with suppress(OSError):
        if not os.path.ismount(folder.resolve()):
            beside.mkdir(parents=True, exist_ok=True)
            probe_folder(beside)
            return beside
    return None


def _write(
    exam: ExamResult, model: ModelSummary, sources: Sources, path: Path, last: Dataset | None, workshop: Path | None
) -> None:
    """UIDs follow from all that a report says: a PACS takes a rerun as the same object, and a new result as another."""
    content = report_content(exam, model, sources)
    said = _said(content, sources)
    if last is not None and _already_says(last, said, sources):
        document = last  # With its time of creation, since one UID must name one object.
    else:
        again = last is None or last.SOPInstanceUID == _uid("instance", said, _predecessors(last))  # It is damaged.
        document = _document(content, sources, said, exam.unfamiliar, None if again else last)
    if document is not last or Path(last.filename) != path:
        with atomic_path(path, workshop) as scratch:
            document.save_as(scratch, enforce_file_format=True)


def _uid(level: str, said: str, predecessors: list[str]) -> str:
    return derived_uid(level, said, *predecessors)


def _predecessors(report: Dataset) -> list[str]:
    return referenced_uids(report, "PredecessorDocumentsSequence")


def _said(content: Dataset, sources: Sources) -> str:
    return json.dumps(
        [sources.study, content["ContentSequence"].to_json_dict(None, 0)], ensure_ascii=False, sort_keys=True
    )


def _already_says(report: Dataset, said: str, sources: Sources) -> bool:
    try:
        return report.SOPInstanceUID == _uid("instance", said, _predecessors(report)) and _said(report, sources) == said
    except Exception:  # It is so damaged that pydicom may raise anything.
        return False


def _document(content: Dataset, sources: Sources, said: str, unfamiliar: bool, replaced: Dataset | None) -> Dataset:
    predecessors = [] if replaced is None else [str(replaced.SOPInstanceUID)]
    document = sr.ComprehensiveSR(
        _evidence(sources),
        content,
        series_instance_uid=_uid("series", said, predecessors),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=_uid("instance", said, predecessors),
        instance_number=1,
        is_complete=True,
        previous_versions=None if replaced is None else [replaced],
        series_description=f"{'UNFAMILIAR: ' if unfamiliar else ''}Breast density (research use only)",
        manufacturer=PRODUCT,
        software_versions=__version__,
        coding_schemes=[CodingSchemeIdentificationItem(SCHEME, name=f"{PRODUCT} concepts")],
    )
    if not said.isascii():
        document.SpecificCharacterSet = _character_set(said, sources.character_set)
    del document.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]  # The stand-in's.
    if not sources.references:
        del document.CurrentRequestedProcedureEvidenceSequence
    return document


def _character_set(text: str, source: str) -> str:
    """The source's one-byte set if that will do, since in UTF-8 a name may outgrow the bytes that a PACS gives it."""
    if re.fullmatch(r"ISO_IR 1\d\d", source):
        with suppress(KeyError, UnicodeError):
            text.encode(python_encoding[source])
            return source
    return "ISO_IR 192"


def _evidence(sources: Sources) -> list[Dataset]:
    """highdicom takes the patient and study from the first image, and fails on a stripped one. So one stands in."""
    stand_in = Reference(None, False, DigitalMammographyXRayImageStorageForPresentation, *[derived_uid("stand-in")] * 2)
    datasets = []
    for reference in (stand_in, *sources.references):
        dataset = Dataset()
        for keyword, value in sources.study.items():
            setattr(dataset, keyword, value)
        dataset.SOPClassUID = reference.sop_class_uid
        dataset.SOPInstanceUID = reference.sop_instance_uid
        dataset.SeriesInstanceUID = reference.series_instance_uid
        datasets.append(dataset)
    return datasets
