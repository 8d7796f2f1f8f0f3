"""Measure the density of exams."""

import argparse
from pathlib import Path

from .options import add_model_options, add_profile_option, analyzer_from
from .progress import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--manifest", type=Path, metavar="TABLE")
    parser.add_argument("--json", type=Path, metavar="F")
    add_model_options(parser)
    add_profile_option(parser)


def run(options: argparse.Namespace) -> int:
    from ..io.manifest import read_manifest
    from .summary import summary_text

    analyzer = analyzer_from(options)
    manifest = options.manifest
    inventory = analyzer.scan_manifest(read_manifest(manifest)) if manifest else analyzer.scan(options.paths)
    with progress_bar("Analysing") as progress:
        result = analyzer.run(inventory, progress)
    print(summary_text(result))
    if options.json:
        from ..reports.json_report import write_json

        write_json(result, options.json)
    return 0 if result.exams else 1
