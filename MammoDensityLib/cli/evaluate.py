"""Measure a model, with or without a site profile, against your readers' labels."""

import argparse
from pathlib import Path

from .options import add_model_options, add_profile_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="TABLE", help="images, with density or vas")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets metrics.json and report.html")
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="break the figures down by a column of the table, or by manufacturer, view, laterality or kind; repeatable",
    )
    add_profile_option(parser)
    add_model_options(parser)


def run(options: argparse.Namespace) -> int:
    raise NotImplementedError
