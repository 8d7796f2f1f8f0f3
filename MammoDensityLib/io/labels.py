"""Labels: from a table's cells to an image, and from images to an exam."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from unicodedata import normalize

from ..categories import CATEGORIES, WORDING
from .mammogram import Exam, ImageInfo, Labels, info_of
from .tables import column_key

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown", "-", "--", "\u2013", "\u2014", "?", "."}
_DENSITIES = {
    name: index
    for index, letter in enumerate(CATEGORIES)
    for name in (letter, WORDING[letter], *(f"{index + 1}{end}" for end in ("", ".0", ",0", ".00", ",00")))
}
_PERCENTAGE = re.compile(r"\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*%?", re.I)
_MOST_LISTED = 200


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def parse_labels(row: Mapping[str, str], number: int) -> Labels:
    """``row`` holds the cells that are not missing, by the contract's names."""
    row = {name: normalize("NFKC", cell) for name, cell in row.items()}  # full-width digits
    problems = []
    density = _DENSITIES.get(row.get("density", "").casefold())
    if density is None and "density" in row:
        problems.append(f"Row {number}: density is {row['density']!r}; expected a-d or 1-4.")
    scores = {}
    for name in (name for name in row if name.startswith("vas")):
        match = _PERCENTAGE.fullmatch(row[name])
        if match and (score := float(match[1].replace(",", "."))) <= 100:
            scores[name] = score
        else:
            problems.append(f"Row {number}: {name} is {row[name]!r}; expected a percentage from 0 to 100.")
    readers = tuple(scores[name] for name in sorted(scores.keys() - {"vas"}, key=lambda name: int(name[4:])))
    return Labels(density, scores.get("vas", fmean(readers) if readers else None), readers, number, tuple(problems))


def exam_density(infos: Iterable[ImageInfo]) -> int | None:
    """The category of the denser breast, as BI-RADS prescribes."""
    return max((info.labels.density for info in infos if info.labels.density is not None), default=None)


def exam_vas(infos: Iterable[ImageInfo]) -> float | None:
    """The mean within each view, then across views, as for predictions."""
    views = defaultdict(list)
    for index, info in enumerate(infos):
        if info.labels.vas is not None:
            views[(info.laterality, info.view) if info.laterality and info.view else index].append(info.labels.vas)
    return fmean(map(fmean, views.values())) if views else None


def label_problems(exams: Iterable[Exam]) -> list[str]:
    """All that stops these exams from being fitted or evaluated on. An exam without labels is no problem."""
    problems, everything = [], []
    for exam in exams:
        infos = [info_of(image) for image in exam.images]
        everything += infos
        problems += [problem for info in infos for problem in info.labels.problems]
        labelled = [info for info in infos if info.labels.density is not None or info.labels.vas is not None]
        if labelled and exam.patient_id is None:
            problems.append(f"{_where(labelled)}: no patient in the table or the headers; fill in patient_id.")
        problems += _conflicts(labelled)
    scores = [info.labels.vas for info in everything if info.labels.vas is not None]
    if len(set(scores)) > 2 and max(scores) <= 1:
        problems.append("Every VAS is 1 or less, like a fraction; expected percentages from 0 to 100.")
    if not scores and exam_density(everything) is None:
        problems += filter(None, [assessment_note({name for info in everything for name in info.columns})])
    return list(dict.fromkeys(problems))


def assessment_note(columns: Iterable[str]) -> str | None:
    """What to tell someone whose table has BI-RADS and no density."""
    name = min((name for name in columns if "birads" in column_key(name)), default=None)
    return name and (
        f"The table has no density labels. Its column {name!r} was not used: a BI-RADS column usually holds the "
        "0-6 assessment. If it does hold density (a-d or 1-4), rename it to density."
    )


def listed(problems: Sequence[str]) -> str:
    """Problems as the indented lines of a message."""
    more = [f"... and {len(problems) - _MOST_LISTED} more."] if len(problems) > _MOST_LISTED else []
    return "\n".join(f"  {line}" for line in [*problems[:_MOST_LISTED], *more])


def _conflicts(infos: Sequence[ImageInfo]) -> list[str]:
    problems = []
    for side, name in (("L", "left"), ("R", "right")):
        breast = [info for info in infos if info.laterality == side and info.labels.density is not None]
        found = sorted({CATEGORIES[density] for info in breast if (density := info.labels.density) is not None})
        if len(found) > 1:
            problems.append(f"{_where(breast)}: conflicting categories for one {name} breast ({', '.join(found)}).")
    return problems


def _where(infos: Sequence[ImageInfo]) -> str:
    rows = sorted({info.labels.row for info in infos if info.labels.row})
    if not rows:
        return ", ".join(info.path for info in infos)
    return f"Row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))}"
