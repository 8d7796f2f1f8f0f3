"""The result as tables that Excel, R and pandas open as they are."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from ..categories import CATEGORIES, RESEARCH_ONLY, VAS_SOURCE_WORDING
from ..results import BiradsResult, ExamResult, ImageResult, Result, VasResult
from ..storage.atomic import atomic_path

Cell = str | float | bool | None
Row = dict[str, Cell]

_SIDES = {"L": "left", "R": "right"}
_EXAM = ("exam_id", "patient_id", "study_date", "age_years", "manufacturer", "kind")
_BIRADS = (
    *("category", "dense", *(f"p_{category}" for category in CATEGORIES), "expected_category"),
    *("prediction_set", "set_level", "set_calibrated_on"),
)
_VAS = (
    *("vas_mean", "vas_sd", "vas_low", "vas_high", "vas_level", "vas_calibrated_on"),
    *("vas_source", "vas_note", "vas_readout"),
)
_BREAST = ("category", "expected_category", "vas_mean")
_RUN = ("model", "model_version", "profile", "notice")

_EXAM_COLUMNS = (
    *(*_EXAM, "images", "unfamiliar", *_BIRADS, *_VAS),
    *(f"{side}_{name}" for side in _SIDES.values() for name in _BREAST),
    *("needs_review", "review", *_RUN),
)
_IMAGE_COLUMNS = (
    *(*_EXAM, "path", "laterality", "view", "weight", "skipped", "unfamiliar", *_BIRADS, *_VAS),
    *("vas_uncertainty", "window", "notes", "review", *_RUN),
)

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class _ManifestCell(str):
    """A value that was passed through, whose type is unknown: it may be a number."""


def write_csv(result: Result, path: str | os.PathLike[str], per_image: bool = False) -> None:
    """A row for each exam, with skipped files in ``skipped_path(path)``; or a row for each file, skipped or not."""
    model = result.model
    run: Row = dict(zip(_RUN, (model.name, model.version, model.profile, RESEARCH_ONLY), strict=True))
    own = _IMAGE_COLUMNS if per_image else _EXAM_COLUMNS
    headings = _manifest_headings(result.exams, own)
    rows = _image_rows(result, headings) if per_image else (_exam_row(exam, headings) for exam in result.exams)
    _write(path, [*own, *headings.values()], (row | run for row in rows))
    beside = skipped_path(path)
    if not per_image and (result.skipped or beside.exists()):  # An earlier run's list must not outlive its table.
        _write(beside, ["path", "reason"], ({"path": item.path, "reason": item.reason} for item in result.skipped))


def skipped_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).with_suffix(".skipped.csv")


def _manifest_headings(exams: Iterable[ExamResult], own: Sequence[str]) -> dict[str, str]:
    """Each of the manifest's columns keeps its name, unless that is one of ours in any letter case."""
    names = dict.fromkeys(name for exam in exams for image in exam.images for name in image.columns)
    taken = {*own, *map(str.casefold, names)}
    headings = {}
    for name in names:
        heading = name
        if name.casefold() in own:
            while heading.casefold() in taken:
                heading = f"manifest_{heading}"
            taken.add(heading.casefold())
        headings[name] = heading
    return headings


def _exam_row(exam: ExamResult, headings: Mapping[str, str]) -> Row:
    row = _shared(exam, exam.images, headings) | _birads(exam.birads) | _vas(exam.vas)
    for breast in exam.breasts:
        values = _birads(breast.birads) | _vas(breast.vas)
        row |= {f"{_SIDES[breast.laterality]}_{name}": values.get(name) for name in _BREAST}
    return row | {"images": len(exam.images), "unfamiliar": exam.unfamiliar, "needs_review": bool(exam.review)}


def _image_rows(result: Result, headings: Mapping[str, str]) -> Iterator[Row]:
    for exam in result.exams:
        for image in exam.images:
            yield {
                **_shared(exam, [image], headings),
                **_birads(image.birads),
                **_vas(image.vas),
                "path": image.path,
                "laterality": image.laterality,
                "view": image.view,
                "weight": image.weight,
                "unfamiliar": image.unfamiliar,
                "vas_uncertainty": image.vas.uncertainty if image.vas else None,
                "window": image.window,
                "notes": _distinct(image.notes),
            }
    for item in result.skipped:
        yield {"path": item.path, "skipped": item.reason}


def _shared(exam: ExamResult, images: Sequence[ImageResult], headings: Mapping[str, str]) -> Row:
    return {
        "exam_id": exam.id,
        "patient_id": exam.patient_id,
        "study_date": exam.study_date,
        "age_years": exam.age_years,
        "manufacturer": _distinct(image.manufacturer for image in images),
        "kind": _distinct(image.kind for image in images),
        "review": _distinct(exam.review),
        **{
            heading: _ManifestCell(_distinct(image.columns.get(name) for image in images))
            for name, heading in headings.items()
        },
    }


def _birads(birads: BiradsResult | None) -> Row:
    if birads is None:
        return {}
    values: tuple[Cell, ...] = (
        birads.category,
        birads.dense,
        *(birads.probabilities[category] for category in CATEGORIES),
        birads.expected_category,
        "|".join(birads.prediction_set),
        *_calibration(birads),
    )
    return dict(zip(_BIRADS, values, strict=True))


def _vas(vas: VasResult | None) -> Row:
    if vas is None:
        return {}
    source = (vas.source, VAS_SOURCE_WORDING[vas.source], vas.readout)
    return dict(zip(_VAS, (vas.mean, vas.sd, *vas.interval, *_calibration(vas), *source), strict=True))


def _calibration(result: BiradsResult | VasResult) -> tuple[float, str]:
    return result.level, result.calibrated_on or "not calibrated"


def _distinct(values: Iterable[str | None]) -> str:
    return " | ".join(dict.fromkeys(filter(None, values)))


def _write(path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Excel needs the byte-order mark to read UTF-8."""
    lines = chain([columns], (map(row.get, columns) for row in rows))
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(map(_text, line) for line in lines)


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if not isinstance(cell, str):
        return str(round(cell, 7))
    number = isinstance(cell, _ManifestCell) and _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if _FORMULA.match(cell) and not number else cell
