"""A cohort's JSON, opened to look at one exam at a time, and the way from its paths to the images."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ..errors import MammoDensityError
from ..pipeline.spool import collect
from ..reasons import open_codes
from ..reports.review_order import Rank, rank
from ..results import FORMAT_VERSION, BiradsResult, ExamResult, ImageResult, Result
from ..storage.documents import from_plain, parse_document
from .decisions import Decision
from .matching import Images, Key, ReadImage, has_hashes

MOST_BYTES = 2**30
_SAME_IMAGE = 0.02  # In categories: what another machine's rounding may change.


@dataclass(frozen=True)
class Entry:
    """An exam, packed: unpacked, a large cohort would take gigabytes."""

    patient_id: str | None
    id: str
    study_date: str | None
    flagged: bool
    borderline: bool
    rank: Rank
    images: Images
    packed: bytes

    @property
    def key(self) -> str:
        return json.dumps([self.patient_id, self.id])

    @property
    def content(self) -> str:
        """The same after the exam was renamed or given another ID."""
        return min(str(image.pixel_hash) for image in self.images) if has_hashes(self.images) else self.key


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

    def whole(self) -> Result:
        exams = collect(self.result(entry).exams[0] for entry in self.entries)
        return replace(self._parsed([], self._document["skipped"]), exams=exams)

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
            images=tuple(map(_read_image, found["images"])),
            packed=zlib.compress(json.dumps(found).encode(), 1),
        )

    def _parsed(self, exams: list[Any], skipped: Sequence[Any] = ()) -> Result:
        document = self._document | {"exams": exams, "skipped": skipped}
        return parse_document(Result, document, what=f"The results {self.path}", newest=FORMAT_VERSION)


class EarlierResults:
    """The results that a run is about to replace. They show whether a path still holds the image that a reader saw."""

    def __init__(self, path: Path | None, now: Result) -> None:
        self._path, self._now = path, now

    def agrees(self, decision: Decision, key: Key) -> bool:
        """True unless the same model gave that exam other numbers than it gives the one that has its paths now."""
        if not (self._file and (entry := self._entries.get((decision.patient_id, decision.exam_id)))):
            return True
        then, now = self._file.result(entry).exams[0], self._now.exams[self._places[key]]
        pairs = zip(*(sorted(map(_densities, exam.images)) for exam in (then, now)), strict=False)
        return len(then.images) != len(now.images) or all(np.allclose(old, new, atol=_SAME_IMAGE) for old, new in pairs)

    @cached_property
    def _file(self) -> ResultsFile | None:
        with suppress(MammoDensityError):
            file, model = ResultsFile(self._path) if self._path else None, self._now.model
            return file if file and (file.model.hashes, file.model.profile) == (model.hashes, model.profile) else None
        return None

    @cached_property
    def _entries(self) -> dict[Key, Entry]:
        return {(entry.patient_id, entry.id): entry for entry in (self._file.entries if self._file else ())}

    @cached_property
    def _places(self) -> dict[Key, int]:
        return {(exam.patient_id, exam.id): place for place, exam in enumerate(self._now.exams)}


def _densities(image: ImageResult) -> tuple[float, float]:
    return image.birads.expected_category if image.birads else 0, image.vas.mean / 25 if image.vas else 0


def _read_image(stored: dict[str, Any]) -> ReadImage:
    path, spacing_mm = stored["path"], stored.get("spacing_mm")
    known: dict[str, Any] = {"spacing_mm": spacing_mm and tuple(spacing_mm), "pixel_hash": stored.get("pixel_hash")}
    return ReadImage(path, str(Path(path).absolute()), stored["laterality"], stored["view"], **known)


def _common_start(paths: list[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(names[0] for names in takewhile(lambda names: len({*names}) == 1, zip(*paths, strict=False)))
