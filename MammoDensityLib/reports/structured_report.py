"""A DICOM structured report for each exam, as a new series in the source study."""

import json
import os
from pathlib import Path

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.uid import DigitalMammographyXRayImageStorageForPresentation

from ..categories import PRODUCT
from ..errors import MammoDensityError
from ..io.failures import quietly
from ..progress import Progress
from ..results import ExamResult, ModelSummary, Result, Skipped
from ..storage.atomic import writing
from ..version import __version__
from .dicom_objects import as_they_are, save, set_character_set, stand_in, workshop_beside
from .names import SR_SUFFIX, report_path
from .sr_content import SCHEME, derived_uid, report_content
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
    refused, written, replaced, workshop = [], set(), set(), workshop_beside(Path(folder))
    with quietly():
        earlier = EarlierReports([*Path(folder).glob(f"*{SR_SUFFIX}"), *(Path(item.path) for item in result.skipped)])
    for done, exam in enumerate(result.exams, 1):
        with as_they_are():
            try:
                sources = read_sources(exam.images)
            except MammoDensityError as error:
                refused.append(Skipped(exam.images[0].path, str(error)))
            else:
                path = report_path(folder, exam, sources.study["StudyInstanceUID"])
                last = earlier.latest(sources, path)
                report = structured_report(exam, result.model, sources, last)
                if report is not last or Path(last.filename) != path:
                    save(report, path, workshop)
                written.add(path)
                replaced.update(earlier.paths_on(sources))
        if progress:
            progress(done, len(result.exams))
    for path in (*(replaced - written), *Path(folder).glob(".*.partial.dcm")):
        if path.parent == Path(folder) and path.name.endswith((SR_SUFFIX, ".partial.dcm")):
            with writing(path):
                path.unlink(missing_ok=True)
    return refused


def structured_report(exam: ExamResult, model: ModelSummary, sources: Sources, last: Dataset | None) -> Dataset:
    """One that names ``last`` as its predecessor, or ``last`` itself if that says the same.

    UIDs follow from all that a report says: a PACS takes a rerun as the same object, and a new result as another.
    """
    content = report_content(exam, model, sources)
    said = _said(content, sources)
    if last is not None and _already_says(last, said, sources):
        return last  # With its time of creation, since one UID must name one object.
    again = last is None or last.SOPInstanceUID == _uid("instance", said, _predecessors(last))  # It is damaged.
    return _document(content, sources, said, exam.unfamiliar, None if again else last)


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
    set_character_set(document, said, sources)
    del document.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]  # The stand-in's.
    if not sources.references:
        del document.CurrentRequestedProcedureEvidenceSequence
    return document


def _evidence(sources: Sources) -> list[Dataset]:
    """highdicom takes the patient and study from the first image, and fails on a stripped one. So one stands in."""
    uid = derived_uid("stand-in")
    first = Reference(None, False, DigitalMammographyXRayImageStorageForPresentation, uid, uid)
    return [stand_in(sources, reference) for reference in (first, *sources.references)]
