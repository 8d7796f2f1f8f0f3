"""When: which of a woman's images are one visit. Nothing here depends on the order of the images, or on their paths."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from ..errors import MammoDensityError
from ..io.mammogram import Exam, ImageInfo, info_of
from ..io.tables.cells import is_missing
from ..io.tables.dates import read_dates
from ..io.tables.labels import listed
from ..io.tables.sheet import column_key

K = TypeVar("K")

_MOST_IMAGES = 12  # Four views, displaced for implants or in tiles, with a repeat or two.
_MOST_OF_A_VIEW = 3
_MOST_IN_A_STATED_EXAM = 16
_EVENT = "exam|examination|study|visit|screen|screening|mammo|mammogram|acquisition|scan|imaging"
_TIME = "year|date|round|visit|timepoint|episode|wave|session|accession"
_NAMES_THE_VISIT = re.compile(rf"({_EVENT})?({_TIME})(of({_EVENT}))?(id|no|nr|number)?|(exam|study)(id|no|nr|number)?")
_SETTLE = "Say which images are one exam, in a table's exam_id or study_date"


@dataclass(frozen=True)
class Visit:
    """``members`` are places in a list of images. ``name`` is ``None`` for an image that stands alone.

    ``conflict`` says why they cannot be taken for one exam, and completes "The file ...".
    """

    patient_id: str | None
    name: str | None
    members: tuple[int, ...]
    conflict: str | None = None


def visits_of(infos: Sequence[ImageInfo], identities: Sequence[Hashable], *, by_table: bool = False) -> list[Visit]:
    """``identities`` are equal for an image that is given twice. ``by_table`` says that a table names the women."""

    def key(index: int) -> tuple[str | None, str | None, Hashable]:
        info = infos[index]
        tied = bool(info.exam_id or (by_table and info.patient_id))
        if by_table and not info.patient_id:  # An exam called "1" or "baseline" may be anyone's.
            tied = _is_a_study(info)
        return (
            (info.patient_id, info.exam_id, None)
            if tied
            else (info.patient_id, None, info.series_uid or identities[index])
        )

    visits: list[Visit] = []
    for (patient, exam_id, alone), members in _grouped(range(len(infos)), key).items():
        visits += (
            _by_time(Visit(patient, exam_id, members), infos) if alone is None else [Visit(patient, None, members)]
        )
    return sorted(_with_studies_joined(visits, infos), key=lambda visit: visit.members[0])


def without_repeated_sets(visit: Visit, infos: Sequence[ImageInfo]) -> list[Visit]:
    """For the images that count, after duplicates and twins have gone. A second full set of views is another visit."""
    own = [infos[index] for index in visit.members]
    repeated, excess = _has_repeated_set(own), _excess(own)
    if visit.conflict or not (repeated or excess):
        return [visit]
    for label in _labellings(own):
        parts = _grouped(visit.members, dict(zip(visit.members, map(label, own), strict=True)).__getitem__)
        if len(parts) > 1 and all(
            name and _is_one_set([infos[index] for index in part]) for name, part in parts.items()
        ):
            return [replace(visit, name=f"{visit.name} {name}", members=part) for name, part in parts.items()]
    # Implants and large breasts get each view several times, and exports often drop the tags that say so.
    stated = all(info.exam_id for info in own) and (visit.patient_id or not repeated)
    if (stated and len(own) <= _MOST_IN_A_STATED_EXAM) or (not excess and any(info.implant for info in own)):
        return [visit]
    why = excess or "each view is there twice"
    return [replace(visit, conflict=f"may be of several visits or women, since {why}. {_SETTLE}")]


def check_order(exams: Iterable[Exam], ambiguous: Mapping[int, str]) -> None:
    """``ambiguous`` are a table's dates that can be read in two ways, by row. They matter if a woman has two exams."""
    counts, rows = Counter[str | None](), defaultdict[str | None, set[int]](set)
    for exam in exams:
        counts[exam.patient_id] += 1
        rows[exam.patient_id] |= {info_of(image).labels.row or 0 for image in exam.images} & ambiguous.keys()
    if found := sorted(row for patient, own in rows.items() if patient and counts[patient] > 1 for row in own):
        problems = listed([ambiguous[row] for row in found])
        raise MammoDensityError(f"The order of a woman's exams depends on dates that cannot be used:\n{problems}")


def _grouped(members: Iterable[int], key: Callable[[int], K]) -> dict[K, tuple[int, ...]]:
    groups = defaultdict(list)
    for index in members:
        groups[key(index)].append(index)
    return {name: tuple(group) for name, group in groups.items()}


