"""The result as one self-contained page: each exam in full when there are few, and an overview when there are many."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath

from ..results import ExamResult, Preview, Result

MOST_DETAILED = 12
"""The most exams that a page shows in full, with pictures."""

_MOST_LISTED = 10_000  # In each list. A browser slows down beyond that, and the CSV has them all.
_ROWS_A_PAGE = 100

Illustrate = Callable[[ExamResult], Mapping[str, Preview]]


def write_html(result: Result, path: str | os.PathLike[str], illustrate: Illustrate | None = None) -> None:
    """``illustrate`` gives previews, by path, for an exam that is shown in full and has none."""
    from .overview import survey
    from .page import write_page
    from .thumbnails import hanging, thumbnails

    def illustrated(index: int) -> ExamResult:
        exam = result.exams[index]
        if illustrate is None or any(image.preview for image in exam.images):
            return exam
        previews = illustrate(exam)
        return replace(exam, images=tuple(replace(image, preview=previews.get(image.path)) for image in exam.images))

    overview = survey(result.exams)
    few = len(result.exams) <= MOST_DETAILED
    write_page(
        "report.html",
        path,
        result=result,
        overview=overview,
        few=few,
        detailed=(overview.to_review + overview.others) if few else overview.to_review[:MOST_DETAILED],
        illustrated=illustrated,
        hanging=hanging,
        thumbnails=thumbnails,
        file_name=lambda path: PurePath(path).name,
        most_listed=_MOST_LISTED,
        rows_a_page=_ROWS_A_PAGE,
    )
