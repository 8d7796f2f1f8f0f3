"""Measure a model, with or without a site profile, against your readers' labels."""

import argparse
from pathlib import Path

from .options import add_label_options, add_model_options, add_profile_option, analyzer_from, labelled_images


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, metavar="TABLE", help="images with density, vas or percent_dense")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets the figures, a page and exams.csv")
    parser.add_argument(
        "--by",
        action="extend",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="break the figures down by columns of the table, or by any that analyze writes",
    )
    parser.add_argument(
        "--compare",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="another model to set beside this one, as a folder or a name such as default-1; repeatable",
    )
    add_profile_option(parser)
    add_model_options(parser)
    add_label_options(parser)


def run(options: argparse.Namespace) -> int:
    from .evaluation_summary import summary_text

    (images, labels), out = labelled_images(options), options.out
    evaluation = analyzer_from(options).evaluate(images, out, by=options.by, compare=options.compare, **labels)
    print(f"{summary_text(evaluation)}\n\nWrote {out / 'metrics.json'} and {out / 'report.html'}, with exams.csv")
    return 0
