"""Fit a site profile to your own labelled exams, or to your percentages of a, b, c and d."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..adaptation.methods import DEFAULT_RIDGE, METHODS
from ..categories import RESEARCH_ONLY
from .options import add_label_options, add_model_options, analyzer_from, labelled_images

if TYPE_CHECKING:
    from ..adaptation.summary import Adaptation, Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--manifest",
        type=Path,
        metavar="TABLE",
        help="images with density, vas, percent_dense or tissue_mask; with --mix, any",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="F", help="the profile to write, such as site.json")
    parser.add_argument(
        "--mix",
        nargs="+",
        metavar="A/B/C/D",
        help="calibrate without labels: your site's percentages of a, b, c and d, such as 10/40/40/10",
    )
    parser.add_argument(
        "--name", default="", help="your site, as results will name it (default: the profile's file name)"
    )
    parser.add_argument(
        "--method",
        choices=METHODS,
        default="auto",
        help="how to adapt BI-RADS (default: auto, which changes the model only on cross-validated evidence)",
    )
    parser.add_argument(
        "--ridge",
        type=float,
        default=DEFAULT_RIDGE,
        help="pull of vector and matrix calibration towards the identity; 0 is the paper's (default: %(default)g)",
    )
    parser.add_argument("--warm-start", action="store_true", help="finetune from the model's own last layer")
    add_model_options(parser)
    add_label_options(parser)


def run(options: argparse.Namespace) -> int:
    images, labels = labelled_images(options, need_labels=not options.mix)
    adaptation = analyzer_from(options).adapt(
        images,
        options.out,
        mix=options.mix and " ".join(options.mix),
        method=options.method,
        name=options.name,
        ridge=options.ridge,
        warm_start=options.warm_start,
        **labels,
    )
    print(_text(adaptation))
    return 0


def _text(adaptation: "Adaptation") -> str:
    from ..reports.names import printable
    from ..reports.text_report import skipped_lines

    blocks: list[Iterable[str]] = [*map(_lines, adaptation.tables)]
    if adaptation.skipped:
        blocks.append(skipped_lines(adaptation.skipped))
    blocks += [[f"Warning: {warning}"] for warning in adaptation.warnings]
    blocks.append([f"Wrote {adaptation.path}, which analyze and evaluate take as --profile.", RESEARCH_ONLY])
    blocks.append(["Verdict", *(f"  {line}" for line in adaptation.verdict.splitlines())])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def _lines(table: "Table") -> Iterator[str]:
    rows = [table["header"], *table["rows"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield table["title"]
    for row in rows:
        yield "  " + "   ".join(map(str.ljust, row, widths)).rstrip()
    yield from (f"  {note}" for note in table["notes"])
