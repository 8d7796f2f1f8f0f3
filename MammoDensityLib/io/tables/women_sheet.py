"""A study's own sheet, with a row for each woman."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ...errors import MammoDensityError
from ..terms import side_of
from .cells import Broken, as_identifier, as_typed, cell_name, identifier_problem, is_missing, value_problem
from .dates import read_dates
from .labels import listed
from .sheet import Sheet, Table, column_key, names_the_patient, overflow_problem, read_sheet

UNKNOWN = "?"

_NOT_KNOWN = {
    "unknown",
    "unk",
    "uk",
    "notknown",
    "nk",
    "missing",
    "notrecorded",
    "notavailable",
    "tbd",
    "tbc",
    "pending",
}
_BOTH_SIDES = {"b", "both", "bilateral", "bilat", "lr", "rl"}
_NOT_A_CASE = {"no", "neither", "never", "control", "notapplicable"}
_CASE_TITLE = re.compile(r"(is)?(case|(breast)?cancer)(control)?(status)?")
_CASE = {"case", "cancer", "1", "yes", "y", "true"}
_CONTROL = {"control", "0", "no", "n", "false"}


class Woman(NamedTuple):
    """``id`` is empty for a row without one. ``side`` is L or R.

    ``date`` and ``side`` are empty where she has none, and ``UNKNOWN`` where she has one that cannot be used. Only
    a matched control has a ``case``: the ID of the woman whose side she has, or nothing if there is none.
    """

    id: str
    cells: Sequence[str] = ()
    date: str = ""
    side: str = ""
    case: str | None = None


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
    set_column: str | None = None,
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
    sets = _sets(sheet, _position(sheet, set_column), problems) if set_column else None
    if problems:
        raise MammoDensityError(f"The table {sheet.path} has rows that cannot be used:\n{listed(problems)}")
    if not any(ids):
        raise MammoDensityError(f"The table {sheet.path} has no ID in its column {sheet.header[key]}.")
    kept = [at for at, title in enumerate(sheet.header) if title or any(cells[at] for _, cells in sheet.rows)]
    women = [
        Woman(name, [name or cells[at] if at == key else as_typed(cells[at]) for at in kept], date, side)
        for (_, cells), name, date, side in zip(sheet.rows, ids, dates, sides, strict=True)
    ]
    cases = _cases(sheet)
    for at in (at for at, is_case in enumerate(cases) if is_case):  # An empty cell does not make a case a control.
        date, side = (
            own or UNKNOWN * bool(asked) for own, asked in ((dates[at], date_column), (sides[at], side_column))
        )
        women[at] = women[at]._replace(date=date, side=side)
    if sets:
        women = _with_sides_of_cases(women, sets, cases)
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


def _cases(sheet: Sheet) -> list[bool | None]:
    """Who is a case, by a column that says nothing else: one of "case" and "control", or Case with 1 and 0."""
    for at, title in enumerate(sheet.header):
        words = ["" if is_missing(cells[at]) else _loosely(cells[at]) for _, cells in sheet.rows]
        found = {*words} - {""}
        if found and found <= (_CASE | _CONTROL if _CASE_TITLE.fullmatch(column_key(title)) else {"case", "control"}):
            return [word in _CASE if word else None for word in words]
    return [None] * len(sheet.rows)


def _sets(sheet: Sheet, at: int, problems: list[str]) -> list[str]:
    for number, cells in sheet.rows:
        if not is_missing(cells[at]) and (problem := identifier_problem(cells[at])):
            problems.append(_problem(sheet, number, at, problem))
    return ["" if is_missing(cells[at]) else _loosely(as_identifier(cells[at])) for _, cells in sheet.rows]


def _with_sides_of_cases(women: Sequence[Woman], sets: Sequence[str], stated: Sequence[bool | None]) -> list[Woman]:
    """A case is who the sheet says is one, or else who has a side. A case without a set lends her ID to hers."""
    is_case = [bool(woman.side) if said is None else said for woman, said in zip(women, stated, strict=True)]
    by_set, by_id = defaultdict[str, list[Woman]](list), defaultdict[str, list[Woman]](list)
    for woman, name in compress(zip(women, sets, strict=True), is_case):
        (by_set[name] if name else by_id[_loosely(woman.id)]).append(woman)

    def control(woman: Woman, name: str) -> Woman:
        cases = (by_set.get(name) or by_id.get(name, [])) if name else []
        if len({case.side for case in cases}) != 1:
            return woman._replace(side=UNKNOWN, case="")
        return woman._replace(side=cases[0].side, case=min(case.id for case in cases))

    return [woman if case else control(woman, name) for woman, name, case in zip(women, sets, is_case, strict=True)]


def _dates(sheet: Sheet, at: int, order: str | None, problems: list[str]) -> list[str]:
    worded = {cells[at]: word for _, cells in sheet.rows if (word := _without_value(cells[at])) is not None}
    dates = read_dates((cells[at] for _, cells in sheet.rows if cells[at] not in worded), order)
    for number, cells in sheet.rows:
        if problem := value_problem(cells[at]) or dates.problems.get(cells[at]):
            problems.append(_problem(sheet, number, at, problem))
    return [dates.iso.get(cells[at]) or worded.get(cells[at], "") for _, cells in sheet.rows]


def _sides(sheet: Sheet, at: int, problems: list[str]) -> list[str]:
    sides = {cell: _side(cell) for cell in {cells[at] for _, cells in sheet.rows}}
    for number, cells in sheet.rows:
        unknown = f"is {cells[at]!r}; expected L, R, left, right, both or nothing." * (sides[cells[at]] is None)
        if problem := value_problem(cells[at]) or unknown:
            problems.append(_problem(sheet, number, at, problem))
    return [sides[cells[at]] or "" for _, cells in sheet.rows]


def _side(cell: str) -> str | None:
    return UNKNOWN if column_key(cell) in _BOTH_SIDES else side_of(cell) or _without_value(cell)


def _without_value(cell: str) -> str | None:
    """Empty for a cell that says "she has none", and ``UNKNOWN`` for one that says "she has one"."""
    if {*cell} == {"?"} or column_key(cell) in _NOT_KNOWN:
        return UNKNOWN
    return "" if is_missing(cell) or column_key(cell) in _NOT_A_CASE else None


def _uncomputed(sheet: Sheet) -> list[str]:
    for number, cells in sheet.rows:
        if Broken in map(type, cells):
            for at, cell in enumerate(cells[: len(sheet.header)]):
                if isinstance(cell, Broken) and not cell:
                    return [f"Cells of {sheet.path} come out empty. {_problem(sheet, number, at, cell.problem)}"]
    return []
