"""Images and a table of labels that has no paths, made into the manifest that says the same."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..errors import MammoDensityError, UnusableImageError
from ..io.files import walk
from ..io.mammogram import ImageInfo
from ..io.tables.label_table import LabelTable, read_label_table, titles_of
from ..io.tables.labels import listed
from ..io.tables.manifest import Manifest, manifest_of
from ..io.tables.sheet import Sheet, Table, column_key
from ..io.terms import side_of, view_of
from ..progress import Progress, counter
from .label_keys import Key, Keys, woman_of

_ADDED = ("path", "patient_id", "exam_id", "density")


@dataclass(frozen=True, eq=False)
class LabelOptions:
    """As the command line's options of the same names."""

    labels: Table = None
    labels_on: str | None = None
    density_column: str | None = None
    date_order: str | None = None

    def read(self) -> LabelTable:
        return read_label_table(self.labels, self.labels_on, self.density_column)


def images_in(paths: Iterable[Path], read: Callable[[str], ImageInfo], progress: Progress | None) -> list[ImageInfo]:
    """The headers of all that are images, under their absolute paths."""
    if absent := [str(path) for path in paths if not path.exists()]:
        raise MammoDensityError(f"There is no file or folder {absent[0]}.")
    files = sorted({str(file) for path in paths for file in walk(path.absolute()) if isinstance(file, Path)})
    infos, tick = [], counter(progress, len(files))
    for file in files:
        with suppress(UnusableImageError):
            infos.append(read(file))
        tick()
    return infos


def match_labels(table: LabelTable, infos: Sequence[ImageInfo], options: LabelOptions) -> tuple[Manifest, str]:
    """The manifest, and a sentence on how it was made. Raises with the rows whose images are in doubt."""
    sheet = table.sheet
    matches = [_Match(table, infos, key) for key in Keys(table, infos, options.date_order).all(options.labels_on)]
    best = max(matches, key=lambda match: (match.rows + len(match.key.unreadable), not match.doubts), default=None)
    if best is None or not (best.rows or best.doubts):
        example = f", such as {Path(infos[0].path).name}" if infos else ""
        raise MammoDensityError(
            f"No row of {sheet.path} matches any of the {len(infos):,} images{example}, by file name, image ID, SOP or "
            f"study UID, accession number, or patient and date. Its columns are: {titles_of(sheet)}. "
            "On the command line, --labels-on names the column to match by."
        )
    if doubts := best.doubts or [doubt for other in matches for doubt in best.disagreements(other)]:
        raise MammoDensityError(
            f"It is in doubt which images the labels in {sheet.path} belong to, {best.wording}:\n"
            f"{listed([*dict.fromkeys(doubts)])}\n"
            "Correct or remove these rows. On the command line, --labels-on names the column to match by."
        )
    said = (
        f"Matched {best.rows:,} of the {len(sheet.rows):,} rows of {sheet.path} to {len(best.rows_of):,} of "
        f"{len(infos):,} images, {best.wording}. {table.source}."
    )
    return best.manifest(options.date_order), said


