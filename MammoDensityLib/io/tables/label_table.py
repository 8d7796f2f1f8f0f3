"""A table of labels as it comes, from a RIS or with a public data set: its columns, and each row's density."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...categories import CATEGORIES
from ...errors import MammoDensityError
from .cells import is_missing
from .labels import assessment_note, listed, parse_density
from .report_text import densities_in
from .sheet import Sheet, Table, column_key, names_the_patient, overflow_problem, read_sheet

_NUMBER = "(id|no|nr|num|number)"
_TITLES = {
    "sop": "(sop|image)?instanceuid|(sop|image)uid|sop",
    "file": "(anon)?(image|img|dicom|dcm|png)?(file(name|path)?|path|name)(?<!^name)",
    "image": f"(image|img){_NUMBER}?",
    "study": "study(instance)?uid|studyid|examid",
    "accession": f"(accession|accn?){_NUMBER}?(anon)?",
    "patient": "empi(anon)?",
    "date": "(study|exam|examination|acquisition|screening|visit|mammogram|procedure)?date(time)?(anon)?"
    "|dateof(study|exam|examination|service)",
    "laterality": "(image|breast)?(laterality|side)(final)?|leftorrightbreast",
    "view": "(image)?view(position)?|projection",
    "density": "(birads|acr)?(breast|tissue|mammographic|parenchymal)*(density|composition)"
    "(birads|acr|category|cat|class|grade|type)*|tissueden|acr(category|type|class)?",
    "report": "(radiology|full|final)?(report|findings|impression|narrative)(text|body)?|text",
    "other label": r"vas\d*|percentdens(e|ity)|tissuemask",
}
KEYS = ("sop", "file", "image", "study", "accession", "patient")
_KEY_WORDING = (
    "file name, image_id, SOPInstanceUID, StudyInstanceUID, accession number, or patient_id beside a date "
    "(on the command line, --labels-on names another)"
)
_LEAST_WORDS_OF_A_REPORT = 4


@dataclass(frozen=True)
class LabelTable:
    """``columns`` are the places of each kind of column. ``densities`` has a cell for each row, as a manifest would.

    ``unread`` says, by the row's place, why its report or its code gave no density. ``source`` words where the
    densities are from, and ``used`` are those columns' places.
    """

    sheet: Sheet
    columns: Mapping[str, Sequence[int]]
    densities: Sequence[str]
    unread: Mapping[int, str]
    source: str
    used: Sequence[int]
    from_reports: bool = False

    def cell(self, row: int, kind: str) -> str:
        """In the first column of that kind."""
        cell = self.sheet.rows[row][1][places[0]] if (places := self.columns[kind]) else ""
        return "" if is_missing(cell) else cell

    def labels(self, row: int) -> tuple[object, ...]:
        """Equal for rows that say the same, and empty for one without a label."""
        cells = [self.densities[row], *(self.sheet.rows[row][1][place] for place in self.columns["other label"])]
        said = ["" if is_missing(cell) else cell for cell in cells]
        density = parse_density(said[0])
        return (said[0] if density is None else density, *said[1:]) if any(said) else ()


def kind_of(title: str) -> str | None:
    if names_the_patient(title):
        return "patient"
    return next((kind for kind, titles in _TITLES.items() if re.fullmatch(titles, column_key(title))), None)


def read_label_table(table: Table, on: str | None = None, density_column: str | None = None) -> LabelTable:
    sheet = read_sheet(table, on) if on else read_sheet(table, _KEY_WORDING, lambda title: kind_of(title) in KEYS)
    if not sheet.rows:
        raise MammoDensityError(f"The table {sheet.path} has no rows under its header.")
    width = len(sheet.header)
    if problems := [overflow_problem(number, sheet) for number, cells in sheet.rows if any(cells[width:])]:
        raise MammoDensityError(f"The table {sheet.path} has rows that cannot be used:\n{listed(problems)}")
    sheet = Sheet(sheet.path, sheet.header, [(number, (cells + [""] * width)[:width]) for number, cells in sheet.rows])
    kinds = [*map(kind_of, sheet.header)]
    columns = {kind: [place for place in range(width) if kinds[place] == kind] for kind in _TITLES}
    coded = [place_of(density_column, sheet)] if density_column else [*_filled(columns["density"], sheet)]
    if coded and not _holds_reports(coded[0], sheet):
        return _from_codes(sheet, columns, coded)
    if texts := coded or columns["report"] + [p for p in range(width) if not kinds[p] and _holds_reports(p, sheet)]:
        found = _from_reports(sheet, columns, texts)
        if any(found.densities):
            return found
    if columns["other label"] and not density_column:
        return LabelTable(sheet, columns, [""] * len(sheet.rows), {}, "It has no density", ())
    raise MammoDensityError(
        f"The table {sheet.path} has no density, in a column or in the text of reports. Its columns are: "
        f"{titles_of(sheet)}. {assessment_note(sheet.header) or ''} On the command line, --density-column names it."
    )


def place_of(title: str, sheet: Sheet) -> int:
    places = [place for place, own in enumerate(sheet.header) if own == title]
    places = places or [place for place, own in enumerate(sheet.header) if column_key(own) == column_key(title)]
    if len(places) != 1:
        raise MammoDensityError(
            f"The table {sheet.path} has {len(places) or 'no'} columns called {title!r}. It has: {titles_of(sheet)}."
        )
    return places[0]


def titles_of(sheet: Sheet) -> str:
    return ", ".join(filter(None, sheet.header))


def _filled(places: Sequence[int], sheet: Sheet) -> Iterator[int]:
    return (place for place in places if not all(is_missing(cells[place]) for _, cells in sheet.rows))


def _holds_reports(place: int, sheet: Sheet) -> bool:
    texts = (cells[place] for _, cells in sheet.rows if len(cells[place].split()) >= _LEAST_WORDS_OF_A_REPORT)
    return any(parse_density(text) is None and densities_in(text) for text in texts)


def _from_codes(sheet: Sheet, columns: Mapping[str, Sequence[int]], places: Sequence[int]) -> LabelTable:
    title, cells = sheet.header[places[0]], [cells[places[0]] for _, cells in sheet.rows]
    for number, row in sheet.rows:
        if len({parse_density(row[place]) for place in places}) > 1:
            raise MammoDensityError(
                f"The columns {' and '.join(repr(sheet.header[place]) for place in places)} of {sheet.path} may each "
                f"be the density, and differ in row {number}. On the command line, --density-column chooses one."
            )
    found = {re.sub(r"[.,]0+$", "", cell.casefold()) for cell in cells}
    # EMBED gives men a 5, and CBIS-DDSM gives a few films a 0. Elsewhere, such numbers mark an assessment.
    key, none = column_key(title), set[str]()
    if key == "tissueden":
        none = {"5"}
    elif "density" in key and "4" in found and "5" not in found:
        none = {"0"}
    if odd := sorted(found & {"0", "5", "6", "4a", "4b", "4c"} - none):
        raise MammoDensityError(
            f"The column {title!r} of {sheet.path} has {', '.join(odd)}, so it may be the 0-6 assessment, or count "
            f"from 0. Density is a-d or 1-4. The columns are: {titles_of(sheet)}."
        )
    if "birads" in key and kind_of(title) != "density" and found & {*"1234"} and not re.search("dens|compos", key):
        raise MammoDensityError(str(assessment_note([title])))
    unread = {row: f"has the density {cell}" for row, cell in enumerate(cells) if re.split("[.,]", cell)[0] in none}
    densities = ["" if row in unread else cell for row, cell in enumerate(cells)]
    return LabelTable(sheet, columns, densities, unread, f"The density is from the column {title!r}", places)


def _from_reports(sheet: Sheet, columns: Mapping[str, Sequence[int]], places: Sequence[int]) -> LabelTable:
    densities, unread = [], {}
    for row, (_, cells) in enumerate(sheet.rows):
        found = [CATEGORIES[density] for density in sorted({d for p in places for d in densities_in(cells[p])})]
        densities.append(found[0] if len(found) == 1 else "")
        if len(found) != 1:
            unread[row] = f"has a report that gives {' and '.join(found) or 'no density'}"
    source = f"The density is from the text in {' and '.join(repr(sheet.header[place]) for place in places)}"
    return LabelTable(sheet, columns, densities, unread, source, places, from_reports=True)
