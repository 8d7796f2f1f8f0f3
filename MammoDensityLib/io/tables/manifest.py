"""The manifest: a table with a row for each image."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

from ...errors import MammoDensityError
from ...results import Skipped
from ..mammogram import ImageInfo
from ..terms import is_displaced_view, side_in_view, side_of, view_of
from .cells import as_identifier, as_typed, cell_name, identifier_problem, is_missing, value_problem
from .dates import read_dates
from .labels import assessment_note, listed, parse_labels
from .sheet import Sheet, Table, column_key, names_the_patient, overflow_problem, read_sheet

_FIELDS = {column_key(name): name for name in ("path", "patient_id", "exam_id", "laterality", "view", "density", "vas")}
_DETAILS = {column_key(name): name for name in ("study_date", "spacing_mm", "tissue_mask", "implant")}
_READER = re.compile(r"vas(\d+)")
_LENGTH = r"(\d*[.,]?\d+(?:e-\d+)?)\s*(?:mm)?"
_SPACING = re.compile(rf"[\[(]?{_LENGTH}(?:\s*[\\x\u00d7;/, ]\s*{_LENGTH})?[\])]?")
_PIXEL_MM = (0.005, 5)
_STATED = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "present"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0", "absent"), False
)


@dataclass(frozen=True)
class Manifest:
    """``images`` hold only what the table says. ``fields`` are its columns that name or label an image.

    ``columns`` are the others, which pass through, ``skipped`` its rows without a path, and ``notes`` remarks for
    the user. ``ambiguous_dates`` says, by row, which dates were left unused since they can be read in two ways.
    """

    path: Path
    images: tuple[ImageInfo, ...]
    fields: tuple[str, ...]
    columns: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    ambiguous_dates: Mapping[int, str] = field(default_factory=dict)


def read_manifest(table: Table, *, strict: bool = True, date_order: str | None = None) -> Manifest:
    """Raises :class:`MammoDensityError` with every row whose image, patient or side is in doubt.

    Unless ``strict``, those rows are left in ``problems``, for a caller that lists them with its own. A label that
    cannot be read never raises, since analysis needs none: see :func:`labels.label_problems`. Nor does a date, a
    pixel size or an implant's cell: it is left unused, with a note.
    """
    return manifest_of(read_sheet(table, required="path"), strict=strict, date_order=date_order)


def manifest_of(sheet: Sheet, *, strict: bool = True, date_order: str | None = None) -> Manifest:
    path = sheet.path
    fields, others = _columns(sheet.header, path)
    details = _Details(sheet, others, date_order)
    images, skipped, problems, pathless = [], [], [], []
    for number, cells in sheet.rows:
        if any(cells[len(sheet.header) :]):
            problems.append(overflow_problem(number, sheet))
            continue
        cells = cells + [""] * (len(sheet.header) - len(cells))
        row = {name: cells[index] for name, index in fields.items()}
        if (problem := value_problem(row["path"])) or is_missing(row["path"]):
            reason = f"has no path: cell {cell_name(number, fields['path'])} {problem}" if problem else "has no path"
            skipped.append(Skipped(f"{path}, row {number}", reason))
            pathless += [f"Row {number} {reason}"] if problem else []
            continue
        for name, problem in _problems(row):
            problems.append(
                f"Row {number}: {name} {problem.removesuffix('.')} (cell {cell_name(number, fields[name])})."
            )
        info = _info(row, number, {name: as_typed(cells[index]) for name, index in others.items()}, path.parent)
        images.append(details.added(info, cells, number))
    if (problems and strict) or (not images and problems + pathless):
        raise MammoDensityError(f"The table {path} has rows that cannot be used:\n{listed(problems + pathless)}")
    if not images:
        raise MammoDensityError(f"The table {path} has no row with a path under its header.")
    notes = (*filter(None, [None if "density" in fields else assessment_note(others)]), *details.notes())
    found = tuple(images), tuple(fields), tuple(others), tuple(skipped)
    return Manifest(path, *found, notes, tuple(problems), details.ambiguous_dates)


def _columns(header: Sequence[str], path: Path) -> tuple[dict[str, int], dict[str, int]]:
    """The positions of the contract's columns and of the others."""
    fields: dict[str, int] = {}
    others: dict[str, int] = {}
    for index, title in enumerate(header):
        key = column_key(title)
        name = f"vas_{int(reader[1])}" if (reader := _READER.fullmatch(key)) else _FIELDS.get(key)
        if name in fields:
            raise MammoDensityError(
                f"The table {path} has two columns that mean {name}: numbers {fields[name] + 1} and {index + 1}. "
                "Rename or remove one."
            )
        if name:
            fields[name] = index
        elif title:
            others[f"{title} ({index + 1})" if title in others else title] = index
    # Without its patient, an exam called "1" or "baseline" would gather the images of every woman.
    patient = next(filter(names_the_patient, others), None)
    if patient and "patient_id" not in fields:
        fields["patient_id"] = others[patient]
    return fields, others