def _is_a_study(info: ImageInfo) -> bool:
    return info.exam_id is not None and info.exam_id == info.study_uid


def _cell(title: str, info: ImageInfo) -> str:
    cell = info.columns.get(title, "")
    return "" if is_missing(cell) else cell


def _day(info: ImageInfo) -> str:
    """A table's date that could not be read still tells one visit from another."""
    typed = (_cell(title, info) for title in info.columns if column_key(title) == "studydate")
    return info.study_date or next(typed, "")


def _occasion(info: ImageInfo) -> str:
    """From columns such as exam_year or visit. The time of day is no part of it."""
    cells = (_cell(title, info) for title in sorted(info.columns) if _NAMES_THE_VISIT.fullmatch(column_key(title)))
    return " ".join(
        read_dates([cell]).iso.get(cell, cell.partition(" ")[0]) if ":" in cell else cell for cell in cells if cell
    )


def _by_time(visit: Visit, infos: Sequence[ImageInfo]) -> Iterator[Visit]:
    days = _grouped(visit.members, lambda index: _day(infos[index]))
    if visit.name and len(days.keys() - {""}) < 2:
        yield visit
        return
    for day, members in days.items():
        if day:
            yield replace(visit, name=f"{visit.name} {day}" if visit.name else day, members=members)
        elif visit.name:
            conflict = f"has no date, and the other images of its exam have {len(days) - 1}. {_SETTLE}"
            yield replace(visit, members=members, conflict=conflict)
        else:
            occasions = _grouped(members, lambda index: _occasion(infos[index]))
            for occasion, part in occasions.items():
                name = f"{visit.patient_id} {occasion}".strip() if len(occasions) > 1 else visit.patient_id
                yield replace(visit, name=name, members=part)


def _with_studies_joined(visits: Sequence[Visit], infos: Sequence[ImageInfo]) -> Iterator[Visit]:
    """Some archives make a DICOM study of each image or breast. Those of one day that complete each other are one."""
    days = defaultdict(list)
    for visit in visits:
        own = [infos[index] for index in visit.members]
        day = max(map(_day, own))
        if visit.patient_id and not visit.conflict and all(map(_is_a_study, own)) and (day or len(own) == 1):
            days[visit.patient_id, day or _occasion(own[0])].append(visit)
        else:
            yield visit
    for studies in days.values():
        views = Counter(
            view for each in studies for view in {(infos[n].laterality, infos[n].view) for n in each.members}
        )
        sides = Counter(side for side, _ in views.elements())
        if all(side and (count == 1 if view else sides[side] <= 2) for (side, view), count in views.items()):
            members = tuple(sorted(index for each in studies for index in each.members))
            yield Visit(studies[0].patient_id, min(str(each.name) for each in studies), members)
        else:
            yield from studies


def _view_counts(infos: Sequence[ImageInfo]) -> Counter[str]:
    """A copy of an image with another header counts once, and tiles not at all."""
    whole = (each for each in enumerate(infos) if each[1].laterality and each[1].view and not each[1].partial)
    images = {
        (f"{i.laterality} {i.view}{' displaced' * i.implant_displaced}", i.sop_instance_uid or n) for n, i in whole
    }
    return Counter(view for view, _ in images)


def _has_repeated_set(infos: Sequence[ImageInfo]) -> bool:
    counts = _view_counts(infos)
    return len(counts) > 1 and min(counts.values()) > 1


def _excess(infos: Sequence[ImageInfo]) -> str | None:
    if len(infos) > _MOST_IMAGES:
        return f"its exam has {len(infos):,} images"
    view, count = max(sorted(_view_counts(infos).items()), key=lambda item: item[1], default=("", 0))
    return f"its exam has {count} {view} views" if count > _MOST_OF_A_VIEW else None


def _is_one_set(infos: Sequence[ImageInfo]) -> bool:
    return len(_view_counts(infos)) > 1 and not (_has_repeated_set(infos) or _excess(infos))


def _labellings(infos: Sequence[ImageInfo]) -> Iterator[Callable[[ImageInfo], str]]:
    """What may tell the sets apart: the DICOM study, or a column of the table. Within one study, nothing does."""
    studies = {info.study_uid for info in infos}
    if len(studies) > 1 or None in studies:
        yield lambda info: info.study_uid or ""
        yield _occasion
        if not any(info.exam_id for info in infos):
            yield from (partial(_cell, title) for title in sorted(infos[0].columns))
