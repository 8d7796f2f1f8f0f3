"""Where a run writes. All of it is checked before the work, and none of it counts as input."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..errors import MammoDensityError
from ..exams.scan import Inventory
from ..io.mammogram import info_of
from ..reports.csv_report import skipped_path
from ..reports.names import (
    CAPTURE_SUFFIX,
    EVIDENCE_SUFFIX,
    GALLERY_INDEX,
    GALLERY_PICTURES,
    GALLERY_SUFFIX,
    MASK_SUFFIX,
    OUTLINES_SUFFIX,
    SEG_SUFFIX,
    SR_SUFFIX,
)
from ..storage.writable import can_write, check_writable
from .decisions import decisions_path, readings_path
from .overwriting import Outputs
from .patient_table import unmatched_path

_JOURNAL_SUFFIX = ".journal.jsonl"
_JOURNAL_IN_FOLDER = f"mammodensity{_JOURNAL_SUFFIX}"
_UNFINISHED = re.compile(r"\.[0-9a-f]{32}\.partial(\.\w+)?|\..*\.jsonl\.lock")


@dataclass(frozen=True)
class Destinations:
    csv: Path | None = None
    json: Path | None = None
    csv_images: Path | None = None
    html: Path | None = None
    sr: Path | None = None
    evidence: Path | None = None
    masks: Path | None = None
    csv_patients: Path | None = None
    gallery: Path | None = None
    seg: Path | None = None
    capture: Path | None = None
    drift: Path | None = None

    @cached_property
    def journal(self) -> Path | None:
        """Named after the first output. A run that writes nothing has nothing to resume.

        Tools that send a folder of DICOM objects to a PACS fail on any other file, so it lies beside that.
        """
        if first := self.csv or self.json or self.csv_images or self.html or self.csv_patients:
            return first.with_suffix(_JOURNAL_SUFFIX)
        dicom = self.sr or self.seg or self.capture
        if (pictures := self.evidence or self.gallery) and not dicom:
            return pictures / _JOURNAL_IN_FOLDER
        folder = dicom or self.masks
        beside = folder and Path(f"{folder.resolve()}{_JOURNAL_SUFFIX}")
        return beside if beside and can_write(beside) else None

    def check(self, inputs: Iterable[Path]) -> None:
        """``inputs`` are the files other than images that the run reads."""
        self._outputs.check(inputs)
        for folder, suffix in self._folders:
            check_writable(folder / suffix)
        readers = {path.resolve() for path in self._readers_files}
        if taken := [name for name, path in self._files.items() if path.resolve() in readers]:
            raise MammoDensityError(f"{taken[0]} would overwrite the readers' decisions. Name a new file.")
        folders = [folder.resolve() for folder, _ in self._folders]
        files = {name: path.resolve() for name, path in self._files.items()}
        for name, path in files.items():
            others = [*folders, *(own for other, own in files.items() if other != name)]
            if any(other.is_relative_to(path) for other in others):
                raise MammoDensityError(f"{name} and another output would both write {path}. Give each its own name.")

    def leave_out_of(self, inventory: Inventory, tables: Iterable[Path] = ()) -> Inventory:
        """So that the same command gives the same table, also when it writes into the folder that it reads."""
        exams = [
            exam
            for exam in inventory.exams
            if not all(self._is_in_own_folder(Path(info_of(source).path)) for source in exam.images)
        ]
        known = {path.name: path.resolve() for path in (*tables, *self._readers_files)}
        skipped = (item for item in inventory.skipped if not self._is_own(Path(item.path), known))
        return replace(inventory, exams=tuple(exams), skipped=tuple(skipped))

    @cached_property
    def _files(self) -> dict[str, Path]:
        files = {
            "--csv": self.csv,
            "--json": self.json,
            "--csv-images": self.csv_images,
            "--csv-patients": self.csv_patients,
            "--html": self.html,
            "--drift": self.drift,
            "--gallery": self.gallery and self.gallery / GALLERY_INDEX,
            "the list of skipped files": self.csv and skipped_path(self.csv),
            "the women's skipped files": self.csv_patients and skipped_path(self.csv_patients),
            "the list of unmatched images": self.csv_patients and unmatched_path(self.csv_patients),
            "the journal": self.journal,
        }
        return {name: path for name, path in files.items() if path}

    @property
    def _readers_files(self) -> list[Path]:
        return [decisions_path(self.json), readings_path(self.json)] if self.json else []

    @cached_property
    def _outputs(self) -> Outputs:
        return Outputs(self._files)

    @cached_property
    def _folders(self) -> list[tuple[Path, str]]:
        folders = [(self.sr, SR_SUFFIX), (self.evidence, EVIDENCE_SUFFIX), (self.masks, MASK_SUFFIX)]
        folders += (self.seg, SEG_SUFFIX), (self.capture, CAPTURE_SUFFIX)
        folders += (self.gallery, GALLERY_SUFFIX), (self.gallery and self.gallery / GALLERY_PICTURES, OUTLINES_SUFFIX)
        return [(folder, suffix) for folder, suffix in folders if folder]

    def _is_in_own_folder(self, path: Path) -> bool:
        return any(path.name.endswith(end) and path.parent.resolve() == own.resolve() for own, end in self._folders)

    def _is_own(self, path: Path, known: Mapping[str, Path]) -> bool:
        if path.name.endswith(_JOURNAL_SUFFIX) or _UNFINISHED.fullmatch(path.name):
            return True
        if path.name in known and path.resolve() == known[path.name]:
            return True
        return self._outputs.replaces(path) or self._is_in_own_folder(path)
