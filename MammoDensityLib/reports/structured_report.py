"""A DICOM structured report for each exam, as a new series in the source study."""

import json
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset, dcmread
from pydicom.charset import python_encoding
from pydicom.uid import DigitalMammographyXRayImageStorageForPresentation

from ..errors import MammoDensityError
from ..results import ExamResult, ModelSummary, Result, Skipped
from ..storage.atomic import atomic_path
from ..version import __version__
from .names import report_path
from .sr_content import PRODUCT, SCHEME, derived_uid, report_content
from .sr_sources import Reference, Sources, read_sources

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
                refused.append(Skipped(exam.images[0].path, str(error)))
            else:
                _write(exam, result.model, sources, report_path(folder, exam, sources.study["StudyInstanceUID"]))
        if progress:
            progress(done, len(result.exams))
    return refused


def _write(exam: ExamResult, model: ModelSummary, sources: Sources, path: Path) -> None:
    content = report_content(exam, model, sources)
    # UIDs follow from all that the report says: a PACS takes a rerun as the same object, and a new result as another.
    said = _said(content, sources)
    if not _already_says(path, said, sources):
        with atomic_path(path) as scratch:
            _document(content, sources, said, exam.unfamiliar).save_as(scratch, enforce_file_format=True)


def _said(content: Dataset, sources: Sources) -> str:
    return json.dumps(
        [sources.study, content["ContentSequence"].to_json_dict(None, 0)], ensure_ascii=False, sort_keys=True
    )


def _already_says(path: Path, said: str, sources: Sources) -> bool:
    """An earlier run's file stays as it is, with its time of creation, since one UID must name one object."""
    try:
        earlier = dcmread(path)
        return earlier.SOPInstanceUID == derived_uid("instance", said) and _said(earlier, sources) == said
    except Exception:  # It is absent, or so damaged that pydicom may raise anything.
        return False


def _document(content: Dataset, sources: Sources, said: str, unfamiliar: bool) -> Dataset:
    document = sr.ComprehensiveSR(
        _evidence(sources),
        content,
        series_instance_uid=derived_uid("series", said),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=derived_uid("instance", said),
        instance_number=1,
        is_complete=True,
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