def _problems(row: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name in ("patient_id", "exam_id"):
        if problem := identifier_problem(row.get(name, "")):
            yield name, problem
    side = row.get("laterality", "")
    if problem := value_problem(side):
        yield "laterality", problem
    elif not is_missing(side) and side_of(side) is None:
        yield "laterality", f"is {side!r}; expected L, R, left, right or nothing."
    if problem := value_problem(row.get("view", "")):
        yield "view", problem
    elif {side_of(side), side_in_view(row.get("view"))} == {"L", "R"}:
        yield "view", f"is {row['view']!r}, but laterality is {side!r}. Correct one of them."


def _info(row: Mapping[str, str], number: int, columns: Mapping[str, str], folder: Path) -> ImageInfo:
    given = {name: as_identifier(cell) for name, cell in row.items() if not is_missing(cell)}
    displaced = is_displaced_view(given.get("view"))
    return ImageInfo(
        _resolved(given["path"], folder),
        patient_id=given.get("patient_id"),
        exam_id=given.get("exam_id"),
        laterality=side_of(given.get("laterality")) or side_in_view(given.get("view")),
        view=view_of(given.get("view")),
        implant=displaced,
        implant_displaced=displaced,
        labels=parse_labels(row, number),
        columns=columns,
    )


class _Details:
    """The columns that describe an image and also pass through. Of two with one name, the first counts."""

    def __init__(self, sheet: Sheet, others: Mapping[str, int], date_order: str | None) -> None:
        self._folder = sheet.path.parent
        self._places = {
            _DETAILS[key]: index
            for title, index in reversed([*others.items()])
            if (key := column_key(title)) in _DETAILS
        }
        at = self._places.get("study_date")
        cells = [] if at is None else [cell for _, row in sheet.rows for cell in row[at : at + 1]]
        self._dates = read_dates(cells, date_order)
        self._unread: dict[str, list[str]] = {}
        self.ambiguous_dates: dict[int, str] = {}

    def added(self, info: ImageInfo, cells: Sequence[str], number: int) -> ImageInfo:
        values: dict[str, Any] = {}
        for name, index in self._places.items():
            cell = cells[index]
            problem = value_problem(cell)
            if not (problem or is_missing(cell)):
                value, problem = self._read(name, cell)
                values |= {} if problem else {name: value}
            if problem:
                self._unread.setdefault(name, []).append(f"Row {number}: {name} {problem}")
            if name == "study_date" and cell in self._dates.ambiguous:
                self.ambiguous_dates[number] = self._unread[name][-1]
        return replace(info, **values, implant_stated="implant" in values) if values else info

    def notes(self) -> Iterator[str]:
        for name, problems in sorted(self._unread.items()):
            rows = f"{len(problems):,} row{'s' * (len(problems) > 1)}"
            yield f"The table's {name} was not used in {rows}. {problems[0]}"

    def _read(self, name: str, cell: str) -> tuple[object, str | None]:
        if name == "study_date":
            return self._dates.iso.get(cell), self._dates.problems.get(cell)
        if name == "tissue_mask":
            return _resolved(as_identifier(cell), self._folder), None
        text = normalize("NFKC", cell).casefold()
        if name == "implant":
            return _STATED.get(text), None if text in _STATED else f"is {cell!r}; expected yes or no."
        spacing = _spacing(text)
        return spacing, None if spacing else f"is {cell!r}; expected a pixel's size in mm, as 0.07 or 0.07x0.08."


def _spacing(text: str) -> tuple[float, float] | None:
    if not (match := _SPACING.fullmatch(text)):
        return None
    rows, columns = (float(size.replace(",", ".")) for size in (match[1], match[2] or match[1]))
    return (rows, columns) if all(_PIXEL_MM[0] <= size <= _PIXEL_MM[1] for size in (rows, columns)) else None


def _resolved(cell: str, folder: Path) -> str:
    name = cell.strip('"')  # Explorer's "Copy as path" adds them
    if PureWindowsPath(name).is_absolute():
        return name
    return str(folder / os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH111  Path's raises on "~$a.png"
