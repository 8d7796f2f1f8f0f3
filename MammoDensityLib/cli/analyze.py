"""Measure the density of exams."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from .options import add_model_options, add_profile_option, analyzer_from
from .progress import progress_bar

if TYPE_CHECKING:
    from ..analysis import Analyzer
    from ..cohort.evidence_folder import EvidenceFolder
    from ..io.exams import Inventory
    from ..results import Result
    from .destinations import Destinations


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
    from ..cohort.evidence_folder import EvidenceFolder
    from .destinations import Destinations
    from .summary import skipped_lines, summary_text

    to = Destinations(options.csv, options.json, options.csv_images, options.html, options.sr, options.evidence)
    model_files = (file for folder in options.model or () for file in folder.glob("*"))
    to.check(path for path in (*options.paths, options.manifest, options.profile, *model_files) if path)
    analyzer = analyzer_from(options, previews=bool(options.html))
    analyzer.check_resources()
    inventory = to.leave_out_of(_scan(analyzer, options))
    evidence = EvidenceFolder(to.evidence) if to.evidence else None
    result = _analyse(analyzer, inventory, to.journal if len(inventory.exams) > 1 else None, evidence)
    # A mistyped path or a drive that is not mounted must not put empty tables in the place of the last run's.
    found_files = result.exams or any(os.path.isfile(item.path) for item in result.skipped)  # noqa: PTH113
    # The files come before the summary: they must not depend on a terminal that may have gone during the night.
    failures = list(_write(result, analyzer, inventory, to)) if found_files else []
    if evidence and evidence.failures:
        failures.append("\n".join(skipped_lines(evidence.failures, "Cannot draw the evidence for")))
    if result.exams:
        print(summary_text(result))
    else:
        failures.insert(0, f"No exam was analysed.\n{summary_text(result) or 'There is no file to read.'}")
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
            print(f"Note: {note}", file=sys.stderr)
        return analyzer.scan_manifest(manifest, progress)


def _analyse(
    analyzer: "Analyzer", inventory: "Inventory", journal: Path | None, evidence: "EvidenceFolder | None"
) -> "Result":
    started = False
    with progress_bar("Analysing") as show:

        def progress(done: int, total: int) -> None:
            nonlocal started
            if done and not started:
                print(f"Resuming: {done:,} of {total:,} images are already in {journal}", file=sys.stderr)
            started = True
            show(done, total)

        return analyzer.run(inventory, progress, journal=journal, evidence=evidence)


def _write(result: "Result", analyzer: "Analyzer", inventory: "Inventory", to: "Destinations") -> Iterator[str]:
    """Write every output that can be written, and yield why the others could not."""
    from ..reports.csv_report import write_csv
    from ..reports.json_report import write_json

    writers: list[tuple[Path | None, Callable[[Path], None]]] = [
        (to.csv, lambda path: write_csv(result, path)),
        (to.json, lambda path: write_json(result, path)),
        (to.csv_images, lambda path: write_csv(result, path, per_image=True)),
        (to.html, lambda path: _write_html(result, path, analyzer, inventory)),
        (to.sr, lambda folder: _write_structured_reports(result, folder)),
    ]
    for path, write in writers:
        try:
            if path:
                write(path)
        except MammoDensityError as error:
            yield str(error)
        except Exception as error:  # Not even a fault of ours in one writer may cost the other outputs.
            yield f"Cannot write {path}: {error!r}"


def _write_html(result: "Result", path: Path, analyzer: "Analyzer", inventory: "Inventory") -> None:
    from ..io.mammogram import info_of
    from ..reports.html_report import write_html

    exams = {(exam.id, info_of(source).path): exam for exam in inventory.exams for source in exam.images}
    write_html(result, path, lambda shown: analyzer.previews_of(exams[shown.id, shown.images[0].path]))


def _write_structured_reports(result: "Result", folder: Path) -> None:
    from ..reports.structured_report import write_structured_reports
    from .summary import skipped_lines

    with progress_bar("Writing structured reports", "exams") as progress:
        failures = write_structured_reports(result, folder, progress)
    if failures:  # A PNG has no study to file a report in, which is no fault of the run.
        print(*skipped_lines(failures, "No structured report for"), sep="\n", file=sys.stderr)
