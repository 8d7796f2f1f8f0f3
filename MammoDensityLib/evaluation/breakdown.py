"""The headline figures for each value of a column, such as a scanner or a view."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..io.mammogram import Exam, ImageInfo, info_of
from ..io.tables.labels import is_missing
from ..io.tables.sheet import column_key
from ..models.outputs import ExamOutputs, ImageOutputs
from ..pipeline.scoring import Scorer
from .cases import Case, case_of, measured_exams
from .headline import BiradsFigures, VasFigures, headline_of
from .percent_dense import PercentDenseFigures, figures_by_exam

MOST_GROUPS = 200
BLANK = "(blank)"
Cell = str | float | bool | None

_OTHERS = "(others)"
_MOST_NUMBERS = 8
_KNOWN_OF_EVERY_IMAGE: dict[str, Callable[[ImageInfo], str | None]] = {
    "manufacturer": lambda info: info.manufacturer,
    "kind": lambda info: info.kind,
    "view": lambda info: info.view,
    "laterality": lambda info: info.laterality,
    "density": lambda info: None if info.labels.density is None else CATEGORIES[info.labels.density],
    "patient_id": lambda info: info.patient_id,
    "exam_id": lambda info: info.exam_id,
}
_OTHER_WORDS = {"scanner": "manufacturer", "vendor": "manufacturer", "side": "laterality"}


@dataclass(frozen=True)
class Column:
    """``written`` is exam or image for a column of that table of ``analyze``, whose values need the analysis."""

    name: str
    in_table: bool
    written: str = ""

    def value(self, info: ImageInfo) -> str:
        return _text(info.columns.get(self.name) if self.in_table else _KNOWN_OF_EVERY_IMAGE[self.name](info))


def find_columns(
    typed: Iterable[str], table_columns: Sequence[str], of_exams: Sequence[str] = (), of_images: Sequence[str] = ()
) -> tuple[Column, ...]:
    """Case, spaces and punctuation do not matter, and a column of the table hides a header field of its name."""
    known = {column_key(name): Column(name, False, "image") for name in of_images}
    known |= {column_key(name): Column(name, False, "exam") for name in of_exams}
    known |= {column_key(name): Column(name, False) for name in _KNOWN_OF_EVERY_IMAGE}
    known |= {column_key(name): Column(name, True) for name in reversed(table_columns)}
    columns = []
    for name in map(str, typed):
        key = column_key(name)
        column = Column(name, True) if name in table_columns else known.get(key, known.get(_OTHER_WORDS.get(key, "?")))
        if column is None:
            names = ", ".join(sorted((column.name for column in known.values()), key=str.casefold))
            raise MammoDensityError(f"Cannot break the figures down by {name!r}. The known columns are: {names}.")
        columns.append(column)
    return tuple(dict.fromkeys(columns))


def check_group_count(column: Column, exams: Iterable[Exam]) -> None:
    if column.written:
        return
    count = len({column.value(info_of(image)).casefold() for exam in exams for image in exam.images})
    if count > MOST_GROUPS:
        raise MammoDensityError(
            f"The column {column.name!r} has {count:,} different values, and --by takes at most {MOST_GROUPS}. "
            "Add a column that puts them into groups."
        )


@dataclass(frozen=True)
class Group:
    name: str
    exams: int
    birads: BiradsFigures | None
    vas: VasFigures | None
    percent_dense: PercentDenseFigures | None


@dataclass(frozen=True)
class Breakdown:
    """``whole_exams`` is false when the column divides an exam, as the view does."""

    column: str
    whole_exams: bool
    groups: tuple[Group, ...]


class Grouping:
    """The images of an exam that share a value are scored as ``analyze`` would score them alone."""

    def __init__(self, column: Column, scorer: Scorer) -> None:
        self.column, self._scorer = column, scorer
        self._spellings: dict[str, str] = {}
        self._cases: defaultdict[str | float, list[Case]] = defaultdict(list)
        self._whole_exams = True

    def add(self, exam: ExamOutputs, whole: Case, cells: Sequence[Mapping[str, Cell]] = ()) -> None:
        """``cells`` are each image's, in the columns that ``analyze`` writes."""
        column = self.column
        parts: defaultdict[str | float, list[ImageOutputs]] = defaultdict(list)
        for place, image in enumerate(exam.images):
            parts[self._value(cells[place][column.name] if column.written else column.value(image.info))].append(image)
        self._whole_exams &= len(parts) == 1
        for value, images in parts.items():
            part = replace(exam, images=tuple(images))
            self.put(value, whole if len(parts) == 1 else case_of(part, self._scorer.score(part)))

    def put(self, cell: Cell, case: Case) -> None:
        if case.labelled:
            self._cases[self._value(cell)].append(case)

    def breakdown(self) -> Breakdown:
        """Numbers of many values fall into quartiles, and texts past the commonest into one group."""
        numbers = sorted(value for value in self._cases if not isinstance(value, str))
        texts = sorted(
            (each for each in self._cases if isinstance(each, str)), key=lambda each: -len(self._cases[each])
        )
        parts: list[tuple[str, Sequence[str | float]]] = [
            (f"{run[0]:.4g}" + f" to {run[-1]:.4g}" * (len(run) > 1), run) for run in self._runs(numbers)
        ]
        parts += [(text, [text]) for text in sorted(texts[:MOST_GROUPS], key=_natural_order)]
        parts += [(_OTHERS, texts[MOST_GROUPS:])] * (len(texts) > MOST_GROUPS)
        groups = (_group(name, [case for value in values for case in self._cases[value]]) for name, values in parts)
        return Breakdown(self.column.name, self._whole_exams, tuple(groups))

    def _runs(self, numbers: Sequence[float]) -> list[list[float]]:
        if len(numbers) <= _MOST_NUMBERS:
            return [[number] for number in numbers]
        before = [0, *accumulate(len(self._cases[number]) for number in numbers)]
        quartile = {number: 4 * count // before[-1] for number, count in zip(numbers, before, strict=False)}
        return [[*run] for _, run in groupby(numbers, key=quartile.__getitem__)]

    def _value(self, cell: Cell) -> str | float:
        if isinstance(cell, int | float) and not isinstance(cell, bool):
            return cell
        text = _text(str(cell).upper() if isinstance(cell, bool) else cell)
        return self._spellings.setdefault(text.casefold(), text)


def _text(cell: str | None) -> str:
    text = " ".join((cell or "").split())
    return BLANK if is_missing(text) else text


def by_familiarity(cases: Sequence[Case]) -> Breakdown:
    familiar, others = ([case for case in cases if case.unfamiliar == wanted] for wanted in (False, True))
    return Breakdown("familiarity", True, (_group("familiar", familiar), _group("with an unfamiliar image", others)))


def _group(name: str, cases: Sequence[Case]) -> Group:
    return Group(name, len(cases), **vars(headline_of(cases)), percent_dense=figures_by_exam(measured_exams(cases)))


def _natural_order(name: str) -> tuple[bool, str]:
    """Room 9 comes before room 10, and the blanks come last."""
    return name == BLANK, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
