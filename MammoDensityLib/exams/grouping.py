"""Groupings into exams that cannot be right, and pictures that plainly belong together but were not grouped."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os.path import commonpath
from pathlib import Path

from ..io.mammogram import Exam, ImageInfo, info_of
from ..io.tables.cells import is_missing
from ..io.tables.sheet import column_key
from ..reasons import Reason

_MOST_IMAGES = 12  # Four views, displaced for implants or in tiles, with a repeat or two.
_MOST_OF_A_VIEW = 3
_MOST_IN_A_FOLDER = 8
_SIDE_AND_VIEW = re.compile(r"(?<![a-z])(left|right|lt|rt|l|r)([-_. /]?)(?:cc|mlo)(?![a-z])", re.I)
_VIEW_AND_SIDE = re.compile(r"(?<![a-z])(?:cc|mlo)([-_. /]?)(left|right|lt|rt|l|r)(?![a-z])", re.I)


def grouping_reasons(infos: Sequence[ImageInfo]) -> list[Reason]:
    """The reason for review, if these images cannot all be of one woman at one visit."""
    conflicts = ", and ".join(_conflicts(infos))
    return [Reason("grouping", f"The images may not be one exam: {conflicts}")] if conflicts else []


def grouping_notes(exams: Iterable[Exam]) -> list[str]:
    """What to tell the user before the long work."""
    mixed, loose = [], []
    names = defaultdict(set)
    for exam in exams:
        infos = [info_of(image) for image in exam.images]
        if conflicts := ", and ".join(_conflicts(infos)):
            mixed.append(f"exam {exam.id}{f' of patient {exam.patient_id}' if exam.patient_id else ''}: {conflicts}")
        elif exam.patient_id and (name := next(filter(None, (info.patient_name_hash for info in infos)), None)):
            names[exam.patient_id].add(name)
        if isinstance(exam.images[0], ImageInfo) and exam.patient_id is None and exam.id == infos[0].path:
            loose.append(Path(exam.id).absolute())
    notes = []
    if mixed:
        notes.append(f"Check the grouping of {_first(mixed)}. They are analysed as grouped, and flagged for review.")
    if renamed := [f"patient {patient}" for patient, found in names.items() if len(found) > 1]:
        notes.append(f"The exams of {_first(renamed)} bear different patients' names. Check that each ID is one woman.")
    if pattern := _likely_pattern(loose):
        notes.append(
            f"{len(loose):,} pictures name no patient, so each is its own exam, but some seem to belong together. "
            f'On the command line, describe their paths below {pattern[0]}, as in --pattern "{pattern[1]}", '
            "or give a --manifest."
        )
    return notes


def _conflicts(infos: Sequence[ImageInfo]) -> Iterator[str]:
    if len(infos) < 2:
        return
    if len(names := {info.patient_name_hash for info in infos} - {None, ""}) > 1:
        yield f"they bear {len(names)} different patients' names"
    if len(dates := {_date(info) for info in infos} - {""}) > 1:
        yield f"they have {len(dates)} different dates"
    ages = [info.age_years for info in infos if info.age_years is not None]
    if ages and max(ages) - min(ages) > 1:
        yield f"the ages run from {min(ages)} to {max(ages)}"
    views = Counter(
        f"{info.laterality} {info.view}" for info in infos if info.laterality and info.view and not info.partial
    )
    if len(infos) > _MOST_IMAGES:
        yield f"there are {len(infos):,} of them"
    elif views and max(views.values()) > _MOST_OF_A_VIEW:
        yield "{1} of them are {0} views".format(*views.most_common(1)[0])


def _date(info: ImageInfo) -> str:
    """A table's date that could not be read still tells one visit from another."""
    typed = (cell for name, cell in info.columns.items() if column_key(name) == "studydate" and not is_missing(cell))
    return info.study_date or next(typed, "")


def _first(items: Sequence[str]) -> str:
    return "; ".join(items[:3]) + (f"; and {len(items) - 3:,} more" if len(items) > 3 else "")


def _likely_pattern(paths: Sequence[Path]) -> tuple[Path, str] | None:
    """The folder and a pattern, if names differ only in side and view, or if each folder has a few pictures."""
    if len(paths) < 2 or len({path.anchor for path in paths}) > 1:
        return None
    root = Path(commonpath([path.parent for path in paths]))
    names = [path.relative_to(root).as_posix() for path in paths]
    shapes = Counter(shape for name in names if (shape := _with_fields(name)) != name)
    if shapes and max(shapes.values()) > 1:
        shape = shapes.most_common(1)[0][0]
    elif shapes.total() == len(names) and len({path.parent for path in paths}) < len(paths):
        shape = re.sub(r"[^/]*(\{.*\})[^/]*(\.\w+)$", r"*\1*\2", next(iter(shapes)))
        if "/" not in shape:
            return None
    else:
        sizes = Counter(path.parent for path in paths)
        if len(sizes) < 2 or max(sizes.values()) > _MOST_IN_A_FOLDER or len(paths) < 2 * len(sizes):
            return None
        shape = re.sub(r"[^/]*$", "*", names[-1], count=1)
    return _with_identifiers(root, shape)


def _with_fields(name: str) -> str:
    name = _SIDE_AND_VIEW.sub(r"{laterality}\2{view}", name, count=1)
    return _VIEW_AND_SIDE.sub(r"{view}\1{laterality}", name, count=1)


def _with_identifiers(root: Path, shape: str) -> tuple[Path, str]:
    """The innermost folders are taken for the patient and the exam; without folders, what precedes the side."""
    start = re.search(r"[^/]*(\{|$)", shape)
    folders, name = (shape[: start.start()].count("/"), shape[start.start() :]) if start else (0, shape)
    prefix = re.match(r"[^{*]+?(?=[-_. ]*\{)", name)
    if folders:
        identifiers = ["*"] * (folders - 2) + ["{patient_id}", "{exam_id}"][:folders]
        return root, "/".join([*identifiers, "*" + name[prefix.end() :] if prefix else name])
    if prefix:
        return root, "{patient_id}" + name[prefix.end() :]
    return root.parent, "{patient_id}/" + name
