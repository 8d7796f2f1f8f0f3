"""Measure the density of exams."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from .options import add_model_options, add_profile_option, analyzer_from
from .progress import progress_bar

if TYPE_CHECKING:
    from ..analysis import Analyzer
    from ..io.exams import Inventory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="images, or folders to search")
    parser.add_argument("--manifest", type=Path, metavar="TABLE", help="instead of paths, a table with a path column")
    add_model_options(parser)
    add_profile_option(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tcp://HOST:8786")
    outputs = parser.add_argument_group(
        "outputs", "A journal beside them lets the same command go on where an interrupted run stopped."
    )
    outputs.add_argument("--json", type=_file, metavar="F", help="the whole result")
    outputs.add_argument("--csv", type=_file, metavar="F", help="a row for each exam, with NAME.skipped.csv beside it")
    outputs.add_argument("--csv-images", type=_file, metavar="F", help="a row for each file")
    outputs.add_argument("--html", type=_file, metavar="F", help="a self-contained report")
    outputs.add_argument("--sr", type=Path, metavar="DIR", help="a DICOM structured report for each exam")
    outputs.add_argument("--evidence", type=Path, metavar="DIR", help="a PNG of where the model sees dense tissue")


def run(options: argparse.Namespace) -> int:
    if bool(options.paths) == bool(options.manifest):
        raise MammoDensityError("Give either files and folders, or --manifest TABLE. --help lists the options.")
    from ..cohort.destinations import Destinations
    from ..cohort.to_files import RunToFiles
    from ..reports.text_report import summary_text

    to = Destinations(options.csv, options.json, options.csv_images, options.html, options.sr, options.evidence)
    model_files = (file for folder in options.model or () for file in folder.glob("*"))
    to.check(path for path in (*options.paths, options.manifest, options.profile, *model_files) if path)
    analyzer = analyzer_from(options, previews=bool(options.html))
    analyzer.check_resources()
    result, failures = RunToFiles(analyzer, to, progress_bar, _notify).run(_scan(analyzer, options))
    if result.exams:
        print(summary_text(result))
    if failures:
        raise MammoDensityError("\n".join(failures))
    return 0


def _file(text: str) -> Path:
    """An output replaces the file that a link points to, and not the link."""
    return Path(text).resolve() if os.path.islink(text) and os.path.isfile(text) else Path(text)  # noqa: PTH113, PTH114


def _scan(analyzer: "Analyzer", options: argparse.Namespace) -> "Inventory":
    with progress_bar("Reading headers", "files") as progress:
        if not options.manifest:
            return analyzer.scan(options.paths, progress)
        from ..io.manifest import read_manifest

        manifest = read_manifest(options.manifest)
        for note in manifest.notes:
            _notify(f"Note: {note}")
        return analyzer.scan_manifest(manifest, progress)


def _notify(remark: str) -> None:
    print(remark, file=sys.stderr)
