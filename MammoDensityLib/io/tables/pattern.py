"""A manifest made from paths, by a pattern such as ``{patient_id}/{exam_id}/{laterality}_{view}.png``."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import MammoDensityError
from ...results import Skipped
from ..files import walk
from ..mammogram import ImageInfo
from ..terms import is_displaced_view, is_known_view, side_in_view, side_of, view_of
from .dates import may_be_a_date, read_dates
from .labels import listed
from .manifest import Manifest
from .sheet import column_key

_ANY_TEXT = "[^/]+?"
_FIELDS = {
    "patient_id": _ANY_TEXT,
    "exam_id": _ANY_TEXT,
    "laterality": "left|right|lt|rt|l|r",
    "view": "[a-z]+(?:[- ][a-z]+)*?",
    "study_date": r"\d{8}|(?:\d{1,4}|[a-z]{3,9})[-_. ]?(?:\d\d?|[a-z]{3,9}),?[-_. ]?(?:\d{4}|\d\d?)",
}
_BY_KEY = {column_key(name): name for name in _FIELDS}
_PIECE = re.compile(r"(\{[^{}/]*\}|\*\*/|\*+)")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*"}
_MOST_PIECES = 16
_EXAMPLE = '"{patient_id}/{exam_id}/{laterality}_{view}.png"'


class _Pattern:
    def __init__(self, text: str) -> None:
        self.text, self.fields = text, list[str]()
        pieces = [piece for piece in _PIECE.split(text.replace("\\", "/").removeprefix("./")) if piece]
        if sum(bool(_PIECE.fullmatch(piece)) for piece in pieces) > _MOST_PIECES:
            raise MammoDensityError(f"A pattern has at most {_MOST_PIECES} fields and stars.")
        source = "".join(map(self._expression, pieces))
        if not self.fields:
            raise MammoDensityError(f"The pattern {text!r} has no field. Write it in quotes, like {_EXAMPLE}.")
        if re.search(rf"{re.escape(_ANY_TEXT)}\)(\(\?P<\w+_id>|\[\^/\]\*)|\[\^/\]\*\(\?P<\w+_id>", source):
            raise MammoDensityError(f"The pattern {text!r} does not say where an ID ends. Put in what separates it.")
        self._shortest = re.compile(source, re.I)
        # Where an ID shares a name with another ID or a star, the border between them may lie in several places.
        self._longest = re.compile(source.replace(_ANY_TEXT, "[^/]+").replace("[^/]*", "[^/]*?"), re.I)

    def read(self, name: str) -> dict[str, str] | None:
        """The fields in a path. Raises if it can be read in two ways."""
        match, other = self._shortest.fullmatch(name), self._longest.fullmatch(name)
        if not (match and other):
            return None
        for field in (each for each in ("patient_id", "exam_id") if each in self.fields):
            extra = other[field].replace(match[field], "", 1).strip("_-. ")
            dated = "study_date" not in self.fields or may_be_a_date(other["study_date"])
            if extra and dated and not (side_of(extra) or is_known_view(view_of(extra))):
                raise MammoDensityError(
                    f"{name} matches the pattern in two ways: its {field} is {match[field]} or {other[field]}. "
                    "Write out more of the name in the pattern, with one * for each part, or give a table."
                )
        if {side_of(match.groupdict().get("laterality")), side_in_view(match.groupdict().get("view"))} == {"L", "R"}:
            raise MammoDensityError(f"{name} names both sides: {match['laterality']} and {match['view']}.")
        return {field: text.strip() for field, text in match.groupdict().items()}

    def _expression(self, piece: str) -> str:
        if piece.startswith("*"):
            return _WILDCARDS.get(piece, _WILDCARDS["*"])
        if not {"{", "}"} & {*piece}:
            return re.escape(piece)
        field = _BY_KEY.get(column_key(piece)) if _PIECE.fullmatch(piece) else None
        if field is None:
            known = ", ".join(f"{{{name}}}" for name in _FIELDS)
            raise MammoDensityError(f"The pattern has {piece!r}. Its fields are {known}, and * stands for the rest.")
        if field in self.fields:
            return f"(?P={field})"
        self.fields.append(field)
        return f"(?P<{field}>{_FIELDS[field]})"


def manifest_from_paths(
    paths: Iterable[str | os.PathLike[str]], pattern: str, *, date_order: str | None = None
) -> Manifest:
    """The pattern describes each path below its folder, or the end of the path of a file that is given by name."""
    compiled, rows, skipped, unmatched = _Pattern(pattern), [], [], []
    for item, name in _names(paths, len(re.split(r"[/\\]", pattern.removeprefix("./")))):
        if isinstance(item, Skipped):
            skipped.append(item)
        elif (found := compiled.read(name)) is None:
            skipped.append(Skipped(str(item), f"does not match the pattern {pattern}"))
            unmatched.append(f"{name} {skipped[-1].reason}")
        else:
            rows.append((str(item), found))
    if unmatched and not rows:
        raise MammoDensityError(f"No file matches the pattern, which starts below the folder. {unmatched[0]}.")
    dates = read_dates((row["study_date"] for _, row in rows if "study_date" in row), date_order)
    if problems := [f"A date {problem}" for problem in dates.problems.values()]:
        raise MammoDensityError(f"The paths have dates that cannot be used:\n{listed(problems)}")
    images = tuple(_info(path, row, dates.iso) for path, row in sorted(dict(rows).items()))
    return Manifest(
        Path("(pattern)"),
        images,
        ("path", *compiled.fields),
        skipped=tuple(sorted(skipped, key=lambda item: item.path)),
    )


def _names(paths: Iterable[str | os.PathLike[str]], depth: int) -> Iterator[tuple[Path | Skipped, str]]:
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise MammoDensityError(f"A pattern goes with files and folders; found {type(path).__name__}.")
        root = Path(path)
        for item in walk(root):
            if isinstance(item, Skipped):
                yield item, ""
            elif item != root:
                yield item, item.relative_to(root).as_posix()
            elif os.path.lexists(item):
                yield item, "/".join(item.absolute().parts[-depth:])
            else:
                yield Skipped(str(item), "does not exist"), ""


def _info(path: str, row: dict[str, str], dates: dict[str, str]) -> ImageInfo:
    displaced = is_displaced_view(row.get("view"))
    day = dates.get(row.get("study_date", ""))
    return ImageInfo(
        path,
        patient_id=row.get("patient_id") or None,
        exam_id=row.get("exam_id") or (day if "patient_id" in row else None),
        laterality=side_of(row.get("laterality")) or side_in_view(row.get("view")),
        view=view_of(row.get("view")),
        study_date=day,
        implant=displaced,
        implant_displaced=displaced,
    )
