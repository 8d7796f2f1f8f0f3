"""Fit a site profile to your own labelled exams."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..adaptation.methods import DEFAULT_RIDGE, METHODS, check_method
from ..categories import RESEARCH_ONLY
from ..errors import MammoDensityError
from ..writable import check_writable
from .options import add_model_options, analyzer_from
from .progress import progress_bar

if TYPE_CHECKING:
    from ..adaptation.fit import SiteFit
    from ..adaptation.summary import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="TABLE", help="images with density or vas")
    parser.add_argument("--out", type=Path, required=True, metavar="F", help="the profile to write, such as site.json")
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


def run(options: argparse.Namespace) -> int:
    check_method(options.method, options.ridge)
    if options.warm_start and options.method != "finetune":
        raise MammoDensityError("--warm-start goes with --method finetune.")
    check_writable(options.out)

    from ..adaptation.fit import fit_profile
    from ..adaptation.labelled import labelled_exams
    from ..adaptation.profile import write_profile
    from ..io.manifest import read_manifest
    from ..models.selection import model_folders

    manifest = read_manifest(options.manifest)
    model_files = (file for folder in model_folders(options.model).values() for file in folder.iterdir())
    _keep_inputs(options.out, [options.manifest, *model_files, *(Path(info.path) for info in manifest.images)])
    analyzer = analyzer_from(options)
    analyzer.check_resources()
    with progress_bar("Reading headers", "files") as progress:
        inventory = analyzer.scan_manifest(manifest, progress)
    exams = labelled_exams(inventory, analyzer.scorer.bundles)
    with progress_bar("Analysing") as progress:
        outputs = list(analyzer.outputs(exams, progress))
    fit = fit_profile(
        outputs,
        analyzer.models,
        name=options.name.strip() or options.out.stem,
        method=options.method,
        level=options.level,
        readout=analyzer.scorer.readout,
        ridge=options.ridge,
        warm_start=options.warm_start,
        skipped=inventory.skipped,
    )
    write_profile(options.out, fit.profile)
    print(_text(fit, manifest.notes, options.out))
    return 0


def _keep_inputs(out: Path, inputs: Iterable[Path]) -> None:
    if out.exists() and any(path.exists() and path.samefile(out) for path in inputs):
        raise MammoDensityError(f"--out would overwrite the input {out}. Name a new file, such as site.json.")


def _text(fit: "SiteFit", notes: Iterable[str], out: Path) -> str:
    from ..adaptation.summary import summarise_fit
    from ..reports.names import printable
    from ..reports.text_report import skipped_lines

    summary = summarise_fit(fit)
    blocks: list[Iterable[str]] = [*map(_lines, summary["tables"])]
    if fit.skipped:
        blocks.append(skipped_lines(fit.skipped))
    blocks += [[f"Warning: {warning}"] for warning in (*notes, *summary["warnings"])]
    blocks.append([f"Wrote {out}. Give it to analyze and evaluate as --profile.", RESEARCH_ONLY])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def _lines(table: "Table") -> Iterator[str]:
    rows = [table["header"], *table["rows"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield table["title"]
    for row in rows:
        yield "  " + "   ".join(map(str.ljust, row, widths)).rstrip()
    yield from (f"  {note}" for note in table["notes"])
