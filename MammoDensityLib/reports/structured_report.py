"""A DICOM structured report for each exam, as a new series in the source study."""

import json
import os
import warnings
from collections.abc import Callable

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.uid import DigitalMammographyXRayImageStorageForPresentation

from .. import __version__
from ..atomic import atomic_path
from ..errors import MammoDensityError
from ..results import ExamResult, ModelSummary, Result, Skipped
from .names import report_path
from .sr_content import PRODUCT, SCHEME, derived_uid, report_content
from .sr_sources import Sources, read_sources

_SERIES_NUMBER = 9001  # After the images, in a viewer's list.


def write_structured_reports(
    result: Result, folder: str | os.PathLike[str], progress: Callable[[int, int], None] | None = None
) -> list[Skipped]:
    """Returns the exams that can have no report, each as its first file and the reason."""
    refused = []
    for done, exam in enumerate(result.exams, 1):
        # The libraries warn about names and UIDs that bend the standard, which the report must repeat as they are.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                sources = read_sources(exam.images)
            except MammoDensityError as error:
                refused.append(Skipped(exam.images[0].path, f"No structured report for exam {exam.id}: {error}"))
            else:
                document = _document(exam, result.model, sources)
                with atomic_path(report_path(folder, exam, document.StudyInstanceUID)) as scratch:
                    document.save_as(scratch, enforce_file_format=True)
        if progress:
            progress(done, len(result.exams))
    return refused


def _document(exam: ExamResult, model: ModelSummary, sources: Sources) -> Dataset:
    content = report_content(exam, model, sources)
    # UIDs follow from all that the report says: a PACS takes a rerun as the same object, and a new result as another.
    said = json.dumps([sources.study, content.to_json_dict()], ensure_ascii=False)
    document = sr.ComprehensiveSR(
        _evidence(sources),
        content,
        series_instance_uid=derived_uid("series", said),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=derived_uid("instance", said),
        instance_number=1,
        is_complete=True,
        series_description=f"{'UNFAMILIAR: ' if exam.unfamiliar else ''}Breast density (research use only)",
        manufacturer=PRODUCT,
        software_versions=__version__,
        coding_schemes=[CodingSchemeIdentificationItem(SCHEME, name=f"{PRODUCT} concepts")],
    )
    if not said.isascii():
        document.SpecificCharacterSet = "ISO_IR 192"
    if not sources.references:
        del document.CurrentRequestedProcedureEvidenceSequence
    return document


def _evidence(sources: Sources) -> list[Dataset]:
    """highdicom takes the patient and the study from the first image, so one stands in when none can be referred to."""
    uids = [(r.sop_instance_uid, r.series_instance_uid, r.sop_class_uid) for r in sources.references]
    datasets = []
    for instance, series, sop_class in uids or [("0", "0", DigitalMammographyXRayImageStorageForPresentation)]:
        dataset = Dataset()
        dataset.update(sources.study)
        dataset.SOPInstanceUID, dataset.SeriesInstanceUID, dataset.SOPClassUID = instance, series, sop_class
        datasets.append(dataset)
    return datasets
