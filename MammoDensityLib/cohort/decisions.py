"""Readers' decisions on a cohort's exams: a line of JSON for each, beside the results.

Each line is a reader's whole opinion of an exam, and replaces her earlier ones. Lines are only appended, and are on
the disk before ``record`` returns, so a crash loses nothing and leaves at most a torn line, which is passed over.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median_high

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..reports.csv_report import write_rows
from ..reports.result_rows import Cell, Rows, distinct
from ..results import Area, ExamResult
from ..storage.atomic import append
from ..storage.documents import parse_document, to_plain
from .matching import Cohort, Key, ReadImage, has_hashes, images_of

FORMAT_VERSION = 2  # Version 1 has no hashes of the pixels.
VERDICTS = ("accepted", "rejected")

_OPENING = b'{"format_version"'


@dataclass(frozen=True)
class Decision:
    """``category`` and ``vas`` are the reader's own. ``blinded`` says that she gave them before seeing the model's."""

    patient_id: str | None
    exam_id: str
    reader: str
    images: tuple[ReadImage, ...]
    verdict: str | None = None
    reason: str | None = None
    category: str | None = None
    vas: float | None = None
    blinded: bool = False
    time: str = ""

    def __post_init__(self) -> None:
        if not self.reader.strip():
            raise MammoDensityError("A decision needs its reader's name.")
        if self.verdict not in (None, *VERDICTS):
            raise MammoDensityError(f"A verdict is {' or '.join(VERDICTS)}; found {self.verdict!r}.")
        if self.verdict == "rejected" and not (self.reason or "").strip():
            raise MammoDensityError("A rejection needs a reason.")
        if self.category not in (None, *CATEGORIES):
            raise MammoDensityError(f"A category is one of {', '.join(CATEGORIES)}; found {self.category!r}.")
        if self.vas is not None and not 0 <= self.vas <= 100:
            raise MammoDensityError(f"A VAS is a percentage from 0 to 100; found {self.vas}.")

    @property
    def has_reading(self) -> bool:
        return self.category is not None or self.vas is not None

    @property
    def is_empty(self) -> bool:
        return not (self.verdict or self.has_reading or any(image.mask for image in self.images))

    def with_files(self, files: Mapping[str, Sequence[str]]) -> "Decision":
        """With the files that each path was found in."""
        found = ((image, files.get(image.path) or (image.file, *image.slices)) for image in self.images)
        return replace(self, images=tuple(replace(image, file=own[0], slices=(*own[1:],)) for image, own in found))

    def with_mask(self, path: str, mask: str | os.PathLike[str] | None, area: Area | None) -> "Decision":
        """With a corrected mask for the image at ``path``; ``None`` goes back to the model's."""
        if path not in (image.path for image in self.images):
            raise MammoDensityError(f"Exam {self.exam_id} has no image {path}.")
        file, edited = (str(Path(mask).absolute()), area and replace(area, source="edited")) if mask else (None, None)
        images = (replace(image, mask=file, area=edited) if image.path == path else image for image in self.images)
        return replace(self, images=tuple(images))


def decisions_path(results: str | os.PathLike[str]) -> Path:
    return Path(results).with_suffix(".decisions.jsonl")


def readings_path(results: str | os.PathLike[str]) -> Path:
    return Path(results).with_suffix(".readings.csv")


