"""The columns and rows of a result's tables, which CSV files and DataFrames share.

A released column never moves, so later ones come after the manifest's.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

from ..categories import CATEGORIES, RESEARCH_ONLY, VAS_SOURCE_WORDING
from ..results import Area, BiradsResult, Change, ExamResult, ImageResult, ModelSummary, Result, VasResult

Cell = str | float | bool | None
Columns = dict[str, type]
"""Headings, in order, with the type of their cells."""


class ManifestText(str):
    """As a column's type: a user's text that was passed through, and may be a number."""


class SheetText(str):
    """The same from a sheet of women."""


@dataclass(frozen=True)
class Rows:
    columns: Columns
    rows: Iterable[Sequence[Cell]]


def _of(kind: type, names: str) -> Columns:
    return dict.fromkeys(names.split(), kind)


def _by_side(columns: Columns) -> Columns:
    return {f"{side}_{name}": kind for side in _SIDES.values() for name, kind in columns.items()}


_SIDES = {"L": "left", "R": "right"}
_EXAM = _of(str, "exam_id patient_id study_date") | {"age_years": int, "manufacturer": str, "kind": str}
_BIRADS = {
    **({"category": str, "dense": bool} | _of(float, "p_a p_b p_c p_d expected_category")),
    **{"prediction_set": str, "set_level": float, "set_calibrated_on": str},
}
_VAS = {
    **_of(float, "vas_mean vas_sd vas_low vas_high vas_level"),
    **_of(str, "vas_calibrated_on vas_source vas_note vas_readout"),
}
_BREAST = {"category": str, "expected_category": float, "vas_mean": float}
_RUN = _of(str, "model model_version profile notice")
_AREA = _of(float, "breast_cm2 dense_cm2 non_dense_cm2 percent_dense") | {"area_source": str}
_ACQUISITION = {"scanner_model": str} | _of(float, "thickness_mm force_n kvp pixel_spacing_mm")
_CHANGE = {
    **{"prior_exam_id": str, "change_days": int},
    **_of(float, "change_vas change_vas_limit change_percent_dense change_percent_dense_limit"),
    **{"change_beyond_noise": bool, "change_views": str, "change_note": str},
}
_BORDERLINE = {"borderline": bool}
_ORIGIN = _of(str, "accession_number station_name serial_number software_version")
_DENSE_INTERVAL = {
    **_of(float, "percent_dense_low percent_dense_high percent_dense_level"),
    "percent_dense_calibrated_on": str,
}

_EXAM_COLUMNS = {
    **(_EXAM | {"images": int, "unfamiliar": bool} | _BIRADS | _VAS | _by_side(_BREAST)),
    **({"needs_review": bool, "review": str} | _RUN),
}
_LATER_EXAM_COLUMNS = {
    **({"review_codes": str} | _AREA | _by_side(_AREA) | _ACQUISITION | _CHANGE),
    **(_BORDERLINE | _DENSE_INTERVAL | _ORIGIN),
}
_IMAGE_COLUMNS = {
    **(_EXAM | _of(str, "path laterality view") | {"weight": float, "skipped": str, "unfamiliar": bool}),
    **(_BIRADS | _VAS | {"vas_uncertainty": float} | _of(str, "window notes review") | _RUN),
}
_LATER_IMAGE_COLUMNS = {
    **({"review_codes": str} | _AREA | _of(str, "mask inferred_view") | _ACQUISITION),
    **(_BORDERLINE | _ORIGIN),
}


def exam_rows(result: Result) -> Rows:
    passed = passed_through(result.exams)
    return Rows(exam_columns(passed), (exam_row(exam, result.model, passed) for exam in result.exams))


def image_rows(result: Result) -> Rows:
    """A row for each file, skipped or not."""
    passed = passed_through(result.exams)
    columns = image_columns(passed)

    def rows() -> Iterator[list[Cell]]:
        for exam in result.exams:
            yield from (image_row(exam, image, result.model, passed) for image in exam.images)
        for item in result.skipped:
            yield sparse_row(columns, result.model, path=item.path, skipped=item.reason)

    return Rows(columns, rows())


def passed_through(exams: Iterable[ExamResult]) -> list[str]:
    return [*dict.fromkeys(name for exam in exams for image in exam.images for name in image.columns)]


def exam_columns(passed: Sequence[str]) -> Columns:
    return _with_manifest(_EXAM_COLUMNS, passed, _LATER_EXAM_COLUMNS)


def image_columns(passed: Sequence[str]) -> Columns:
    return _with_manifest(_IMAGE_COLUMNS, passed, _LATER_IMAGE_COLUMNS)


def exam_row(exam: ExamResult, model: ModelSummary, passed: Sequence[str]) -> list[Cell]:
    breasts: list[Cell] = []
    areas: list[Cell] = []
    found = {breast.laterality: breast for breast in exam.breasts}
    for breast in map(found.get, _SIDES):
        birads, vas, area = (breast.birads, breast.vas, breast.area) if breast else (None, None, None)
        breasts += birads.category if birads else None, birads.expected_category if birads else None
        breasts.append(vas.mean if vas else None)
        areas += area_cells(area)
    return [
        *(*_exam(exam, exam.images), len(exam.images), exam.unfamiliar, *_birads(exam.birads), *_vas(exam.vas)),
        *(
            *breasts,
            exam.needs_review,
            distinct(exam.review),
            *_run(exam.model or model),
            *_passed(exam.images, passed),
        ),
        *("|".join(exam.review_codes), *area_cells(exam.area), *areas),
        *(*_acquisition([image for image in exam.images if image.weight]), *_change(exam.change)),
        *(exam.birads.borderline if exam.birads else None, *_dense_interval(exam.area), *_origin(exam, exam.images)),
    ]


def sparse_row(columns: Columns, model: ModelSummary, **cells: Cell) -> list[Cell]:
    """A row with no numbers."""
    return [*map((dict(zip(_RUN, _run(model), strict=True)) | cells).get, columns)]


def area_cells(area: Area | None) -> Sequence[Cell]:
    if area is None:
        return [None] * len(_AREA)
    return area.breast_cm2, area.dense_cm2, area.non_dense_cm2, area.percent_dense, area.source


def distinct(values: Iterable[str | None]) -> str:
    return " | ".join(dict.fromkeys(filter(None, values)))


def free_heading(name: str, prefix: str, taken: set[str]) -> str:
    """``taken`` holds the headings in lower case, since many programs take Age and age for one column."""
    while name.casefold() in taken:
        name = prefix + name
    taken.add(name.casefold())
    return name


def _with_manifest(released: Columns, passed: Sequence[str], later: Mapping[str, type]) -> Columns:
    """Whichever column had a name first keeps it: a released one before the user's, and hers before a later one."""
    taken = {*released, *map(str.casefold, passed)}
    theirs = [free_heading(name, "manifest_", taken) if name.casefold() in released else name for name in passed]
    ours = {free_heading(name, "mammodensity_", taken): kind for name, kind in later.items()}
    return released | dict.fromkeys(theirs, ManifestText) | ours


