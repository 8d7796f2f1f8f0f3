"""Who: IDs that name nobody, and IDs that name more than one woman."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

from ..io.mammogram import ImageInfo
from ..io.terms import is_placeholder

_AGE_SLACK_YEARS = 2
_AGE_BAND_YEARS = 5  # Some anonymisers round ages to this.
_OLDEST_STATED = 89  # And most give everyone older the same age.


def without_placeholders(infos: Sequence[ImageInfo]) -> list[ImageInfo]:
    """An exam's name goes with the ID, unless it is a DICOM study's: an exam called "1" may be anyone's."""
    counts = Counter(info.patient_id for info in infos if info.patient_id)
    nobody = {name for name in counts if is_placeholder(name) and not _is_numbered_from_zero(name, counts)}
    return [
        replace(info, patient_id=None, exam_id=info.study_uid) if info.patient_id in nobody else info for info in infos
    ]


def _is_numbered_from_zero(name: str, counts: Counter[str]) -> bool:
    """Whether 0 is simply the first of 0, 1, 2, with no more images than another woman has."""
    if not re.fullmatch("0+", name) or name[:-1] + "1" not in counts:
        return False
    return counts[name] <= max(count for other, count in counts.items() if other != name)


def why_not_one_woman(infos: Iterable[ImageInfo]) -> str | None:
    infos = [*infos]
    if len(names := {info.patient_name_hash for info in infos} - {None, ""}) > 1:
        return f"{len(names)} different names"
    births = {info.birth_date for info in infos if info.birth_date}
    exact = {day for day in births if day[5:] not in ("01-01", "07-01")}  # What is left of a date cut to its year.
    if len(exact) > 1 or len({day[:4] for day in births}) > 1:
        return f"{len(births)} different birth dates"
    return _impossible_ages([info for info in infos if info.age_years and info.age_years < _OLDEST_STATED])


def _impossible_ages(infos: Sequence[ImageInfo]) -> str | None:
    """Each dated age implies a time of birth. Ages without a date can be compared only within one exam."""
    births: dict[object, list[tuple[float, str]]] = defaultdict(list)
    for info in infos:
        age = info.age_years or 0
        if info.study_date:
            year = date.fromisoformat(info.study_date).toordinal() / 365.25
            births[None].append((year - age, f"{age} on {info.study_date}"))
        elif info.exam_id:
            births[info.exam_id].append((-age, str(age)))
    banded = all((info.age_years or 0) % _AGE_BAND_YEARS == 0 for info in infos)
    for found in births.values():
        (first, one), (last, other) = min(found), max(found)
        if last - first > (_AGE_BAND_YEARS if banded else _AGE_SLACK_YEARS):
            return f"the ages {one} and {other}"
    return None


def in_other_womens_exams(infos: Iterable[ImageInfo]) -> dict[str, str]:
    """The fingerprints of the files that are given under more than one ID, with two of those IDs."""
    owners = defaultdict(set)
    for info in infos:
        if info.fingerprint and info.patient_id:
            owners[info.fingerprint].add(info.patient_id)
    return {file: " and ".join(sorted(found)[:2]) for file, found in owners.items() if len(found) > 1}
