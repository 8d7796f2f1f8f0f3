"""The ways in which a column of a table of labels can name images."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PureWindowsPath

from ..io.mammogram import ImageInfo
from ..io.tables.cells import as_identifier, identifier_problem, is_missing
from ..io.tables.dates import read_dates
from ..io.tables.label_table import KEYS, LabelTable, kind_of, place_of
from ..io.terms import is_placeholder

_EXTENSION = re.compile(r"(\.(dcm|dicom|ima|png|jpe?g|jp2|tiff?|pgm|bmp|nrrd|nii|mha|gz))+$")
_DEEPEST = 6
_SHORTEST_FOLDER = 5  # A shorter number may name a folder of anything.


@dataclass(frozen=True)
class Key:
    """``images`` are the places of those that each row names. With ``whole_exam``, a row names all of an exam.

    ``exact`` says that the key leaves no doubt of whose an image is. ``unreadable`` are by the row's place.
    """

    wording: str
    column: int
    images: Sequence[Sequence[int]]
    whole_exam: bool = False
    exact: bool = False
    unreadable: dict[int, str] = field(default_factory=dict)


def spelt_alike(identifier: str | None) -> str:
    """A spreadsheet drops a number's leading zeros, and pandas gives it a decimal point."""
    text = as_identifier(identifier or "").strip().casefold()
    return "" if is_missing(text) else re.sub(r"^0*(\d+?)(\.0)?$", r"\1", text)


def woman_of(identifier: str | None) -> str:
    return "" if is_placeholder(identifier or "") else spelt_alike(identifier)


