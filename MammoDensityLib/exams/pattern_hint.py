"""Pictures that name no patient but plainly belong together, and the pattern that would group them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from os.path import commonpath
from pathlib import Path

from ..io.mammogram import Exam, ImageInfo

_MOST_IN_A_FOLDER = 8
_SIDE_AND_VIEW = re.compile(r"(?<![a-z])(left|right|lt|rt|l|r)([-_. /]?)(?:cc|mlo)(?![a-z])", re.I)
_VIEW_AND_SIDE = re.compile(r"(?<![a-z])(?:cc|mlo)([-_. /]?)(left|right|lt|rt|l|r)(?![a-z])", re.I)


def pattern_hint(exams: Iterable[Exam]) -> str | None:
    loose = [
        Path(exam.id).absolute()
        for exam in exams
        if isinstance(image := exam.images[0], ImageInfo) and exam.patient_id is None and exam.id == image.path
    ]
    if not (pattern := _likely_pattern(loose)):
        return None
    return (
        f"{len(loose):,} pictures name no patient, so each is its own exam, but some seem to belong together. "
        f'On the command line, describe their paths below {pattern[0]}, as in --pattern "{pattern[1]}", '
        "or give a --manifest."
    )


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
