"""Fit a site profile to your own labelled exams."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..adaptation.methods import DEFAULT_RIDGE, METHODS, check_method
from ..categories import RESEARCH_ONLY
from ..errors import MammoDensityError
from .options import add_model_options, analyzer_from
from .progress import progress_bar

if TYPE_CHECKING:
    from ..adaptation.summary import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="TABLE", help="images with density or vas")
    parser.add_argument("--out", type=Path, required=True, metavar="F", help="the profile to write, such as site.json")
    parser.add_argument("--name", help="your site, as results will name it (default: the profile's file name)")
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


def run(options: argparse.Namespace) -> int:
    from ..adaptation.fit import fit_profile
    from ..adaptation.labelled import labelled_exams
    from ..adaptation.profile import write_profile
    from ..adaptation.summary import summarise_fit
    from ..io.manifest import read_manifest
    from .summary import skipped_lines

    check_method(options.method, options.ridge)
    if options.warm_start and options.method != "finetune":
        raise MammoDensityError("--warm-start goes with --method finetune.")
    analyzer = analyzer_from(options)
    inventory = analyzer.scan_manifest(read_manifest(options.manifest))
    exams = labelled_exams(inventory, analyzer.scorer.bundles)
    with progress_bar("Analysing") as progress:
        outputs = list(analyzer.outputs(exams, progress))
    fit = fit_profile(
        outputs,
        analyzer.models,
        name=options.name or options.out.stem,
        method=options.method,
        level=options.level,
        readout=analyzer.scorer.readout,
        ridge=options.ridge,
        warm_start=options.warm_start,
        skipped=inventory.skipped,
    )
    write_profile(options.out, fit.profile)

    summary = summarise_fit(fit)
    blocks = [*map(_lines, summary["tables"])]
    if fit.skipped:
        blocks.append(skipped_lines(fit.skipped))
    blocks += [iter([f"Warning: {warning}"]) for warning in summary["warnings"]]
    blocks.append(iter([f"Wrote {options.out}. Give it to analyze and evaluate as --profile.", RESEARCH_ONLY]))
    print("\n\n".join("\n".join(block) for block in blocks))
    return 0


def _lines(table: "Table") -> Iterator[str]:
    rows = [table["header"], *table["rows"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield table["title"]
    for row in rows:
        yield "  " + "   ".join(map(str.ljust, row, widths)).rstrip()
    yield from (f"  {note}" for note in table["notes"])
