"""Exams with chosen densities, from the real scorer."""

from dataclasses import replace

from MammoDensityLib.cohort.study import StudyOptions, open_study
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.results import Area, Result
from MammoDensityLib.tissue.areas import mean_area
from Testing.builders import bundle_with, exam_of, image_with
from Testing.reports.examples import MODEL

SCORER = Scorer(dict.fromkeys(("birads", "vas"), bundle_with()), None, 0.9)
VIEWS = ("L CC", "L MLO", "R CC", "R MLO")


def visit(patient="P", day="2020-01-01", values=(30, 30, 30, 30), name=None, **fields):
    """``values`` are the VAS of each of VIEWS, or None. Percent dense is half of it. ``fields`` go to each image."""
    given = {view: value for view, value in zip(VIEWS, values, strict=True) if value is not None}
    odds = {False: (0.02, 0.9, 0.06, 0.02), True: (0.02, 0.06, 0.9, 0.02)}
    exam = SCORER.score(exam_of(*(image_with(odds[value > 40], value, *view.split()) for view, value in given.items())))
    images = [
        replace(image, area=Area(100, value / 2, 100 - value / 2, value / 2), **fields)
        for image, value in zip(exam.images, given.values(), strict=True)
    ]

    def area(side=None):
        return mean_area([i.area for i in images], [i.weight * (side in (None, i.laterality)) for i in images])

    breasts = tuple(replace(breast, area=area(breast.laterality)) for breast in exam.breasts)
    identity = {"id": name or day, "patient_id": patient, "study_date": day}
    return replace(exam, images=tuple(images), breasts=breasts, area=area(), **identity)


def study(*exams, skipped=(), images=(), **options):
    return open_study(StudyOptions(**options)).finish(Result(MODEL, exams, skipped), images)
