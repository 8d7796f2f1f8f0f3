"""The gallery: static pages with every image's outlines, the oddest exams first, and a random sample for an audit."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from ..results import ExamResult, ImageResult, Preview, Result
from ..storage.atomic import atomic_path, writing
from ..storage.digests import digest
from ..tissue.label_image import SEGMENTS
from .hanging import hanging, outlined
from .names import GALLERY_INDEX, GALLERY_SUFFIX
from .oddities import faults, gap_to_vas, oddities
from .page import write_page

_EXAMS_A_PAGE = 25
_AUDITED = 50
_AUDIT_SEED = 0
_AUDIT, _BY_ID = f"audit{GALLERY_SUFFIX}", f"by-id{GALLERY_SUFFIX}"


@dataclass(frozen=True, slots=True)
class _Listed:
    """All that is kept of an exam between the passes over a cohort. The lowest ``rank`` and ``lot`` come first."""

    index: int
    patient_id: str
    exam_id: str
    study_date: str
    rank: tuple[bool, float]
    lot: str

    @property
    def is_odd(self) -> bool:
        return self.rank < (True, -1)


def write_outlines(image: ImageResult, preview: Preview, path: Path) -> None:
    with atomic_path(path) as scratch:
        outlined(image, preview).save(scratch, "JPEG", quality=75, subsampling=0)


def write_gallery(result: Result, folder: Path, picture_of: Callable[[ExamResult, ImageResult], Path]) -> None:
    """``picture_of`` names the file in ``folder`` that ``write_outlines`` wrote."""
    usual_gap = median([gap for gap in map(gap_to_vas, result.exams) if gap is not None] or [0])
    listed = sorted((_listed(*each, usual_gap) for each in enumerate(result.exams)), key=lambda e: (e.rank, e.lot))
    pages = [listed[start : start + _EXAMS_A_PAGE] for start in range(0, len(listed) or 1, _EXAMS_A_PAGE)]
    names = [GALLERY_INDEX, *(f"page-{number}{GALLERY_SUFFIX}" for number in range(2, len(pages) + 1))]
    shared = {
        "model": result.model,
        "count": len(listed),
        "odd": sum(each.is_odd for each in listed),
        "skipped": len(result.skipped),
        "names": names,
        "links": {"audit": _AUDIT, "by_id": _BY_ID},
        "segments": SEGMENTS.values(),
        "hanging": hanging,
        "source": lambda exam, image: picture_of(exam, image).relative_to(folder).as_posix(),
    }

    def shown(exams: Sequence[_Listed]) -> Iterator[tuple[int, ExamResult, list[str], list[str]]]:
        for each in exams:
            exam = result.exams[each.index]
            found = sorted(oddities(exam, usual_gap), key=lambda oddity: -oddity.size)
            yield each.index, exam, faults(exam), [oddity.text for oddity in found if oddity.size > 1]

    audit = heapq.nsmallest(_AUDITED, listed, key=lambda each: each.lot)
    places = ((each, name) for page, name in zip(pages, names, strict=True) for each in page)
    by_id = sorted(places, key=lambda pair: (pair[0].patient_id, pair[0].study_date, pair[0].exam_id))
    write_page("gallery.html", folder / _AUDIT, **shared, kind="audit", exams=shown(audit), audited=len(audit))
    write_page("gallery.html", folder / _BY_ID, **shared, kind="by_id", by_id=by_id)
    for number in reversed(range(len(pages))):  # The index is the last, so that it leads to no missing page.
        write_page(
            "gallery.html", folder / names[number], **shared, kind="odd", number=number, exams=shown(pages[number])
        )
    for outdated in {*folder.glob(f"page-*{GALLERY_SUFFIX}")} - {folder / name for name in names}:
        with writing(outdated):
            outdated.unlink()


def _listed(index: int, exam: ExamResult, usual_gap: float) -> _Listed:
    """The lot goes by the pixels, so that no order, name or result changes the audit's sample."""
    rank = not faults(exam), -max((oddity.size for oddity in oddities(exam, usual_gap)), default=0)
    lot = digest(_AUDIT_SEED, min(image.pixel_hash or "" for image in exam.images))
    return _Listed(index, exam.patient_id or "", exam.id, exam.study_date or "", rank, lot)
