"""A cohort's JSON, opened to look at one exam at a time, and the way from its paths to the images."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import MammoDensityError
from ..reasons import open_codes
from ..reports.review_order import Rank, rank
from ..results import FORMAT_VERSION, BiradsResult, ExamResult, Result
from ..storage.documents import from_plain, parse_document

MOST_BYTES = 2**30


@dataclass(frozen=True)
class Entry:
    """An exam, packed: unpacked, a large cohort would take gigabytes."""

    patient_id: str | None
    id: str
    study_date: str | None
    flagged: bool
    borderline: bool
    rank: Rank
    packed: bytes

    @property
    def key(self) -> str:
        return json.dumps([self.patient_id, self.id])


class ResultsFile:
    """``images`` is where the images lie now, if they have moved, or if their paths start at another folder."""

    def __init__(self, path: Path, images: Path | None = None) -> None:
        self.path, self._images = path, images
        self._shared: tuple[str, ...] | None = None
        try:
            if path.stat().st_size > MOST_BYTES:
                raise MammoDensityError(f"{path} has more than 1 GB. Analyse the cohort in parts, and read each.")
            self._document = json.loads(path.read_bytes(), object_hook=self._packed)
            self.entries: list[Entry] = self._document["exams"]
            self.model = self._parsed([]).model
            if not all(isinstance(entry, Entry) for entry in self.entries):
                raise ValueError("an exam has no images")
        except OSError as error:
            raise MammoDensityError(f"Cannot read the results {path}: {error.strerror or error}") from error
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise MammoDensityError(f"{path} is damaged, or is not the JSON of an analysis.") from error

    def result(self, entry: Entry) -> Result:
        """Of this exam alone."""
        return self._parsed([json.loads(zlib.decompress(entry.packed))])

    def prior(self, exam: ExamResult) -> ExamResult | None:
        """The exam that its change is measured against, or else the woman's latest earlier one."""
        own = [entry for entry in self.entries if exam.patient_id and entry.patient_id == exam.patient_id]
        if exam.change:
            earlier = [entry for entry in own if entry.id == exam.change.prior_id]
        else:
            earlier = [entry for entry in own if entry.study_date and entry.study_date < (exam.study_date or "")]
        return self.result(max(earlier, key=lambda entry: entry.study_date or "")).exams[0] if earlier else None

    def locate(self, path: str) -> Path | None:
        """The file of an image or a mask."""
        return next((place.absolute() for place in self._places(path) if place.is_file()), None)

    def _places(self, path: str) -> Iterator[Path]:
        parts = PureWindowsPath(path).parts  # Splits at either kind of slash, whichever system wrote the results.
        if self._images:
            # Never less of the path than tells the cohort's images apart: many women have an L_CC.png.
            shared = len(_common_start([self._shared or (), parts]))
            first = int(bool(PureWindowsPath(path).anchor))
            yield from (self._images.joinpath(*parts[start:]) for start in range(first, shared + 1))
        # A relative path starts where the command was run, which is seldom far above its outputs.
        yield from (folder / name for folder in self.path.absolute().parents for name in (path, Path(*parts)))

    def _packed(self, found: dict[str, Any]) -> Any:
        if not (isinstance(found.get("images"), list) and found["images"]):
            return found
        folders = [PureWindowsPath(image["path"]).parent.parts for image in found["images"]]
        self._shared = _common_start(folders if self._shared is None else [self._shared, *folders])
        codes, birads = (
            open_codes(ExamResult.upgraded(found)["review_codes"]),
            from_plain(BiradsResult | None, found["birads"]),
        )
        unfamiliar = [image["unfamiliar"] for image in found["images"]]
        return Entry(
            found["patient_id"],
            found["id"],
            found.get("study_date"),
            flagged=bool(codes),
            borderline=bool(birads and birads.borderline),
            rank=rank(codes, unfamiliar, birads, found["vas"]["sd"] if found["vas"] else 0),
            packed=zlib.compress(json.dumps(found).encode(), 1),
        )

    def _parsed(self, exams: list[Any]) -> Result:
        document = self._document | {"exams": exams, "skipped": []}
        return parse_document(Result, document, what=f"The results {self.path}", newest=FORMAT_VERSION)


def _common_start(paths: list[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(names[0] for names in takewhile(lambda names: len({*names}) == 1, zip(*paths, strict=False)))
