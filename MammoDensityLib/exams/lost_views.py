"""Which exam a damaged or missing file belonged to, so that the exam can be flagged for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePath

from ..errors import UnusableImageError
from ..io.failures import NoImageError, OtherFileError, UnknownFormatError, as_reason
from ..io.files import format_of
from ..io.mammogram import Exam, ImageInfo, Source, info_of
from ..results import Skipped

_VIEWS_OF_AN_EXAM = 4


@dataclass(frozen=True)
class Casualty:
    """``info`` has what the table and the remains of the header say. A ``stray`` may never have been an image."""

    info: ImageInfo
    skipped: Skipped
    stray: bool


def casualty_of(given: ImageInfo, error: UnusableImageError, skipped: Skipped, listed: set[str]) -> Casualty | None:
    """``listed`` are the paths that a table names: a file among them is no stray."""
    if isinstance(error, NoImageError) or PurePath(given.path).name.startswith("."):
        return None
    with suppress(UnusableImageError), as_reason():
        if format_of(given.path) == "dicom":
            from ..io.dicom.tags import text_in_remains

            patient, study = (text_in_remains(given.path, name) for name in ("PatientID", "StudyInstanceUID"))
            given = replace(given, patient_id=given.patient_id or patient, exam_id=given.exam_id or study)
    return Casualty(given, skipped, isinstance(error, UnknownFormatError) and given.path not in listed)


def with_other_files(image: Source, fault: Skipped) -> list[Skipped]:
    """A row for each file of an image that failed: the slices of a volume, or a raw twin."""
    reason = str(OtherFileError(fault.path, fault.reason))
    return [fault, *(Skipped(path, reason) for path in sorted(info_of(image).files) if path != fault.path)]


def with_losses(exams: Sequence[Exam], casualties: Sequence[Casualty]) -> tuple[Exam, ...]:
    """A file belongs to the exam that its identifiers name or, failing them, to the only exam that lies beside it."""
    if not casualties:
        return tuple(exams)
    places: dict[object, set[int]] = defaultdict(set)
    for index, exam in enumerate(exams):
        for place in ((exam.patient_id, exam.id), (exam.patient_id, None), (None, exam.id), *_folders(exam)):
            places[place].add(index)
    lost = defaultdict(list)
    for casualty in casualties:
        if (owner := _owner(casualty, exams, places)) is not None:
            lost[owner].append(casualty.skipped)
    return tuple(replace(exam, lost=tuple(lost[n])) if n in lost else exam for n, exam in enumerate(exams))


def _folders(exam: Exam) -> Iterator[PurePath]:
    for image in exam.images:
        if isinstance(image, ImageInfo):
            yield from PurePath(image.path).parents[:2]


def _owner(casualty: Casualty, exams: Sequence[Exam], places: dict[object, set[int]]) -> int | None:
    info, path = casualty.info, PurePath(casualty.info.path)
    # Without an exam, a table's rows are grouped by their date.
    names = [(info.patient_id, info.exam_id or info.study_date), (info.patient_id, info.exam_id)]
    by_name = next((places[name] for name in names if any(name) and name in places), set())
    # Archives keep a study in one folder, or each of its series in a folder of its own.
    nearby = next((places[folder] for folder in path.parents[:2] if folder in places), set())
    candidates = by_name if len(by_name) == 1 else nearby
    if len(candidates) != 1:
        return None
    (index,) = candidates
    exam = exams[index]
    if casualty.stray and path.suffix not in {PurePath(info_of(image).path).suffix for image in exam.images}:
        return None
    if index in by_name:
        return index
    anonymous = info.exam_id is None and info.patient_id in (None, exam.patient_id)
    is_study = info_of(exam.images[0]).exam_id is not None
    return index if anonymous and is_study and len(exam.images) < _VIEWS_OF_AN_EXAM else None
