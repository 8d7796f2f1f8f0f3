"""Asking a PACS for mammograms, and having it move them to a node."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

from pydicom import Dataset
from pynetdicom import build_context
from pynetdicom.association import Association

from ..errors import MammoDensityError
from ..io.dicom.tags import term, text, values
from ..io.failures import quietly
from ..io.tables.cells import as_identifier, identifier_problem, is_missing
from ..io.tables.dates import read_dates
from ..io.tables.label_table import kind_of
from ..io.tables.labels import listed
from ..io.tables.sheet import Table, read_sheet
from ..progress import Listener, counter
from ..storage.atomic import append, writing
from ..storage.digests import digest
from .peers import Caller, Peer, UnreachableError

_FIND, _MOVE = "1.2.840.10008.5.1.4.1.2.2.1", "1.2.840.10008.5.1.4.1.2.2.2"  # At the study root.
_PENDING = (0xFF00, 0xFF01)
_UNKNOWN_DESTINATION, _WITH_WARNINGS = 0xA801, 0xB000
_MOST_FAILURES_IN_A_ROW = 10
_DAY = timedelta(1)


@dataclass
class Outcome:
    """Counts of studies. ``failed`` and ``absent`` word the studies that were not moved, and those not found."""

    moved: int = 0
    moved_before: int = 0
    failed: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)


def parse_dates(span: str) -> tuple[date, date]:
    """One day, or two with a hyphen between them."""
    splits = [(span, span), *((span[: dash.start()], span[dash.end() :]) for dash in re.finditer(r"-|\.\.", span))]
    for ends in reversed(splits):
        found = read_dates(end for end in ends if re.match(r"\s*\d{4}\D?\d\d?\D?\d\d?\s*$", end)).iso
        if all(end in found for end in ends) and found[ends[0]] <= found[ends[1]]:
            return date.fromisoformat(found[ends[0]]), date.fromisoformat(found[ends[1]])
    raise MammoDensityError(f"--dates is FROM-TO, the earlier first, such as 20240101-20240331; found {span!r}.")


def read_accessions(table: Table) -> list[str]:
    sheet = read_sheet(table, "accession number", lambda title: kind_of(title) == "accession")
    place = [*map(kind_of, sheet.header)].index("accession")
    cells = {number: cells[place] for number, cells in sheet.rows if place < len(cells)}
    problems = {number: identifier_problem(cell) for number, cell in cells.items()}
    numbers = {number: as_identifier(cell) for number, cell in cells.items() if not is_missing(cell)}
    problems |= {
        row: f"is {own!r}, which to a PACS is a pattern." for row, own in numbers.items() if {*own} & {*"*?\\"}
    }
    if lines := [f"Row {number}: the accession number {problem}" for number, problem in problems.items() if problem]:
        raise MammoDensityError(f"The table {sheet.path} has rows that cannot be used:\n{listed(lines)}")
    if not numbers:
        raise MammoDensityError(f"The table {sheet.path} has no accession number under its header.")
    return [*dict.fromkeys(numbers.values())]


@dataclass(frozen=True)
class Retrieval:
    """``journal`` has a line for each series that was moved, which names nobody."""

    caller: Caller
    source: Peer
    to: str
    journal: Path
    listener: Listener

    def run(self, dates: tuple[date, date] | None, accessions: Sequence[str]) -> Outcome:
        """The oldest first, so that the node has each woman's prior exam."""
        with writing(self.journal):
            self.journal.touch()
            done, outcome = {*self.journal.read_bytes().split()}, Outcome()
        with self.caller.associate(self.source, [build_context(_FIND), build_context(_MOVE)]) as association, quietly():
            if len(association.accepted_contexts) < 2:
                raise MammoDensityError(f"{self.source} does not offer both to query and to move at the study root.")
            found = [*self._between(association, *dates)] if dates else self._numbered(association, accessions, outcome)
            studies = sorted({(text(study, "StudyDate"), text(study, "StudyInstanceUID")) for study in found})
            with self.listener.stage("Retrieving", "studies") as progress:
                tick, in_a_row = counter(progress, len(studies)), 0
                for _, study in studies:
                    failures = len(outcome.failed)
                    self._move_study(association, study, done, outcome)
                    in_a_row = (in_a_row + 1) * (len(outcome.failed) > failures)
                    if in_a_row == _MOST_FAILURES_IN_A_ROW:
                        break
                    tick()
        return outcome

    def _numbered(self, association: Association, accessions: Sequence[str], outcome: Outcome) -> list[Dataset]:
        studies = []
        with self.listener.stage("Searching", "accession numbers") as progress:
            tick = counter(progress, len(accessions))
            for number in accessions:
                found = self._studies(association, AccessionNumber=number)
                own = [each for each in found if term(each, "AccessionNumber") == number.upper() and _may_be_ours(each)]
                studies += own
                outcome.absent += [number] * (not own)
                tick()
        return studies

    def _between(self, association: Association, first: date, last: date) -> Iterator[Dataset]:
        """A PACS may cut a long answer short and not say so. So each day that it names is asked for, and each gap."""
        spans = [(first, last)]
        while spans:
            start, end = spans.pop()
            found = self._studies(association, StudyDate=f"{start:%Y%m%d}" + f"-{end:%Y%m%d}" * (start < end))
            days = read_dates(text(study, "StudyDate") for study in found).iso
            within = sorted(day for day in map(date.fromisoformat, {*days.values()}) if start <= day <= end)
            if start == end or not within:
                own = (each for each in found if days.get(text(each, "StudyDate"), str(start)) == str(start))
                yield from filter(_may_be_ours, own)
                continue
            gaps = zip([start, *(day + _DAY for day in within)], [*(day - _DAY for day in within), end], strict=True)
            spans += [(day, day) for day in within] + [gap for gap in gaps if gap[0] <= gap[1]]

    def _studies(self, association: Association, **keys: str) -> list[Dataset]:
        wanted = {"StudyInstanceUID": "", "StudyDate": "", "AccessionNumber": "", "ModalitiesInStudy": "MG"}
        return [study for study in self._find(association, "STUDY", **wanted | keys) if text(study, "StudyInstanceUID")]

    def _move_study(self, association: Association, study: str, done: set[bytes], outcome: Outcome) -> None:
        """Only its series of mammography. One that has grown since it was moved is moved again."""
        keys = {"SeriesInstanceUID": "", "Modality": "", "NumberOfSeriesRelatedInstances": ""}
        found = self._find(association, "SERIES", StudyInstanceUID=study, **keys)
        series = {
            digest(str(self.source), self.to, study, *(text(each, key) for key in keys)).encode(): each
            for each in found
            if term(each, "Modality") in ("MG", "") and text(each, "SeriesInstanceUID")
        }
        for line, each in series.items():
            if line not in done:
                query = _query("SERIES", StudyInstanceUID=study, SeriesInstanceUID=text(each, "SeriesInstanceUID"))
                *_, (status, _) = association.send_c_move(query, self.to, _MOVE)
                if (code := self._code(status)) == _UNKNOWN_DESTINATION:
                    raise MammoDensityError(f"{self.source} knows no node {self.to}. Enter its address and port there.")
                if status.get("NumberOfFailedSuboperations", code) or code not in (0, _WITH_WARNINGS):
                    outcome.failed.append(f"Study {study}: status {code:04X}")
                    return
                append(self.journal, b"\n" + line)
        outcome.moved += bool(series.keys() - done)
        outcome.moved_before += bool(series) and series.keys() <= done

    def _find(self, association: Association, level: str, **keys: str) -> list[Dataset]:
        """An answer that is cut short for its length counts, as far as it goes."""
        if not association.is_established:
            self._code(Dataset())
        answers = [*association.send_c_find(_query(level, **keys), _FIND)]
        found = [each for status, each in answers if self._code(status) in _PENDING and each]
        if (code := self._code(answers[-1][0])) and not (found and "-" in keys.get("StudyDate", "")):
            raise MammoDensityError(f"{self.source} refused the query, or cut its answer short (status {code:04X}).")
        return found

    def _code(self, status: Dataset) -> int:
        if "Status" not in status:
            raise UnreachableError(
                f"{self.source} broke off. It must allow {self.caller.title} to query and to move. "
                "The same command goes on from here."
            )
        return status.Status


def _may_be_ours(study: Dataset) -> bool:
    """Not every PACS looks at the modality in a query, or states it."""
    modalities = {str(each).strip().upper() for each in values(study, "ModalitiesInStudy")} - {""}
    return not modalities or "MG" in modalities


def _query(level: str, **keys: str) -> Dataset:
    query = Dataset()
    query.QueryRetrieveLevel = level
    if not "".join(keys.values()).isascii():
        query.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in keys.items():
        setattr(query, keyword, value)
    return query
