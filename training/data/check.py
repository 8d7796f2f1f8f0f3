"""The check of the data before training. It goes on past every fault, so that one run lists them all."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.scan import scan_manifest
from MammoDensityLib.io.mammogram import ImageInfo, info_of
from MammoDensityLib.io.tables.labels import is_missing, label_problems
from MammoDensityLib.io.tables.manifest import Manifest, read_manifest
from MammoDensityLib.io.tables.sheet import column_key
from MammoDensityLib.pipeline.safe_headers import read_info_safely
from MammoDensityLib.progress import progress_bar

from ..engine.run import Run
from .split import SPELLINGS, SPLITS

_NEEDS = {
    "density": "BI-RADS density labels (a-d or 1-4) in a column called density",
    "vas": "VAS labels (0-100) in a column called vas, or in vas_1, vas_2 and so on",
}
_SUITS = {"density": "matthews or default", "vas": "one of the squires recipes"}


@dataclass(frozen=True)
class Row:
    """A usable image. The same patient ID in two tables is taken for one patient, which can never leak."""

    table: Path
    info: ImageInfo
    patient: str
    exam: str

    @property
    def place(self) -> str:
        return f"row {self.info.labels.row} of {self.table}"

    @property
    def split(self) -> str | None:
        return SPELLINGS.get(cell(self.info, "split").casefold())


@dataclass(frozen=True)
class Survey:
    """``problems`` must be put right. ``unusable`` images may be left out instead."""

    rows: tuple[Row, ...]
    problems: tuple[str, ...]
    unusable: tuple[str, ...]


def accept_faults(unusable: Sequence[str], problems: Sequence[str], run: Run, *, any_usable: bool = True) -> None:
    """Raise with every bad row, or else say which images are left out."""
    fatal = bool(problems) or not any_usable
    if fatal or (unusable and not run.skip_unusable):
        faults = _in_order([*problems, *unusable])
        hint = "" if fatal else " Or add --skip-unusable to train without these images."
        summary = f"Faults: {len(faults):,}. Nothing was trained. Correct the rows and run again.{hint}"
        raise MammoDensityError("\n".join(["The data check failed:", *faults, summary]))
    if unusable:
        run.group.print("\n".join([f"Unusable images left out: {len(unusable):,}", *_in_order(unusable)]))


def survey_tables(
    tables: Sequence[Path | Manifest], labels: Sequence[str], *, raw: bool = False, unlabelled_tables: bool = False
) -> Survey:
    """From the tables and the files' headers. Every image needs one of ``labels``, if any are named.

    With ``unlabelled_tables``, a table may have no labels at all, as long as another has.
    """
    rows: list[Row] = []
    problems: list[str] = []
    unusable: list[str] = []
    for table in {table.resolve() if isinstance(table, Path) else id(table): table for table in tables}.values():
        try:
            manifest = table if isinstance(table, Manifest) else read_manifest(table, strict=False)
            labelled = any(_has_label(info, labels) or info.labels.problems for info in manifest.images)
            if labels and not labelled and (manifest.notes or not unlabelled_tables):
                raise MammoDensityError(_lacks_labels(manifest, labels))
        except MammoDensityError as error:
            problems.append(str(error))
            continue
        survey = _survey_table(manifest, labels if labelled else (), raw)
        rows += survey.rows
        problems += survey.problems
        unusable += survey.unusable
    if labels and rows and not problems and not any(_has_label(row.info, labels) for row in rows):
        problems.append(f"No table has labels. Training needs {_NEEDS[labels[0]]}.")
    return Survey(tuple(rows), (*problems, *_in_two_splits(rows)), tuple(unusable))


def _survey_table(manifest: Manifest, labels: Sequence[str], raw: bool) -> Survey:
    table = manifest.path
    with progress_bar(f"Checking {table.name}") as progress:
        inventory = scan_manifest(manifest, raw=raw, progress=progress, read=read_info_safely)
    problems = [*manifest.problems, *label_problems(inventory.exams)]
    problems += [problem for info in manifest.images for problem in _cell_problems(info)]
    unusable = [f"{table}: {skipped.path}: {skipped.reason}" for skipped in inventory.skipped]
    rows = []
    for exam in inventory.exams:
        for info in map(info_of, exam.images):
            if not labels or _has_label(info, labels) or info.labels.problems:
                rows.append(Row(table, info, exam.patient_id or info.path, exam.id))
            else:
                unusable.append(row_fault(table, info, f"has no {' or '.join(labels)} label"))
    return Survey(tuple(rows), tuple(f"{table}: {problem}" for problem in dict.fromkeys(problems)), tuple(unusable))


def _has_label(info: ImageInfo, labels: Sequence[str]) -> bool:
    return any(getattr(info.labels, label) is not None for label in labels)


def _lacks_labels(manifest: Manifest, labels: Sequence[str]) -> str:
    others = [label for label in _SUITS if any(_has_label(info, [label]) for info in manifest.images)]
    advice = [f"It has {label} labels, which suit {_SUITS[label]}." for label in others]
    lack = f"{manifest.path} has no {labels[0]} labels, and this recipe needs {_NEEDS[labels[0]]}."
    return " ".join([lack, *advice, *(manifest.notes if "density" in labels else ())])


def cell(info: ImageInfo, *names: str) -> str:
    """What the image's row has in the column of one of these names, or nothing."""
    found = (text for name, text in info.columns.items() if column_key(name) in map(column_key, names))
    return next((text for text in found if not is_missing(text)), "")


def _cell_problems(info: ImageInfo) -> Iterator[str]:
    """These stand even if the row's file is missing."""
    yield from info.labels.problems
    if (split := cell(info, "split")) and split.casefold() not in SPELLINGS:
        yield f"Row {info.labels.row}: split is {split!r}; expected {', '.join(SPLITS)} or nothing."


def _in_two_splits(rows: Iterable[Row]) -> Iterator[str]:
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        if row.split:
            places[row.patient].setdefault(row.split, row.place)
    for patient, splits in places.items():
        if len(splits) > 1:
            found = " and ".join(f"{split} ({place})" for split, place in splits.items())
            yield f"Patient {patient} is in more than one split: {found}. All her images belong in one."


def row_fault(table: Path, info: ImageInfo, reason: str) -> str:
    return f"{table}: {info.path}: {reason} (row {info.labels.row} of the table)"


def _in_order(faults: Iterable[str]) -> list[str]:
    """By table and row, as someone would go through them."""

    def place(fault: str) -> tuple[str, int]:
        row = re.search(r"\brows? (\d+)", fault, re.I)
        return fault.partition(": ")[0], int(row[1]) if row else 0

    return [f"  {fault}" for fault in sorted(faults, key=place)]
