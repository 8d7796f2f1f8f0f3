"""A whole run, from an inventory to the files that a user asked for. The terminal and Slicer share it."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..io.mammogram import info_of
from ..reports.csv_report import write_csv
from ..reports.json_report import write_json
from ..reports.text_report import skipped_lines, summary_text
from ..results import Result
from .destinations import Destinations
from .evidence_folder import EvidenceFolder

if TYPE_CHECKING:
    from ..analysis import Analyzer, Progress
    from ..io.exams import Inventory


@dataclass(frozen=True)
class RunToFiles:
    """``stage(description, unit)`` gives the progress of a long step, and ``notify`` shows a remark."""

    analyzer: "Analyzer"
    to: Destinations
    stage: Callable[[str, str], AbstractContextManager["Progress"]]
    notify: Callable[[str], None]

    def run(self, scanned: "Inventory") -> tuple[Result, list[str]]:
        """The result, and the messages that make the run a failure although it got to its end."""
        inventory = self.to.leave_out_of(scanned)
        evidence = EvidenceFolder(self.to.evidence) if self.to.evidence else None
        result = self._analyse(inventory, evidence)
        failures = []
        if not result.exams:
            failures.append(f"No exam was analysed.\n{summary_text(result) or 'There is no file to read.'}")
        if evidence and evidence.failures:
            failures.append("\n".join(skipped_lines(evidence.failures, "Cannot draw the evidence for")))
        # A mistyped path or a drive that is not mounted must not put empty tables in the place of the last run's.
        if result.exams or any(os.path.isfile(item.path) for item in result.skipped):  # noqa: PTH113
            failures += self._write(result, inventory)
        return result, failures

    def _analyse(self, inventory: "Inventory", evidence: EvidenceFolder | None) -> Result:
        journal, started = self.to.journal if len(inventory.exams) > 1 else None, False
        with self.stage("Analysing", "images") as show:

            def progress(done: int, total: int) -> None:
                nonlocal started
                if done and not started:
                    self.notify(f"Resuming: {done:,} of {total:,} images are already in {journal}")
                started = True
                show(done, total)

            return self.analyzer.run(inventory, progress, journal=journal, evidence=evidence)

    def _write(self, result: Result, inventory: "Inventory") -> Iterator[str]:
        """Write every output that can be written, and yield why the others could not."""
        writers: list[tuple[Path | None, Callable[[Path], None]]] = [
            (self.to.csv, lambda path: write_csv(result, path)),
            (self.to.json, lambda path: write_json(result, path)),
            (self.to.csv_images, lambda path: write_csv(result, path, per_image=True)),
            (self.to.html, lambda path: self._write_html(result, path, inventory)),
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

    def _write_html(self, result: Result, path: Path, inventory: "Inventory") -> None:
        from ..reports.html_report import write_html

        exams = {(exam.id, info_of(source).path): exam for exam in inventory.exams for source in exam.images}
        write_html(result, path, lambda shown: self.analyzer.previews_of(exams[shown.id, shown.images[0].path]))

    def _write_structured_reports(self, result: Result, folder: Path) -> None:
        from ..reports.structured_report import write_structured_reports

        with self.stage("Writing structured reports", "exams") as progress:
            refused = write_structured_reports(result, folder, progress)
        if refused:  # A PNG has no study to file a report in, which is no fault of the run.
            self.notify("\n".join(skipped_lines(refused, "No structured report for")))
