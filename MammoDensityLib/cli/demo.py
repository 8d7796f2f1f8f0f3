"""Generate a synthetic four-view exam and analyse it."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from .options import add_model_options, analyzer_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the four DICOM files in this folder")
    add_model_options(parser)


def run(options: argparse.Namespace) -> int:
    from ..phantom.dicom import PERCENT_DENSE, write_exam
    from ..reports.text_report import summary_text

    print(f"This exam is SYNTHETIC: a generated phantom with {PERCENT_DENSE:g}% dense area. No person was imaged.\n")
    with TemporaryDirectory() as scratch:
        result = analyzer_from(options).analyze(write_exam(options.out or scratch))
    print(summary_text(result))
    if options.out:
        print(f"\nThe synthetic files are in {options.out}")
    print("\nFor your own exams: mammodensity analyze FOLDER")
    return 0 if result.exams else 1