def image_row(exam: ExamResult, image: ImageResult, model: ModelSummary, passed: Sequence[str]) -> list[Cell]:
    return [
        *(*_exam(exam, [image]), image.path, image.laterality, image.view, image.weight, None, image.unfamiliar),
        *(*_birads(image.birads), *_vas(image.vas), image.vas.uncertainty if image.vas else None),
        *(
            image.window,
            distinct(image.notes),
            distinct(exam.review),
            *_run(exam.model or model),
            *_passed([image], passed),
        ),
        *("|".join(exam.review_codes), *area_cells(image.area), image.mask, image.inferred_view),
        *(*_acquisition([image]), image.birads.borderline if image.birads else None, *_origin(exam, [image])),
    ]


def _exam(exam: ExamResult, images: Sequence[ImageResult]) -> Sequence[Cell]:
    makers, kinds = distinct([image.manufacturer for image in images]), distinct([image.kind for image in images])
    return exam.id, exam.patient_id, exam.study_date, exam.age_years, makers, kinds


def _run(model: ModelSummary) -> Sequence[Cell]:
    return model.name, model.version, model.profile, RESEARCH_ONLY


def _passed(images: Sequence[ImageResult], passed: Sequence[str]) -> Sequence[Cell]:
    return [distinct([image.columns.get(name) for image in images]) for name in passed]


def _birads(birads: BiradsResult | None) -> Sequence[Cell]:
    if birads is None:
        return [None] * len(_BIRADS)
    return (
        *(birads.category, birads.dense, *map(birads.probabilities.get, CATEGORIES), birads.expected_category),
        *("|".join(birads.prediction_set), *_calibration(birads)),
    )


def _vas(vas: VasResult | None) -> Sequence[Cell]:
    if vas is None:
        return [None] * len(_VAS)
    return vas.mean, vas.sd, *vas.interval, *_calibration(vas), vas.source, VAS_SOURCE_WORDING[vas.source], vas.readout


def _dense_interval(area: Area | None) -> Sequence[Cell]:
    return (*area.interval, area.level, area.calibrated_on) if area and area.interval else [None] * len(_DENSE_INTERVAL)


def _calibration(result: BiradsResult | VasResult) -> tuple[float, str]:
    return result.level, result.calibrated_on or "not calibrated"


def _acquisition(images: Sequence[ImageResult]) -> Sequence[Cell]:
    """A pixel that is not square is given as the side of a square of its area."""
    return (
        distinct([image.scanner_model for image in images]),
        _mean([image.thickness_mm for image in images if image.thickness_mm is not None]),
        _mean([image.force_n for image in images if image.force_n is not None]),
        _mean([image.kvp for image in images if image.kvp is not None]),
        _mean([sqrt(image.spacing_mm[0] * image.spacing_mm[1]) for image in images if image.spacing_mm]),
    )


def _origin(exam: ExamResult, images: Sequence[ImageResult]) -> Sequence[Cell]:
    return exam.accession_number, *(distinct(getattr(image, name) for image in images) for name in [*_ORIGIN][1:])


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None


def _change(change: Change | None) -> Sequence[Cell]:
    if change is None:
        return [None] * len(_CHANGE)
    return (
        *(change.prior_id, change.days, change.vas, change.vas_limit, change.percent_dense),
        *(change.percent_dense_limit, change.beyond_noise, distinct(change.views), change.note),
    )
