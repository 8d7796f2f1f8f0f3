"""Measure a model, with or without a site profile, against your readers' labels."""

import argparse
from pathlib import Path

from .options import add_model_options, add_profile_option, analyzer_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--manifest", type=Path, required=True, metavar="TABLE", help="images with density, vas or percent_dense"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets metrics.json and report.html")
    parser.add_argument(
        "--by",
        action="extend",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="break the figures down by columns of the table, or by manufacturer, view, laterality or kind",
    )
    parser.add_argument(
        "--compare",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="another VAS model to set beside this one, such as a regression model; repeatable",
    )
    add_profile_option(parser)
    add_model_options(parser)


def run(options: argparse.Namespace) -> int:
    from .evaluation_summary import summary_text

    evaluation = analyzer_from(options).evaluate(options.manifest, options.out, by=options.by, compare=options.compare)
    print(f"{summary_text(evaluation)}\n\nWrote {options.out / 'metrics.json'} and {options.out / 'report.html'}")
    return 0
