"""The options that turn a folder and a sheet into a study's table."""

import argparse
from pathlib import Path
from typing import Any

_KEYWORDS = (
    *("pattern", "date_order", "join", "join_on"),
    *("exam", "before", "opposite", "matched_on", "views", "decisions"),
)


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 03/04/2020")
    add = parser.add_argument_group("one row a woman", "These shape the table of --csv-patients.").add_argument
    add("--join", type=Path, metavar="SHEET", help="your own table, with a row for each woman")
    add("--join-on", metavar="COLUMN", help="its column of patient IDs (default: patient_id)")
    add("--exam", type=str.lower, choices=("first", "last"), help="which of her exams (default: first)")
    add("--before", metavar="COLUMN", help="the nearest exam before this date in the sheet; without one, --exam's")
    add("--opposite", metavar="COLUMN", help="only the breast opposite this side in the sheet; without one, both")
    add("--matched-on", metavar="COLUMN", help="the matched set; --opposite gives each control the side of her case")
    add("--views", type=str.upper, choices=("CC", "MLO"), help="only these views")
    add("--decisions", type=Path, metavar="F", help="a reading list's decisions (default: those beside --json)")


def study_keywords(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _KEYWORDS if name in options}
