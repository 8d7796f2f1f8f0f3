"""The result as one self-contained page: each exam in full when there are few, and an overview when there are many."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath

from ..results import ExamResult, Preview, Result
from ..statistics.control_chart import BASELINE, SHOWN_WINDOW
from ..tissue.label_image import SEGMENTS
from .control_charts import drawn
from .courses import course
from .hanging import hanging
from .methods import Selection, flow, methods
from .overview import survey
from .page import write_page
from .text_report import change_wording
from .thumbnails import thumbnails

_MOST_DETAILED = 12
_MOST_PICTURED = 32  # More images than that are no woman's exam, but a mistake in a manifest.
_MOST_LISTED = 10_000  # In each list. A browser slows down beyond that, and the CSV has them all.
_ROWS_A_PAGE = 100

Illustrate = Callable[[ExamResult], Mapping[str, Preview]]


def write_html(
    result: Result,
    path: str | os.PathLike[str],
    illustrate: Illustrate | None = None,
    selection: Selection | None = None,
    drift: object = None,
) -> None:
    """``illustrate`` gives previews, by path, for an exam that is shown in full and has none.

    ``drift`` has the scanners' control charts and the alarms.
    """
    overview = survey(result.exams)
    few = len(result.exams) <= _MOST_DETAILED
    write_page(
        "report.html",
        path,
        result=result,
        overview=overview,
        few=few,
        drift=drift,
        drawn=drawn,
        baseline=BASELINE,
        window=SHOWN_WINDOW,
        methods=methods(result, overview, selection),
        flow=flow(result, overview, selection),
        detailed=(overview.to_review + overview.borderline + (overview.others if few else ()))[:_MOST_DETAILED],
        illustrated=lambda index: illustrated(result.exams[index], illustrate),
        course=lambda indices: course([result.exams[index] for index in indices]),
        change_wording=change_wording,
        segments=SEGMENTS.values(),
        hanging=hanging,
        thumbnails=thumbnails,
        file_name=lambda path: PurePath(path).name,
        most_listed=_MOST_LISTED,
        rows_a_page=_ROWS_A_PAGE,
    )


def illustrated(exam: ExamResult, illustrate: Illustrate | None) -> ExamResult:
    if len(exam.images) > _MOST_PICTURED:
        previews: Mapping[str, Preview] = {}
    elif illustrate is None or any(image.preview for image in exam.images):
        return exam
    else:
        previews = illustrate(exam)
    return replace(exam, images=tuple(replace(image, preview=previews.get(image.path)) for image in exam.images))
