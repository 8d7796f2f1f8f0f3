"""Measure the density of exams."""

import argparse
from pathlib import Path

from ..errors import MammoDensityError
from .options import add_model_options, add_profile_option, add_table_outputs, analyzer_from, table_outputs
from .study_options import add_study_options, study_keywords

_FOLDERS = ("sr", "capture", "seg", "evidence", "masks", "gallery")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="images, or folders to search")
    parser.add_argument("--manifest", type=Path, metavar="TABLE", help="instead of paths, a table with a path column")
    add_model_options(parser)
    add_profile_option(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tcp://HOST:8786")
    outputs = parser.add_argument_group(
        "outputs", "A journal beside them lets the same command go on where an interrupted run stopped."
    )
    add_table_outputs(outputs)
    outputs.add_argument("--sr", type=Path, metavar="DIR", help="a DICOM structured report for each exam")
    outputs.add_argument("--capture", type=Path, metavar="DIR", help="each exam's page of results, as a DICOM image")
    outputs.add_argument("--seg", type=Path, metavar="DIR", help="each image's tissue mask, as a DICOM segmentation")
    outputs.add_argument("--evidence", type=Path, metavar="DIR", help="a PNG of where the model sees dense tissue")
    outputs.add_argument("--masks", type=Path, metavar="DIR", help="each image's tissue mask, as .seg.nrrd")
    outputs.add_argument("--gallery", type=Path, metavar="DIR", help="pages of all outlines, the oddest exams first")
    parser.add_argument(
        "--pattern",
        metavar="TEXT",
        help='take fields from each path below the folder, as in "{patient_id}/{exam_id}/{laterality}_{view}.png"; '
        "also {study_date}, and * for the rest",
    )
    add_study_options(parser)


def run(options: argparse.Namespace) -> int:
    if bool(options.paths) == bool(options.manifest):
        raise MammoDensityError("Give either files and folders, or --manifest TABLE. --help lists the options.")
    from ..cohort.to_files import OutputError, require_exams
    from ..reports.text_report import summary_text

    keywords = table_outputs(options) | {name: getattr(options, name) for name in _FOLDERS} | study_keywords(options)
    try:
        result = analyzer_from(options).analyze(options.paths or None, manifest=options.manifest, **keywords)
    except OutputError as error:
        if error.result and error.result.exams:
            print(summary_text(error.result))
        raise
    require_exams(result)
    print(summary_text(result))
    return 0
