"""Measure a model, with or without a site profile, against your readers' labels."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..writable import check_writable
from .options import add_model_options, add_profile_option, analyzer_from
from .progress import progress_bar

if TYPE_CHECKING:
    from ..analysis import Analyzer
    from ..evaluation.metrics import Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="TABLE", help="images, with density or vas")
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
    metrics_path, report_path = options.out / "metrics.json", options.out / "report.html"
    inputs = {path.resolve() for path in (options.manifest, options.profile) if path}
    for path in (metrics_path, report_path):
        if path.resolve() in inputs:
            raise MammoDensityError(f"{path} is an input, and would be overwritten. Choose another folder for --out.")
        check_writable(path)
    evaluation = _evaluate(options)

    from ..evaluation.metrics import write_metrics
    from ..reports.evaluation_report import write_report
    from .evaluation_summary import summary_text

    write_metrics(evaluation, metrics_path)
    write_report(evaluation, report_path)
    print(f"{summary_text(evaluation)}\n\nWrote {metrics_path} and {report_path}")
    return 0


def _evaluate(options: argparse.Namespace) -> "Evaluation":
    from ..evaluation.breakdown import check_group_count, find_columns
    from ..evaluation.collect import Collector
    from ..evaluation.metrics import evaluate
    from ..evaluation.selection import has_label, select
    from ..io.manifest import read_manifest

    manifest = read_manifest(options.manifest)
    columns = find_columns(options.by, manifest.columns)
    analyzer = analyzer_from(options)
    others = [_other_model(options, folder) for folder in dict.fromkeys(options.compare)]
    analyzer.check_resources()
    with progress_bar("Reading headers", "files") as progress:
        selection = select(analyzer.scan_manifest(manifest, progress), analyzer.scorer.bundles, manifest.notes)
    for column in columns:
        check_group_count(column, selection.exams)
    with_vas = [exam for exam in selection.exams if has_label(exam, "vas")]
    if others and not (with_vas and "vas" in analyzer.scorer.bundles):
        raise MammoDensityError("--compare compares VAS models: it needs VAS labels, and a --model with a VAS head.")

    collector = Collector(analyzer.scorer, columns)
    with progress_bar("Analysing") as progress:
        for exam in analyzer.outputs(selection.exams, progress):
            collector.add(exam)
    for other in others:
        with progress_bar("Comparing") as progress:
            collector.compare_with(other.scorer.bundles["vas"], other.outputs(with_vas, progress))
    return evaluate(collector, selection, analyzer.summary)


def _other_model(options: argparse.Namespace, folder: Path) -> "Analyzer":
    other = analyzer_from(argparse.Namespace(**vars(options) | {"model": [folder], "profile": None, "readout": None}))
    if "vas" not in other.scorer.bundles:
        raise MammoDensityError(f"--compare takes a VAS model; {folder} has no VAS head.")
    return other
