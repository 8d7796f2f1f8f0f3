"""A whole run, from an inventory to the files that a user asked for."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..exams.scan import Inventory
from ..io.mammogram import info_of
from ..pipeline.pipeline import Pipeline
from ..progress import Listener
from ..reports.csv_report import write_csv
from ..reports.json_report import write_json
from ..reports.text_report import skipped_lines, summary_text
from ..results import Result
from ..storage.documents import write_json as write_document
from .destinations import Destinations
from .evidence_folder import EvidenceFolder
from .image_files import ImageFiles
from .mask_folder import MaskFolder
from .resumable import run_resumably
from .study import StudyResult

if TYPE_CHECKING:
    from ..reports.html_report import Illustrate
    from .drift import Drift
    from .gallery_folder import GalleryFolder


class OutputError(MammoDensityError):
    """The analysis got to its end, but an output could not be written. The others were, and ``result`` is whole."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


def require_exams(result: Result) -> None:
    """For the front ends, to which a run that analysed nothing is a failure."""
    if not result.exams:
        raise MammoDensityError(f"No exam was analysed.\n{summary_text(result) or 'There is no file to read.'}")


def _gallery(folder: Path) -> "GalleryFolder":
    from .gallery_folder import GalleryFolder  # Needs Jinja2, which Slicer installs only to write pages.

    return GalleryFolder(folder)


@dataclass
class RunToFiles:
    pipeline: Pipeline
    to: Destinations
    listener: Listener
    _failures: list[str] = field(default_factory=list)

    def analyse(self, inventory: Inventory) -> Result:
        """Also writes the journal, and the folders that have a file for each image."""
        folders: dict[str, ImageFiles] = {}
        if self.to.evidence:
            folders["Cannot draw the evidence for"] = EvidenceFolder(self.to.evidence, self.pipeline.workers != 0)
        if self.to.masks:
            folders["Cannot write the mask of"] = MaskFolder(self.to.masks)
        if self.to.gallery:
            folders["Cannot draw the outlines of"] = _gallery(self.to.gallery)
        if self.to.capture or self.to.seg:
            from .dicom_folders import CaptureFolder, SegmentationFolder  # highdicom is slow to import.

            if self.to.capture:
                folders["No secondary capture for"] = CaptureFolder(self.to.capture, self.pipeline.summary)
            if self.to.seg:
                folders["No segmentation for"] = SegmentationFolder(self.to.seg, self.pipeline.summary)
        result = self._analyse(inventory, [*folders.values()])
        for heading, folder in folders.items():
            if folder.refused:
                self.listener.notify("\n".join(skipped_lines(folder.refused, heading)))
        self._failures += [
            "\n".join(skipped_lines(folder.failures, heading)) for heading, folder in folders.items() if folder.failures
        ]
        return result

    def write(self, result: StudyResult, inventory: Inventory) -> None:
        """Write every output that can be written, and then raise for the others."""
        # A mistyped path or a drive that is not mounted must not put empty tables in the place of the last run's.
        if result.exams or any(os.path.isfile(item.path) for item in result.skipped):  # noqa: PTH113
            illustrate = illustrator(self.pipeline, inventory) if self.to.html else None
            self._failures += ResultFiles(self.to, self.listener, illustrate).write(result)
        if self._failures:
            raise OutputError("\n".join(self._failures), result)

    def _analyse(self, inventory: Inventory, folders: Sequence[ImageFiles]) -> Result:
        journal, started = self.to.journal if len(inventory.exams) > 1 else None, False
        with self.listener.stage("Analysing", "images") as show:

            def progress(done: int, total: int) -> None:
                nonlocal started
                if done and not started:
                    self.listener.notify(f"Resuming: {done:,} of {total:,} images are already in {journal}")
                started = True
                show(done, total)

            return run_resumably(self.pipeline, inventory, progress, journal=journal, folders=folders)


def illustrator(pipeline: Pipeline, inventory: Inventory) -> "Illustrate":
    """It analyses an exam again for its pictures."""
    exams = {(exam.id, info_of(source).path): exam for exam in inventory.exams for source in exam.images}
    return lambda shown: pipeline.previews_of(exams[shown.id, shown.images[0].path])


@dataclass(frozen=True)
class ResultFiles:
    """The outputs that a finished result gives. With ``drift``, the HTML has its charts."""

    to: Destinations
    listener: Listener
    illustrate: "Illustrate | None" = None
    drift: "Drift | None" = None

    def write(self, result: StudyResult) -> Iterator[str]:
        """Yields why an output could not be written, and goes on with the others."""
        writers: list[tuple[Path | None, Callable[[Path], None]]] = [
            (self.to.csv, lambda path: write_csv(result, path)),
            (self.to.json, lambda path: write_json(result, path)),
            (self.to.csv_images, lambda path: write_csv(result, path, per_image=True)),
            (self.to.csv_patients, lambda path: self._write_patients(result, path)),
            (self.to.html, lambda path: self._write_html(result, path)),
            (self.to.drift, lambda path: write_document(path, self.drift and self.drift.to_dict())),
            (self.to.gallery, lambda folder: _gallery(folder).write_pages(result)),
            (self.to.sr, lambda folder: self._write_structured_reports(result, folder)),
        ]
        for path, write in writers:
            try:
                if path:
                    write(path)
            except MammoDensityError as error:
                yield str(error)
            except Exception as error:  # Not even a fault of ours in one writer may cost the other outputs.
                yield f"Cannot write {path}: {error!r}"

    def _write_patients(self, result: StudyResult, path: Path) -> None:
        for remark in result.write_patients(path):
            self.listener.notify(remark)

    def _write_html(self, result: StudyResult, path: Path) -> None:
        from ..reports.html_report import write_html

        selection = result.selection() if self.to.csv_patients or result.plan.is_chosen else None
        write_html(result, path, self.illustrate, selection, self.drift)

    def _write_structured_reports(self, result: Result, folder: Path) -> None:
        from ..reports.structured_report import write_structured_reports

        with self.listener.stage("Writing structured reports", "exams") as progress:
            refused = write_structured_reports(result, folder, progress)
        if refused:  # A PNG has no study to file a report in, which is no fault of the run.
            self.listener.notify("\n".join(skipped_lines(refused, "No structured report for")))
