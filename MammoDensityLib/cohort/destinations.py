"""Where a run writes. All of it is checked before the work, and none of it counts as input."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..io.mammogram import info_of
from ..reports.csv_report import skipped_path
from ..reports.names import EVIDENCE_SUFFIX, SR_SUFFIX
from ..storage.writable import check_writable

if TYPE_CHECKING:
    from ..io.exams import Inventory

_UNFINISHED = re.compile(r"\.[0-9a-f]{32}\.partial(\.\w+)?")


@dataclass(frozen=True)
class Destinations:
    csv: Path | None = None
    json: Path | None = None
    csv_images: Path | None = None
    html: Path | None = None
    sr: Path | None = None
    evidence: Path | None = None

    @property
    def journal(self) -> Path | None:
        """Named after the first output. A run that writes nothing has nothing to resume."""
        if first := self.csv or self.json or self.csv_images or self.html:
            return first.with_suffix(".journal.jsonl")
        folder = self.sr or self.evidence
        return folder / "mammodensity.journal.jsonl" if folder else None

    def check(self, inputs: Iterable[Path]) -> None:
        for option, path in self._named.items():
            check_writable(path)
            if path.is_file() and _is_binary(path):
                raise MammoDensityError(f"{option} would overwrite {path}, which is not a text file. Name a new file.")
        for folder, suffix in self._folders:
            check_writable(folder / suffix)
        if self.journal:
            check_writable(self.journal)
        folders = [folder.resolve() for folder, _ in self._folders]
        for name, path in self._files.items():
            others = [*folders, *(own for other, own in self._files.items() if other != name)]
            if any(other.is_relative_to(path) for other in others):
                raise MammoDensityError(f"{name} and another output would both write {path}. Give each its own name.")
        for path in inputs:
            self._refuse_to_overwrite(path)

    def leave_out_of(self, inventory: "Inventory") -> "Inventory":
        """So that the same command gives the same table, also when it writes into the folder that it reads."""
        exams = []
        for exam in inventory.exams:
            paths = [Path(info_of(source).path) for source in exam.images]
            for path in paths:
                self._refuse_to_overwrite(path)
            if not all(map(self._is_in_own_folder, paths)):
                exams.append(exam)
        skipped = (item for item in inventory.skipped if not self._is_own(Path(item.path)))
        return replace(inventory, exams=tuple(exams), skipped=tuple(skipped))

    @property
    def _named(self) -> dict[str, Path]:
        options = {"--csv": self.csv, "--json": self.json, "--csv-images": self.csv_images, "--html": self.html}
        return {option: path for option, path in options.items() if path}

    @cached_property
    def _files(self) -> dict[str, Path]:
        implied = {"the list of skipped files": self.csv and skipped_path(self.csv), "the journal": self.journal}
        return {name: path.resolve() for name, path in (self._named | implied).items() if path}

    @cached_property
    def _existing(self) -> dict[tuple[int, int] | None, str]:
        return {identity: name for name, path in self._files.items() if (identity := _identity(path))}

    @cached_property
    def _folders(self) -> list[tuple[Path, str]]:
        return [(folder, end) for folder, end in ((self.sr, SR_SUFFIX), (self.evidence, EVIDENCE_SUFFIX)) if folder]

    def _writer_of(self, path: Path) -> str | None:
        return self._existing.get(_identity(path)) if self._existing else None

    def _refuse_to_overwrite(self, path: Path) -> None:
        if writer := self._writer_of(path):
            raise MammoDensityError(f"{writer} would overwrite the input {path}. Name a new file.")

    def _is_in_own_folder(self, path: Path) -> bool:
        return any(path.name.endswith(end) and path.parent.resolve() == own.resolve() for own, end in self._folders)

    def _is_own(self, path: Path) -> bool:
        return bool(self._writer_of(path) or self._is_in_own_folder(path) or _UNFINISHED.fullmatch(path.name))


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: through a link, or in another letter case."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino or hash(path.resolve())  # Some network drives number no file.


def _is_binary(path: Path) -> bool:
    """Catches ``--json *.dcm``, where the shell puts the first image in the place of the forgotten name."""
    with path.open("rb") as file:
        return b"\0" in file.read(1024)
