"""The manifest: a table with a row for each image."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ..errors import MammoDensityError
from ..results import Skipped
from .labels import assessment_note, is_missing, listed, parse_labels
from .mammogram import ImageInfo
from .tables import column_key, read_sheet
from .terms import is_displaced_view, side_of, view_of

_FIELDS = {column_key(name): name for name in ("path", "patient_id", "exam_id", "laterality", "view", "density", "vas")}
_READER = re.compile(r"vas(\d+)")
_LIKE_PATIENT = re.compile(r"(patient|pat|subject|participant)(id|no|nr|number)?|mrn")
_ROUNDED_BY_EXCEL = re.compile(r"\d([.,]\d+)?E\+\d\d", re.I)


@dataclass(frozen=True)
class Manifest:
    """``images`` hold only what the table says. ``fields`` are the contract's columns that it has.

    ``columns`` are its other columns, ``skipped`` its rows without a path, and ``notes`` remarks for the user.
    """

    path: Path
    images: tuple[ImageInfo, ...]
    fields: tuple[str, ...]
    columns: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


def read_manifest(path: str | os.PathLike[str], *, strict: bool = True) -> Manifest:
    """Raises :class:`MammoDensityError` with every row whose image, patient or side is in doubt.

    Unless ``strict``, those rows are left in ``problems``, for a caller that lists them with its own. A label that
    cannot be read never raises, since analysis needs none: see :func:`labels.label_problems`.
    """
    path = Path(path)
    sheet = read_sheet(path, required="path")
    fields, others = _columns(sheet.header, path)
    images, skipped, problems = [], [], []
    for number, cells in sheet.rows:
        if any(cells[len(sheet.header) :]):
            problems.append(
                f"Row {number}: it has more cells than the header's {len(sheet.header)}. Name every column, and put "
                "quotation marks around a value with a comma in it."
            )
            continue
        cells = cells + [""] * (len(sheet.header) - len(cells))
        row = {name: cells[index] for name, index in fields.items() if not is_missing(cells[index])}
        if "path" not in row:
            skipped.append(Skipped(f"{path}, row {number}", "has no path"))
            continue
        problems += [f"Row {number}: {problem}" for problem in _problems(row)]
        images.append(_info(row, number, {name: cells[index] for name, index in others.items()}, path.parent))
    if problems and (strict or not images):
        raise MammoDensityError(f"The table {path} has rows that cannot be used:\n{listed(problems)}")
    if not images:
        raise MammoDensityError(f"The table {path} has no row with a path under its header.")
    notes = () if "density" in fields else tuple(filter(None, [assessment_note(others)]))
    return Manifest(path, tuple(images), tuple(fields), tuple(others), tuple(skipped), notes, tuple(problems))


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
    patient = next((title for title in others if _LIKE_PATIENT.fullmatch(column_key(title))), None)
    if patient and "patient_id" not in fields:
        fields["patient_id"] = others[patient]
    return fields, others


def _problems(row: Mapping[str, str]) -> list[str]:
    problems = [
        f"{name} is {row[name]!r}, a long number that a spreadsheet has rounded. Format the column as text and "
        "enter it again."
        for name in ("patient_id", "exam_id")
        if _ROUNDED_BY_EXCEL.fullmatch(row.get(name, ""))
    ]
    if "laterality" in row and side_of(row["laterality"]) is None:
        problems.append(f"laterality is {row['laterality']!r}; expected L, R, left, right or nothing.")
    return problems


def _info(row: Mapping[str, str], number: int, columns: Mapping[str, str], folder: Path) -> ImageInfo:
    displaced = is_displaced_view(row.get("view"))
    return ImageInfo(
        _resolved(row["path"], folder),
        patient_id=row.get("patient_id"),
        exam_id=row.get("exam_id"),
        laterality=side_of(row.get("laterality")),
        view=view_of(row.get("view")),
        implant=displaced,
        implant_displaced=displaced,
        labels=parse_labels(row, number),
        columns=columns,
    )


def _resolved(cell: str, folder: Path) -> str:
    name = cell.strip('"')  # Explorer's "Copy as path" adds them
    if PureWindowsPath(name).is_absolute():
        return name
    return str(folder / os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH111  Path's raises on "~$a.png"
