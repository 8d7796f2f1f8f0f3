"""A study's own sheet, with a row for each woman."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ...errors import MammoDensityError
from ..terms import side_of
from .cells import Broken, as_identifier, as_typed, cell_name, identifier_problem, is_missing, value_problem
from .dates import read_dates
from .labels import listed
from .sheet import Sheet, Table, column_key, names_the_patient, overflow_problem, read_sheet

_NO_SINGLE_SIDE = {"b", "both", "bilateral", "bilat", "lr", "rl", "unknown"}
_NO_SIDE = {"no", "neither", "control", "notapplicable"}


class Woman(NamedTuple):
    """``id`` is empty for a row without one. ``side`` is L or R, ? for both or unknown, and empty for none."""

    id: str
    cells: Sequence[str] = ()
    date: str = ""
    side: str = ""


@dataclass(frozen=True)
class WomenSheet:
    path: Path
    titles: list[str]
    id_title: str
    women: list[Woman]
    notes: list[str]


def read_women(
    table: Table,
    id_column: str | None = None,
    *,
    date_column: str | None = None,
    side_column: str | None = None,
    date_order: str | None = None,
) -> WomenSheet:
    """Raises :class:`MammoDensityError` with every row whose woman, date or side is in doubt."""
    if id_column is None:
        sheet = read_sheet(table, "patient_id, or one that --join-on names", names_the_patient)
        titles = [*filter(names_the_patient, sheet.header)]
        id_column = next((title for title in titles if column_key(title) == "patientid"), titles[0])
    else:
        sheet = read_sheet(table, id_column)
    width = len(sheet.header)
    problems = [overflow_problem(number, sheet) for number, cells in sheet.rows if any(cells[width:])]
    for _, cells in sheet.rows:
        cells += [""] * (width - len(cells))
    key = _position(sheet, id_column)
    ids = _identifiers(sheet, key, problems)
    dates = _dates(sheet, _position(sheet, date_column), date_order, problems) if date_column else [""] * len(ids)
    sides = _sides(sheet, _position(sheet, side_column), problems) if side_column else [""] * len(ids)
    if problems:
        raise MammoDensityError(f"The table {sheet.path} has rows that cannot be used:\n{listed(problems)}")
    if not any(ids):
        raise MammoDensityError(f"The table {sheet.path} has no ID in its column {sheet.header[key]}.")
    kept = [at for at, title in enumerate(sheet.header) if title or any(cells[at] for _, cells in sheet.rows)]
    women = [
        Woman(name, [name or cells[at] if at == key else as_typed(cells[at]) for at in kept], date, side)
        for (_, cells), name, date, side in zip(sheet.rows, ids, dates, sides, strict=True)
    ]
    titles = _distinct_titles(sheet.header)
    return WomenSheet(sheet.path, [titles[at] for at in kept], titles[key], women, _uncomputed(sheet))


def match_ids(names: Collection[str], patients: Collection[str]) -> dict[str, str]:
    """The patient of each name that has one.

    A spreadsheet drops leading zeros, so what is left on both sides is matched without them, letter case and
    spaces, where that gives only one candidate on each side.
    """
    matched = {name: name for name in names if name in patients}
    left: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, texts in enumerate((names, patients)):
        for text in texts:
            if text not in matched:
                left[_loosely(text)][side].append(text)
    return matched | {ours[0]: theirs[0] for ours, theirs in left.values() if len(ours) == len(theirs) == 1}


def _loosely(name: str) -> str:
    return re.sub(r"^0+(?=.)|(?<=\d)\.0$", "", "".join(normalize("NFKC", name).casefold().split()))


def _position(sheet: Sheet, title: str) -> int:
    exact = [at for at, own in enumerate(sheet.header) if own == title.strip()]
    found = exact or [at for at, own in enumerate(sheet.header) if own and column_key(own) == column_key(title)]
    if len(found) != 1:
        raise MammoDensityError(
            f"The table {sheet.path} has {len(found) or 'no'} columns called {title}; expected one. "
            f"Its columns are: {', '.join(filter(None, sheet.header))[:300]}."
        )
    return found[0]


def _distinct_titles(header: Sequence[str]) -> list[str]:
    titles: dict[str, None] = {}
    for number, title in enumerate(header, 1):
        title = title or f"({number})"
        while title in titles:
            title = f"{title} ({number})"
        titles[title] = None
    return [*titles]


def _problem(sheet: Sheet, number: int, at: int, problem: str) -> str:
    return f"Row {number}: {sheet.header[at]} {problem.removesuffix('.')} (cell {cell_name(number, at)})."


def _identifiers(sheet: Sheet, at: int, problems: list[str]) -> list[str]:
    ids, first_rows, repeats = [], dict[str, int](), defaultdict(list)
    for number, cells in sheet.rows:
        if problem := identifier_problem(cells[at]):
            problems.append(_problem(sheet, number, at, problem))
        name = "" if problem or is_missing(cells[at]) else as_identifier(cells[at])
        if name and first_rows.setdefault(name, number) != number:
            repeats[name].append(number)
        ids.append(name)
    for name, numbers in repeats.items():
        rows = ", ".join(map(str, [first_rows[name], *numbers[:20]])) + ", ..." * (len(numbers) > 20)
        problems.append(f"Rows {rows}: {sheet.header[at]} {name!r} is repeated; expected one row for each woman.")
    return ids


def _dates(sheet: Sheet, at: int, order: str | None, problems: list[str]) -> list[str]:
    dates = read_dates((cells[at] for _, cells in sheet.rows if not is_missing(cells[at])), order)
    for number, cells in sheet.rows:
        if problem := value_problem(cells[at]) or dates.problems.get(cells[at]):
            problems.append(_problem(sheet, number, at, problem))
    return [dates.iso.get(cells[at], "") for _, cells in sheet.rows]


def _sides(sheet: Sheet, at: int, problems: list[str]) -> list[str]:
    sides = {cell: _side(cell) for cell in {cells[at] for _, cells in sheet.rows}}
    for number, cells in sheet.rows:
        unknown = f"is {cells[at]!r}; expected L, R, left, right, both or nothing." * (sides[cells[at]] is None)
        if problem := value_problem(cells[at]) or unknown:
            problems.append(_problem(sheet, number, at, problem))
    return [sides[cells[at]] or "" for _, cells in sheet.rows]


def _side(cell: str) -> str | None:
    if cell == "?" or column_key(cell) in _NO_SINGLE_SIDE:
        return "?"
    return "" if is_missing(cell) or column_key(cell) in _NO_SIDE else side_of(cell)


def _uncomputed(sheet: Sheet) -> list[str]:
    for number, cells in sheet.rows:
        if Broken in map(type, cells):
            for at, cell in enumerate(cells[: len(sheet.header)]):
                if isinstance(cell, Broken) and not cell:
                    return [f"Cells of {sheet.path} come out empty. {_problem(sheet, number, at, cell.problem)}"]
    return []