@dataclass(frozen=True)
class _Match:
    table: LabelTable
    infos: Sequence[ImageInfo]
    key: Key

    @property
    def wording(self) -> str:
        return f"by {self.key.wording} (column {self.table.sheet.header[self.key.column]!r})"

    @cached_property
    def rows_of(self) -> dict[int, list[int]]:
        """Of each image. A row for an exam that names a side or a view is not for the images of another."""
        found = defaultdict(list)
        for row, images in enumerate(self.key.images):
            said = side_of(self.table.cell(row, "laterality")), view_of(self.table.cell(row, "view"))
            for image in images if self.table.labels(row) or not self._several(images) else ():
                own = self.infos[image].laterality, self.infos[image].view
                if not (self.key.whole_exam and any(a and b and a != b for a, b in zip(said, own, strict=True))):
                    found[image].append(row)
        return {**found}

    @cached_property
    def rows(self) -> int:
        return len({row for rows in self.rows_of.values() for row in rows})

    @cached_property
    def doubts(self) -> list[str]:
        table, key = self.table, self.key
        doubts = [
            f"{self._name([row])} matches {several}."
            for row, images in enumerate(key.images)
            if table.labels(row) and (several := self._several(images))
        ]
        doubts += [f"{self._name([row])}: a cell {why}" for row, why in key.unreadable.items() if table.labels(row)]
        for image, rows in self.rows_of.items():
            if len({woman_of(table.cell(row, "patient")) for row in rows} - {""}) > 1:
                doubts.append(f"{self._name(rows)} give {self.infos[image].path} to different patients.")
            elif self._conflict(rows) and not table.from_reports:
                doubts.append(f"{self._name(rows)} give one {'exam' if key.whole_exam else 'image'} different labels.")
        if not key.exact and len({table_says == header_says for _, table_says, header_says in self._women}) > 1:
            doubts += [
                f"{self._name([row])} is of patient {a}, and its image of {b}." for row, a, b in self._women if a != b
            ]
        return doubts

    def disagreements(self, other: "_Match") -> Iterator[str]:
        """Two columns that each name images must name the same."""
        for image, rows in self.rows_of.items() if other.key.column != self.key.column and not other.doubts else ():
            if (others := other.rows_of.get(image)) and not {*others} & {*rows}:
                path = self.infos[image].path
                yield f"{self._name(rows)} matches {path}, but {other.wording} that is {self._name(others).lower()}."

    def manifest(self, date_order: str | None) -> Manifest:
        table, header = self.table, self._header()
        unread = {row: table.unread[row] for rows in self.rows_of.values() for row in rows if row in table.unread}
        nameless = not any(self._patient(image, rows[0]) for image, rows in self.rows_of.items())
        body = []
        for image, rows in self.rows_of.items():
            row = max(rows, key=lambda row: bool(table.labels(row)))
            number, cells = table.sheet.rows[row]
            info, density = self.infos[image], table.densities[row]
            if self._conflict(rows):
                unread |= dict.fromkeys(rows, "is one of an exam's reports that differ")
                density = ""
            exam = table.cell(row, "study") or table.cell(row, "accession")
            patient = info.study_uid or exam if nameless else self._patient(image, row)
            # What a row says of an exam's side or view chose its images, and describes none of them.
            chosen = [*table.columns["laterality"], *table.columns["view"]] if self.key.whole_exam else []
            cells = ["" if place in chosen else cell for place, cell in enumerate(cells)]
            body.append((number, [*cells, info.path, patient, "" if info.study_uid else exam, density]))
        manifest = manifest_of(Sheet(table.sheet.path, header, body), date_order=date_order)
        notes = [*manifest.notes]
        if unread:
            lines = [f"{self._name([row])} {why}." for row, why in sorted(unread.items())]
            notes.append(f"{len(unread):,} of the rows that match images give no label:\n{listed(lines)}")
        if nameless and any(info.patient_id for info in manifest.images):
            notes.append(
                "Neither the table nor the headers name the patients, so each exam counts as a woman of its own."
            )
        return replace(manifest, notes=tuple(notes))

    def _header(self) -> list[str]:
        """In a manifest's words. A report's text passes into no output."""
        table = self.table
        added = {*map(column_key, _ADDED)}
        header = ["" if column_key(title) in added else title for title in table.sheet.header]
        for place in (*table.used, *table.columns["report"], *table.columns["laterality"], *table.columns["view"]):
            header[place] = ""
        for kind in ("laterality", "view"):
            for place in table.columns[kind][:1]:
                header[place] = kind
        return [*header, *_ADDED]

    def _patient(self, image: int, row: int) -> str:
        """The table's, unless it is only another spelling of the header's."""
        stated, own = self.table.cell(row, "patient"), self.infos[image].patient_id or ""
        return stated if woman_of(stated) not in ("", woman_of(own)) else own if woman_of(own) else ""

    @cached_property
    def _women(self) -> list[tuple[int, str, str]]:
        """The row, and its patient in the table and in the header, where both name one."""
        found = (
            (row, woman_of(self.table.cell(row, "patient")), woman_of(self.infos[image].patient_id))
            for image, rows in self.rows_of.items()
            for row in rows
        )
        return [each for each in found if all(each[1:])]

    def _several(self, images: Sequence[int]) -> str | None:
        """What a row matches, if that is more than it can be about."""
        infos = [self.infos[image] for image in images[:100]]
        if not self.key.whole_exam:
            distinct = {(info.sop_instance_uid, info.fingerprint or info.path) for info in infos}
            return f"{len(images):,} files, such as {infos[0].path} and {infos[-1].path}" if len(distinct) > 1 else None
        if len(women := {info.patient_id for info in infos if woman_of(info.patient_id)}) > 1:
            return f"the images of {len(women)} patients"
        return f"exams of {len(days)} days" if len(days := {info.study_date for info in infos} - {None}) > 1 else None

    def _conflict(self, rows: Sequence[int]) -> bool:
        return len({self.table.labels(row) for row in rows} - {()}) > 1

    def _name(self, rows: Sequence[int]) -> str:
        return f"Row{'s' * (len(rows) > 1)} {', '.join(str(self.table.sheet.rows[row][0]) for row in rows[:10])}"
