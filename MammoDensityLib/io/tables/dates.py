"""Dates as people type them. Whether 03/04/2020 is in March or April is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from unicodedata import normalize

from ...errors import MammoDensityError

DATE_ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME = re.compile(r"[t ,:]+\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?$")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(\.0|[t ]?\d{6}(\.\d+)?)?")
_WORDS_AROUND = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b")
_SERIAL = re.compile(r"([2-5]\d{4})([.,]\d+)?")  # A spreadsheet's count of days, from 1954 on.
_DAY_ZERO = date(1899, 12, 30)
_YEARS = range(1900, 2100)


@dataclass(frozen=True)
class Dates:
    """``iso`` gives each cell that could be read as YYYY-MM-DD, and ``problems`` say why another could not."""

    iso: dict[str, str]
    problems: dict[str, str]
    ambiguous: set[str]


def check_date_order(order: str | None) -> None:
    if order is not None and order not in DATE_ORDERS:
        raise MammoDensityError(f"--date-order is dmy, mdy or ymd; found {order!r}.")


def read_dates(cells: Iterable[str], order: str | None = None) -> Dates:
    """One column. Without ``order``, its dates are read in the orders that fit them all, as 25/04/2020 fits one."""
    check_date_order(order)
    readings = {cell: _readings(cell) for cell in dict.fromkeys(cells)}
    open_ones = {cell: found for cell, found in readings.items() if found and "" not in found}
    proven = {name for found in open_ones.values() if len(found) == 1 for name in found}
    fitting = {  # Years of two digits and of four may have been typed by different people.
        short: {*DATE_ORDERS}.intersection(
            *(found for cell, found in open_ones.items() if _has_short_year(cell) == short)
        )
        for short in (False, True)
    }
    dates = Dates({}, {}, set())
    for cell, found in readings.items():
        orders = proven & found.keys() if len(proven) == 1 else set()
        orders = {order} if order else orders or fitting[_has_short_year(cell)] or {*DATE_ORDERS}
        days = {day for name, day in found.items() if name in orders or not name}
        if len(days) == 1:
            dates.iso[cell] = days.pop().isoformat()
        elif days:
            either = " or ".join(day.isoformat() for day in sorted(days))
            dates.ambiguous.add(cell)
            dates.problems[cell] = (
                f"is {cell!r}, which is ambiguous: {either}. Write YYYY-MM-DD. "
                f"On the command line, --date-order {' or '.join(sorted(orders & found.keys()))} settles it."
            )
        elif found:
            dates.problems[cell] = f"is {cell!r}, which is no date in the order {order}."
        else:
            dates.problems[cell] = f"is {cell!r}; expected a date such as 2020-01-31."
    return dates


def _has_short_year(cell: str) -> bool:
    return not re.search(r"(?<!\d)\d{4}(?!\d)", cell)


def may_be_a_date(text: str) -> bool:
    return bool(_readings(text))


def _readings(cell: str) -> dict[str, date]:
    """Every day that the cell can mean, by the order that it then has. The key is empty where that is plain."""
    text = _TIME.sub("", normalize("NFKC", cell).casefold())
    if serial := _SERIAL.fullmatch(text):
        return {"": _DAY_ZERO + timedelta(int(serial[1]))}
    compact = _COMPACT.fullmatch(text) or re.fullmatch(r"(\d\d)(\d\d)(\d\d)", text)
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
        if len(first) == len(second) == len(third) == 2:  # 20-01-31
            orders["ymd"] = (first, second, third)
    days = {name: day for name, fields in orders.items() if (day := _day(*fields))}
    return {name: day for name, day in days.items() if day <= date.today()} or days


def _day(year: str, month: str, day: str) -> date | None:
    with suppress(OverflowError, StopIteration, ValueError):
        named = (number for number, name in enumerate(_MONTHS, 1) if len(month) > 2 and name.startswith(month))
        century = (2000 if int(year) < 69 else 1900) if len(year) == 2 else 0  # as POSIX has it
        found = date(century + int(year), int(month) if month.isdigit() else next(named), int(day))
        return found if found.year in _YEARS else None
    return None
