"""Options that several commands share."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MammoDensityError

if TYPE_CHECKING:
    from ..api import Analyzer

_LABEL_OPTIONS = ("labels", "labels_on", "density_column", "date_order")
_TABLE_OUTPUTS = {
    "json": "the whole result",
    "csv": "a row for each exam, with NAME.skipped.csv beside it",
    "csv_images": "a row for each file",
    "csv_patients": "a row for each woman",
    "html": "a self-contained report",
}


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        metavar="DIR",
        help="a model folder, or a name such as default-1; give two to combine BI-RADS and VAS",
    )
    parser.add_argument("--level", type=float, default=0.9, help="coverage of sets and intervals (default: 0.9)")
    parser.add_argument(
        "--readout",
        choices=("distribution-free", "gamma", "logistic"),
        help="how a VAS head is read: gamma for classification, logistic for ordinal (default: distribution-free)",
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:N or mps (default: auto)")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes that decode images; 0 for none (default: by the cores)"
    )
    parser.add_argument("--force", action="store_true", help="also analyse the images that would be skipped by rule")


def add_label_options(parser: argparse.ArgumentParser, stores: bool = True) -> None:
    add = parser.add_argument_group("in place of --manifest", "Images, and a table that needs no path.").add_argument
    sought = "images, or folders to search" + ", or a store" * stores
    add("paths", nargs="*", default=[], type=Path, metavar="PATH", help=sought)
    add("--labels", type=Path, metavar="TABLE", help="an export of the RIS, or a public data set's table")
    add(
        "--labels-on",
        metavar="COLUMN",
        help="its column that names the image or the exam (default: the one that matches)",
    )
    add("--density-column", metavar="NAME", help="its column of densities or reports (default: by the name)")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 03/04/2020")


def labelled_images(options: argparse.Namespace, need_labels: bool = True) -> tuple[Any, dict[str, Any]]:
    """The manifest or the paths, and the options of the labels."""
    complete = options.paths and (options.labels or not need_labels)
    if bool(options.manifest) == bool(complete) or (options.manifest and (options.paths or options.labels)):
        raise MammoDensityError("Give either --manifest TABLE, or images and --labels TABLE. --help lists the options.")
    return options.manifest or options.paths, {name: getattr(options, name) for name in _LABEL_OPTIONS}


def add_table_outputs(group: "argparse._ArgumentGroup") -> None:
    for name, text in _TABLE_OUTPUTS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=output_file, metavar="F", help=text)


def table_outputs(options: argparse.Namespace) -> dict[str, Any]:
    if options.join and not options.csv_patients:
        raise MammoDensityError(
            "--join adds your columns to the table of women. Name that table with --csv-patients F."
        )
    return {name: getattr(options, name) for name in _TABLE_OUTPUTS}


def output_file(text: str) -> Path:
    """An output replaces the file that a link points to, and not the link."""
    return Path(text).resolve() if os.path.islink(text) and os.path.isfile(text) else Path(text)  # noqa: PTH113, PTH114


def add_profile_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", type=Path, metavar="F", help="a site profile from `mammodensity adapt`")


def analyzer_from(options: argparse.Namespace, progress: bool = True) -> "Analyzer":
    from ..api import Analyzer

    return Analyzer(
        options.model,
        getattr(options, "profile", None),
        options.device,
        level=options.level,
        readout=options.readout,
        force=options.force,
        workers=options.workers,
        progress=progress,
        scheduler=getattr(options, "scheduler", None),
    )