class Decisions:
    """The file need not exist yet. ``torn`` counts its lines that were passed over.

    After ``follow``, each decision bears the IDs and paths that its exam has now, or else is among the ``unmatched``.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.torn = Path(path), 0
        self._stored: dict[object, Decision] = {}
        self._exams: dict[Key, dict[str, Decision]] = {}
        self._unmatched: dict[object, Decision] = {}
        self._cohort: Cohort | None = None
        self._lines = 0
        self.catch_up()

    @property
    def unmatched(self) -> list[Decision]:
        return [decision for decision in self._unmatched.values() if not decision.is_empty]

    def follow(self, cohort: Cohort, is_unchanged: Callable[[Decision, Key], bool] = lambda then, now: True) -> None:
        """``is_unchanged`` vets the exam that a decision without hashes has found by its paths."""
        self._cohort, self._is_unchanged, self._exams, self._unmatched = cohort, is_unchanged, {}, {}
        for decision in self._stored.values():
            self._place(decision)

    def migrate(self) -> None:
        """Store each decision of version 1 again with the hashes of its exam's images, while its paths still hold."""
        for old in [each for each in self._stored.values() if not (each.is_empty or has_hashes(each.images))]:
            now = self._matched(old)
            if now and has_hashes(now.images) and self._exams[now.patient_id, now.exam_id].get(old.reader) == now:
                self._append(replace(old, images=now.images))

    def catch_up(self) -> None:
        """Take in the lines that were written since. The last is read again, since it may have been unfinished."""
        try:
            lines = self.path.read_bytes().split(b"\n")
        except FileNotFoundError:
            return
        except OSError as error:
            raise MammoDensityError(f"Cannot read the decisions {self.path}: {error.strerror or error}") from error
        for number, line in enumerate(lines[self._lines :], self._lines + 1):
            if line.strip(b"\0 \r"):  # A power cut can leave zeros.
                self._read(line, number)
        self._lines = len(lines) - 1

    def __iter__(self) -> Iterator[Decision]:
        return (decision for readers in self._exams.values() for decision in readers.values())

    def of(self, patient_id: str | None, exam_id: str) -> list[Decision]:
        """Each reader's latest, the most recent last."""
        return [*self._exams.get((patient_id, exam_id), {}).values()]

    def current(self, exam: ExamResult, reader: str) -> Decision:
        """This reader's decision so far, which is empty if she has made none."""
        found = self._exams.get((exam.patient_id, exam.id), {}).get(reader)
        return found or Decision(exam.patient_id, exam.id, reader, images_of(exam))

    def record(self, decision: Decision) -> None:
        """An empty decision withdraws the reader's earlier one."""
        self._append(replace(decision, time=datetime.now(UTC).isoformat(timespec="seconds")))

    def _append(self, decision: Decision) -> None:
        line = json.dumps({"format_version": FORMAT_VERSION, **to_plain(decision)}, allow_nan=False)
        # The line break in front ends a torn line, also one that another reader's program left just now.
        append(self.path, f"\n{line}\n".encode(), durable=True)
        self._keep(decision)

    def write_readings(self, path: str | os.PathLike[str]) -> None:
        """A manifest of the exams with a reader's own category, VAS or mask, for adapt, evaluate and train.

        Accepting the model's answer is no reading, and an exam that anyone rejected is left out.
        """
        readers = sorted({decision.reader for decision in self if decision.vas is not None})
        columns = {
            **dict.fromkeys(("path", "patient_id", "exam_id", "laterality", "view", "density"), str),
            **{f"vas_{number}": float for number in range(1, len(readers) + 1)},
            **{"tissue_mask": str, "reader": str, "blinded": bool, "spacing_mm": str},
        }
        exams = ([*found.values()] for found in self._exams.values() if found)
        write_rows(Rows(columns, (row for decisions in exams for row in _readings(decisions, readers))), path)

    def _read(self, line: bytes, number: int) -> None:
        what = f"Line {number} of the decisions {self.path}"
        try:
            document = json.loads(line)
        except (RecursionError, ValueError) as error:
            torn = _OPENING.startswith(line.rstrip(b"\0")[: len(_OPENING)])
            if isinstance(error, RecursionError) or not torn:
                raise MammoDensityError(f"{what} is damaged or is another kind of file.") from error
            self.torn += 1
        else:
            self._keep(parse_document(Decision, document, what=what, newest=FORMAT_VERSION))

    def _keep(self, decision: Decision) -> None:
        """A line replaces the reader's earlier ones on the same images under the same IDs, and those of version 1."""
        who = decision.patient_id, decision.exam_id, decision.reader
        content = _content(decision)
        for replaced in {content, None}:
            self._stored.pop((who, replaced), None)
            self._unmatched.pop((who, replaced), None)
        self._stored[who, content] = decision
        self._place(decision)

    def _matched(self, decision: Decision) -> Decision | None:
        if self._cohort is None:
            return decision
        found = self._cohort.find((decision.patient_id, decision.exam_id), decision.images)
        if not (found and (has_hashes(decision.images) or self._is_unchanged(decision, found[0]))):
            return None
        (patient_id, exam_id), images = found
        return replace(decision, patient_id=patient_id, exam_id=exam_id, images=images)

    def _place(self, stored: Decision) -> None:
        if (decision := self._matched(stored)) is None:
            self._unmatched[(stored.patient_id, stored.exam_id, stored.reader), _content(stored)] = stored
            return
        readers = self._exams.setdefault((decision.patient_id, decision.exam_id), {})
        readers.pop(decision.reader, None)
        if not decision.is_empty:
            readers[decision.reader] = decision


def _content(decision: Decision) -> frozenset[str | None] | None:
    return frozenset(image.pixel_hash for image in decision.images) if has_hashes(decision.images) else None


def agreed_category(decisions: Sequence[Decision]) -> str | None:
    """The readers' median; of two middle ones, the denser."""
    categories = [decision.category for decision in decisions if decision.category]
    return median_high(categories) if categories else None


def all_blinded(decisions: Sequence[Decision]) -> bool | None:
    readings = [decision.blinded for decision in decisions if decision.has_reading]
    return all(readings) if readings else None


def corrected_images(decisions: Sequence[Decision]) -> dict[str, ReadImage]:
    """By path. Of several corrections of one image, that of the latest decision counts."""
    return {image.path: image for decision in decisions for image in decision.images if image.mask}


def _readings(decisions: Sequence[Decision], readers: Sequence[str]) -> Iterator[list[Cell]]:
    corrected, last = corrected_images(decisions), decisions[-1]
    rejected = any(decision.verdict == "rejected" for decision in decisions)
    if rejected or not (corrected or any(decision.has_reading for decision in decisions)):
        return
    scores = {decision.reader: decision.vas for decision in decisions}
    for image, file in ((own, file) for own in last.images for file in (own.file, *own.slices)):
        yield [
            *(file, last.patient_id or last.exam_id, last.exam_id, image.laterality, image.view),
            *(agreed_category(decisions), *map(scores.get, readers), corrected.get(image.path, image).mask),
            *(distinct(sorted(scores)), all_blinded(decisions)),
            image.spacing_mm and "{:g}x{:g}".format(*image.spacing_mm),
        ]
