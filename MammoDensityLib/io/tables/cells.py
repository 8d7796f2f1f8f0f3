"""A table's cells are text. Some carry more: what a number format shows, or why they hold no value."""

import re

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown", "-", "--", "\u2013", "\u2014", "?", "."}
# As a CSV file keeps them, in any language: #REF!, #NAME?, #N/A, #NV, the #### of a narrow column, Err:502.
_ERROR = re.compile(r"#([^\W\d]|[\u00a1\u00bf/ .0])+[!?]|#(\w/[^\W\d]|NV|GETTING_DATA|#{2,})|Err:\d{3}")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d", re.I)
_LIKE_A_CODE = re.compile(r"0\d|[^\W\d].*\d|.*\d[^\d.,]+\d")


class Formatted(str):
    """A value that its number format shows as something else, such as 1 as A001."""

    shown: str


class Broken(str):
    """A cell with no value to be had. ``problem`` completes "patient_id ..."."""

    problem: str


def formatted(value: str, shown: str) -> str:
    if shown == value:
        return value
    cell = Formatted(value)
    cell.shown = shown
    return cell


def broken(text: str, problem: str) -> Broken:
    cell = Broken(text)
    cell.problem = problem
    return cell


def trimmed(text: str) -> str:
    """Without the spaces around it, and without the ``="007"`` that keeps leading zeros in Excel."""
    text = text.strip().strip("\u200b\ufeff")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def as_identifier(cell: str) -> str:
    """What the spreadsheet shows."""
    return cell.shown if isinstance(cell, Formatted) else str(cell)


def as_typed(cell: str) -> str:
    """A code as it is shown (A001), and a quantity without its unit or rounding (70.25 for "70 kg")."""
    return cell.shown if isinstance(cell, Formatted) and _LIKE_A_CODE.match(cell.shown) else str(cell)


def value_problem(cell: str) -> str | None:
    """Why a cell that may be left empty cannot be used. #N/A is how a spreadsheet says "missing"."""
    return None if cell.casefold() == "#n/a" else _error(cell)


def identifier_problem(cell: str) -> str | None:
    """Why a cell names neither one woman nor none."""
    if _ROUNDED.fullmatch(cell):
        return f"is {cell!r}, a long number that has been rounded. Keep the column as text, and enter or read it again."
    return _error(cell)


def cell_name(row: int, column: int) -> str:
    """Such as B7. ``column`` counts from 0."""
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


def _error(cell: str) -> str | None:
    if isinstance(cell, Broken):
        return cell.problem
    return f"is {cell}, a spreadsheet's error. Correct it." if _ERROR.fullmatch(cell) else None
