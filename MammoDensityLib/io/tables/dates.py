"""Dates as people type them. Whether 03/04/2020 is in March or April is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from unicodedata import normalize

from ...errors import MammoDensityError

DATE_ORDERS = ("dmy", "mdy")

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME = re.compile(r"[t ,:]+\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?$")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(\.0|[t ]?\d{6}(\.\d+)?)?")
_WORDS_AROUND = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b")
_YEARS = range(1900, 2100)


@dataclass(frozen=True)
class Dates:
    """``iso`` gives each cell that could be read as YYYY-MM-DD, and ``problems`` say why another could not."""

    iso: dict[str, str]
    problems: dict[str, str]


def check_date_order(order: str | None) -> None:
    if order is not None and order not in DATE_ORDERS:
        raise MammoDensityError(f"--date-order is dmy or mdy; found {order!r}.")


def read_dates(cells: Iterable[str], order: str | None = None) -> Dates:
    """One column. Without ``order``, a date such as 25/04/2020 settles it for the others, unless one disagrees."""
    check_date_order(order)
    readings = {cell: _readings(cell) for cell in dict.fromkeys(cells)}
    if order is None:
        settled = {name for found in readings.values() if len(found) == 1 for name in found if name in DATE_ORDERS}
        order = settled.pop() if len(settled) == 1 else None
    dates = Dates({}, {})
    for cell, found in readings.items():
        days = {found[order]} if order in found else {*found.values()}
        if order and order not in found and found.keys() & DATE_ORDERS:
            dates.problems[cell] = f"is {cell!r}, which is no date in the order {order}."
        elif len(days) == 1:
            dates.iso[cell] = days.pop().isoformat()
        elif days:
            either = " or ".join(day.isoformat() for day in sorted(days))
            dates.problems[cell] = (
                f"is {cell!r}, which is ambiguous: {either}. Write YYYY-MM-DD. "
                "On the command line, --date-order dmy or mdy settles it."
            )
        elif re.fullmatch(r"[2-5]\d{4}(\.\d+)?", cell):
            dates.problems[cell] = f"is {cell!r}, a spreadsheet's count of days. Format the column as a date."
        else:
            dates.problems[cell] = f"is {cell!r}; expected a date such as 2020-01-31."
    return dates


def _readings(cell: str) -> dict[str, date]:
    """Every day that the cell can mean, by the order that it then has. The key is empty where that is plain."""
    text = _TIME.sub("", normalize("NFKC", cell).casefold())
    compact = _COMPACT.fullmatch(text)
    parts = compact.groups()[:3] if compact else re.findall(r"[0-9]+|[a-z]+", _WORDS_AROUND.sub("", text))
    if len(parts) != 3:
        return {}
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        orders = {"": (first, second, third)}
    elif first.isalpha() or second.isalpha():
        orders = {"": (third, first, second) if first.isalpha() else (third, second, first)}
    else:
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if len(third) == 2 and "-" in text:  # 20-01-31
            orders["ymd"] = (first, second, third)
    return {name: day for name, fields in orders.items() if (day := _day(*fields))}


def _day(year: str, month: str, day: str) -> date | None:
    with suppress(OverflowError, StopIteration, ValueError):
        named = (number for number, name in enumerate(_MONTHS, 1) if len(month) > 2 and name.startswith(month))
        century = (2000 if int(year) < 69 else 1900) if len(year) == 2 else 0  # as POSIX has it
        found = date(century + int(year), int(month) if month.isdigit() else next(named), int(day))
        return found if found.year in _YEARS else None
    return None
