"""Measure the density of exams."""

import argparse
import os
from pathlib import Path

from ..errors import MammoDensityError
from .options import add_model_options, add_profile_option, analyzer_from
from .study_options import add_study_options, study_keywords

_OUTPUTS = ("json", "csv", "csv_images", "csv_patients", "html", "sr", "evidence", "masks", "gallery")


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
    outputs.add_argument("--csv-patients", type=_file, metavar="F", help="a row for each woman")
    outputs.add_argument("--html", type=_file, metavar="F", help="a self-contained report")
    outputs.add_argument("--sr", type=Path, metavar="DIR", help="a DICOM structured report for each exam")
    outputs.add_argument("--evidence", type=Path, metavar="DIR", help="a PNG of where the model sees dense tissue")
    outputs.add_argument("--masks", type=Path, metavar="DIR", help="each image's tissue mask, as .seg.nrrd")
    outputs.add_argument("--gallery", type=Path, metavar="DIR", help="pages of all outlines, the oddest exams first")
    add_study_options(parser)


def run(options: argparse.Namespace) -> int:
    if bool(options.paths) == bool(options.manifest):
        raise MammoDensityError("Give either files and folders, or --manifest TABLE. --help lists the options.")
    if options.join and not options.csv_patients:
        raise MammoDensityError(
            "--join adds your columns to the table of women. Name that table with --csv-patients F."
        )
    from ..cohort.to_files import OutputError, require_exams
    from ..reports.text_report import summary_text

    keywords = {name: getattr(options, name) for name in _OUTPUTS} | study_keywords(options)
    try:
        result = analyzer_from(options).analyze(options.paths or None, manifest=options.manifest, **keywords)
    except OutputError as error:
        if error.result and error.result.exams:
            print(summary_text(error.result))
        raise
    require_exams(result)
    print(summary_text(result))
    return 0


def _file(text: str) -> Path:
    """An output replaces the file that a link points to, and not the link."""
    return Path(text).resolve() if os.path.islink(text) and os.path.isfile(text) else Path(text)  # noqa: PTH113, PTH114
