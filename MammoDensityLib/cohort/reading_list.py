"""One reader's way through a cohort's exams: where she is, what she has seen, and what she decides."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import MammoDensityError
from ..io.images.hashing import hash_bytes
from ..results import Area, ExamResult
from ..storage.atomic import atomic_path
from ..storage.documents import read_document, to_plain
from .decisions import Decision, Decisions, decisions_path, readings_path
from .matching import Cohort
from .results_file import ResultsFile

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Place:
    """The exam that is open, and those whose answer the reader has seen, in any mode. Those go by their pixels."""

    exam: str | None = None
    seen: tuple[str, ...] = ()


class ReadingList:
    """Everything is on the disk when a method returns. ``warning`` is what the reader should know of her files.

    ``flagged`` and ``borderline`` choose such exams, the most pressing first. With neither, the list is the whole
    cohort in its own order, which tells a blinded reader nothing.
    """

    def __init__(
        self,
        results: ResultsFile,
        reader: str,
        *,
        flagged: bool = False,
        borderline: bool = False,
        blinded: bool = False,
    ) -> None:
        self.results, self.reader, self.blinded = results, " ".join(reader.split()), blinded
        if not self.reader:
            raise MammoDensityError("Give the reader's name. Decisions are kept under it.")
        self.entries = results.entries
        if flagged or borderline:
            chosen = (each for each in self.entries if (flagged and each.flagged) or (borderline and each.borderline))
            self.entries = sorted(chosen, key=lambda entry: entry.rank)
        if not self.entries:
            kinds = "or ".join(["flagged "] * flagged + ["borderline "] * borderline)
            raise MammoDensityError(f"{results.path} has no {kinds}exam.")
        self._decisions = Decisions(decisions_path(results.path))
        self._decisions.follow(Cohort(((entry.patient_id, entry.id), entry.images) for entry in results.entries))
        names = {decision.reader.casefold(): decision.reader for decision in self._decisions}
        self.reader = names.get(self.reader.casefold(), self.reader)
        self._folder = results.path.with_suffix(".reading") / _name(self.reader.casefold())
        file = self._folder / "place.json"
        place = read_document(Place, file, what="reader's place", newest=FORMAT_VERSION) if file.exists() else Place()
        self._seen = dict.fromkeys(place.seen)
        self.warning: str | None = None
        if lost := self._decisions.unmatched:
            self.warning = f"{len(lost):,} of the decisions match no exam of these results, and are not shown."
        self.go_to(next((index for index, entry in enumerate(self.entries) if entry.key == place.exam), 0))

    def go_to(self, index: int) -> None:
        if index not in range(len(self.entries)):
            raise MammoDensityError(f"The list has exams 1 to {len(self.entries):,}; found {index + 1}.")
        self.index, self.result = index, self.results.result(self.entries[index])
        self._files: Mapping[str, Sequence[str]] = {}
        self.hidden = self.blinded and not (self._was_seen and self.decision.has_reading)
        self._save_place()

    @property
    def exam(self) -> ExamResult:
        return self.result.exams[0]

    @property
    def decision(self) -> Decision:
        return self._decisions.current(self.exam, self.reader)

    @property
    def decided(self) -> int:
        return sum(map(self._is_decided, range(len(self.entries))))

    def own_decisions(self) -> list[Decision]:
        """This reader's, on every exam of the results."""
        found = (self._decisions.of(entry.patient_id, entry.id) for entry in self.results.entries)
        return [decision for decisions in found for decision in decisions if decision.reader == self.reader]

    def next_undecided(self) -> int | None:
        """The first after this exam, going round at the end."""
        order = [*range(self.index + 1, len(self.entries)), *range(self.index)]
        return next((index for index in order if not self._is_decided(index)), None)

    def found(self, files: Mapping[str, Sequence[str]]) -> None:
        """The exam is on screen, from these files of each image's path. Only then can it be judged."""
        self._files = files
        self._save_place()

    def reveal(self) -> None:
        if self.hidden and not self.decision.has_reading:
            raise MammoDensityError("Give your own category or VAS first.")
        self.hidden = False
        self._save_place()

    def accept(self) -> None:
        self._check_shown()
        if self.hidden:
            raise MammoDensityError("There is no answer to accept yet. Give your own, and then show the model's.")
        self._record(replace(self.decision, verdict="accepted", reason=None))

    def reject(self, reason: str) -> None:
        self._record(replace(self.decision, verdict="rejected", reason=reason.strip()))

    def withdraw_verdict(self) -> None:
        self._record(replace(self.decision, verdict=None, reason=None))

    def read(self, **own: Any) -> None:
        """Set or withdraw the reader's ``category`` or ``vas``. Given after the answer was seen, it is not blinded."""
        self._check_shown()
        if (decision := replace(self.decision, **own)) != self.decision:
            self._record(replace(decision, blinded=decision.has_reading and not self._was_seen))

    def correct_mask(self, path: str, checksum: str, area: Area | None, write: Callable[[Path], None] | None) -> None:
        """``write`` saves the corrected mask of the image at ``path``; ``None`` goes back to the model's.

        Each state has a file of its own, so that no crash leaves a decision's areas beside other labels.
        """
        before = self.mask_of(path)
        file = self._folder / f"{_name(self.entries[self.index].content + path)}-{checksum}.seg.nrrd" if write else None
        if file == before:
            return
        if file and write:
            write(file)
        self._record(self.decision.with_mask(path, file, area))
        if before:
            with suppress(OSError):
                before.unlink()

    def mask_of(self, path: str) -> Path | None:
        """The reader's corrected mask. It is looked for beside the results, which may have moved."""
        mask = next((image.mask for image in self.decision.images if image.path == path), None)
        return self._folder.absolute() / mask.replace("\\", "/").rpartition("/")[2] if mask else None

    @property
    def _was_seen(self) -> bool:
        entry = self.entries[self.index]
        return entry.content in self._seen or entry.key in self._seen

    def _is_decided(self, index: int) -> bool:
        entry = self.entries[index]
        return any(decision.reader == self.reader for decision in self._decisions.of(entry.patient_id, entry.id))

    def _check_shown(self) -> None:
        if not self._files:
            raise MammoDensityError("The exam's images are not all on screen.")

    def _record(self, decision: Decision) -> None:
        self._decisions.record(decision.with_files(self._files))
        self._decisions.catch_up()  # Other readers may be at work on the same results.
        try:
            self._decisions.write_readings(readings_path(self.results.path))
            self.warning = None
        except MammoDensityError as error:
            self.warning = f"The decision is saved, but the table of readings is not up to date. {error}"

    def _save_place(self) -> None:
        key = self.entries[self.index].key
        if self._files and not self.hidden:
            self._seen[self.entries[self.index].content] = None
        document = {"format_version": FORMAT_VERSION, **to_plain(Place(key, tuple(self._seen)))}
        with atomic_path(self._folder / "place.json") as scratch:
            scratch.write_text(json.dumps(document), encoding="ascii")


def _name(text: str) -> str:
    """For a file, whatever the text holds."""
    return hash_bytes(text.encode(errors="replace"))