class Keys:
    """The most specific come first."""

    def __init__(self, table: LabelTable, infos: Sequence[ImageInfo], date_order: str | None) -> None:
        self._table, self._infos, self._date_order = table, infos, date_order
        self._paths = [_parts(info.path) for info in infos]

    def all(self, on: str | None) -> Iterator[Key]:
        """Of the column ``on``, or else of every column whose title says that it is one."""
        columns = dict(self._table.columns)
        if on:
            place, kind = place_of(on, self._table.sheet), kind_of(on)
            columns = {each: [place] if each == kind or kind not in KEYS else [] for each in KEYS}
        for place in (*columns["sop"], *columns["image"]):
            yield self._key(
                "SOP instance UID", place, self._by(lambda n: [self._infos[n].sop_instance_uid]), exact=True
            )
        for place in dict.fromkeys((*columns["file"], *columns["image"], *columns["sop"])):
            yield Key("file name", place, [*self._files(place)], exact=True)
            yield self._key("image ID in the file's name", place, self._by(self._words))
        for place in columns["study"]:
            yield self._key("study UID", place, self._by_exam("study_uid"), whole_exam=True)
        for place in (*columns["accession"], *columns["study"]):
            yield self._key("accession number", place, self._by_exam("accession_number"), whole_exam=True)
        for place in columns["patient"][:1]:
            yield from (self._dated(place, date) for date in self._table.columns["date"])
            if on and not self._table.columns["date"]:
                yield self._key("patient", place, self._by(lambda n: [self._infos[n].patient_id]), whole_exam=True)

    def _cells(self, place: int) -> list[str]:
        return [cells[place] for _, cells in self._table.sheet.rows]

    def _key(self, wording: str, place: int, index: dict[str, list[int]], **traits: bool) -> Key:
        cells = self._cells(place)
        images = [index.get(spelt_alike(cell), []) for cell in cells]
        unreadable = {row: problem for row, cell in enumerate(cells) if (problem := identifier_problem(cell))}
        if not traits.get("whole_exam"):
            images = [self._hers(row, found) for row, found in enumerate(images)]
        return Key(wording, place, images, unreadable=unreadable, **traits)

    def _by(self, names: Callable[[int], Iterable[str | None]]) -> dict[str, list[int]]:
        index = defaultdict(list)
        for image in range(len(self._infos)):
            for name in {*map(spelt_alike, names(image))} - {""}:
                index[name].append(image)
        return index

    def _by_exam(self, attribute: str) -> dict[str, list[int]]:
        """Pictures have no header, but may lie in a folder of that name."""

        def names(image: int) -> list[str | None]:
            folders = [name for name in self._paths[image][-4:-1] if len(name) >= _SHORTEST_FOLDER]
            return [stated] if (stated := getattr(self._infos[image], attribute)) else [*folders]

        return self._by(names)

    def _words(self, image: int) -> list[str]:
        name = self._paths[image][-1]
        return [name, *re.findall(r"[^_\s]+", name), *re.findall(r"[^\W_]+", name)]

    def _dated(self, patient: int, date: int) -> Key:
        index = defaultdict(list)
        for image, info in enumerate(self._infos):
            if woman_of(info.patient_id) and info.study_date:
                index[woman_of(info.patient_id), info.study_date].append(image)
        women, cells = {woman for woman, _ in index}, self._cells(date)
        dates, rows = (
            read_dates(cells, self._date_order),
            [*zip(map(woman_of, self._cells(patient)), cells, strict=True)],
        )
        unreadable = {
            row: dates.problems[cell]
            for row, (woman, cell) in enumerate(rows)
            if woman in women and cell in dates.problems and not is_missing(cell)
        }
        images = [index.get((woman, dates.iso.get(cell, "")), []) for woman, cell in rows]
        wording = f"patient and the date in {self._table.sheet.header[date]!r}"
        return Key(wording, patient, images, whole_exam=True, unreadable=unreadable)

    def _files(self, place: int) -> Iterator[list[int]]:
        """A path must agree as far as tells it from the column's others, and then goes to the file that agrees best."""
        cells = [as_identifier(cell).strip('"') for cell in self._cells(place)]
        paths = [_parts(cell) for cell in cells]
        ends = Counter(path[-depth:] for path in {*paths} for depth in range(1, len(path) + 1))
        folders = Counter(name for path in {*paths} for name in {*path[:-1]})
        for row, (cell, path) in enumerate(zip(cells, paths, strict=True)):
            found: list[int] = []
            for depth in range(1, min(len(path), _DEEPEST) + 1):
                if ends[path[-depth:]] == 1 or depth == min(len(path), _DEEPEST):
                    found = self._ends.get(path[-depth:], found)
            if not found and len(path) > 1 and re.fullmatch(r"[\d-]{1,6}", path[-1]):
                # As in CBIS-DDSM, where every file is 000000.dcm or 1-1.dcm, and its folder says which image it is.
                named = (self._folders.get(name, []) for name in reversed(path[:-1]) if folders[name] == 1)
                found = next((each for each in named if len(each) == 1), [])
            name = PureWindowsPath(cell).name.casefold()
            yield self._hers(row, [n for n in found if self._infos[n].path.casefold().endswith(name)] or found)

    @cached_property
    def _ends(self) -> dict[tuple[str, ...], list[int]]:
        index = defaultdict(list)
        for image, path in enumerate(self._paths):
            for depth in range(1, min(len(path), _DEEPEST) + 1):
                index[path[-depth:]].append(image)
        return {**index}

    @cached_property
    def _folders(self) -> dict[str, list[int]]:
        return self._by(lambda image: self._paths[image][-_DEEPEST:])

    def _hers(self, row: int, images: list[int]) -> list[int]:
        """Many women have an L_CC.png, and the row's patient tells which is meant."""
        if len(images) < 2 or not (woman := woman_of(self._table.cell(row, "patient"))):
            return images
        return sorted({*images}.intersection(self._women.get(woman, ()))) if self._names_women else images

    @cached_property
    def _women(self) -> dict[str, list[int]]:
        return self._by(lambda n: [self._infos[n].patient_id, *self._paths[n][-4:-1], *self._words(n)])

    @cached_property
    def _names_women(self) -> bool:
        rows = range(len(self._table.sheet.rows))
        return any(woman_of(self._table.cell(row, "patient")) in self._women for row in rows)


def _parts(path: str) -> tuple[str, ...]:
    """Without the extension, since a table often names the DICOM files that pictures were made from."""
    return tuple(map(spelt_alike, PureWindowsPath(_EXTENSION.sub("", path.strip().casefold())).parts))
