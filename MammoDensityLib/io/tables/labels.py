"""Labels: from a table's cells to an image, and from images to an exam."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from unicodedata import normalize

from ...categories import CATEGORIES
from ..mammogram import Exam, ImageInfo, Labels, info_of
from .cells import is_missing, value_problem
from .sheet import column_key

_DENSITIES = {
    name: index
    for index, names in enumerate(
        ("a 1 i fatty fat", "b 2 ii scattered", "c 3 iii heterogeneously heterogeneous", "d 4 iv extremely extreme")
    )
    for name in names.split()
}
_BESIDE_A_DENSITY = {
    *(
        "bi",
        "rads",
        "birads",
        "acr",
        "density",
        "densities",
        "category",
        "cat",
        "type",
        "class",
        "grade",
        "composition",
    ),
    *("the", "there", "breast", "breasts", "tissue", "is", "are", "almost", "entirely", "mostly", "predominantly"),
    *("areas", "of", "fibroglandular"),
}
_ASSESSMENT = re.compile(r"bi\W?rads\W*(cat\w*\W*)?(\d[abc]?|[iv]+)", re.I)
_MASKING = re.compile(r"which (may obscure|lowers the sensitivity).*")
_PERCENTAGE = re.compile(r"\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*%?", re.I)
_MOST_LISTED = 200


@lru_cache(maxsize=1024)
def parse_density(cell: str) -> int | None:
    """0-3 for "B", "2", "II", "ACR 2", "BI-RADS b: scattered" and the like. All that the cell names must agree.

    So "b/c", "not fatty" and "dense" are no category, and nor are assessments: 0, 4a, 5, 6 and "BI-RADS 2".
    """
    text = re.sub(r"(?<=\d)[.,]0+$", "", _MASKING.sub("", normalize("NFKC", cell).casefold()))
    if re.search(r"[<>+?%]|^-|-$|\d\W+\d", text) or _ASSESSMENT.fullmatch(text):
        return None
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(birads|rads|acr)(?=[a-d]\b)", r"\1 ", text))
    found = {_DENSITIES.get(word) for word in words if word not in _BESIDE_A_DENSITY and word != "dense"}
    density = found.pop() if len(found) == 1 else None
    return None if "dense" in words and density == 0 else density


def parse_percentage(cell: str) -> float | None:
    """From 0 to 100, with a decimal point or comma."""
    match = _PERCENTAGE.fullmatch(normalize("NFKC", cell))
    return score if match and (score := float(match[1].replace(",", "."))) <= 100 else None


def parse_labels(row: Mapping[str, str], number: int) -> Labels:
    """``row`` holds the cells by the contract's names."""
    density, scores, problems = None, {}, []
    for name in sorted(name for name in row if name == "density" or name.startswith("vas")):
        cell = row[name]
        if problem := value_problem(cell):
            problems.append(f"Row {number}: {name} {problem}")
        elif is_missing(cell):
            continue
        elif name == "density":
            if (density := parse_density(cell)) is None:
                like = ", which may be the 0-6 assessment" if _ASSESSMENT.fullmatch(cell) else ""
                problems.append(f"Row {number}: density is {cell!r}{like}; expected a-d or 1-4.")
        elif (score := parse_percentage(cell)) is None:
            problems.append(f"Row {number}: {name} is {cell!r}; expected a percentage from 0 to 100.")
        else:
            scores[name] = score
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


def percent_dense_cell(info: ImageInfo) -> str | None:
    """It is no field of the labels, because the column also passes through to the results."""
    cells = (cell for name, cell in info.columns.items() if column_key(name) in ("percentdense", "percentdensity"))
    return next((cell for cell in cells if not is_missing(cell)), None)


def percent_dense_label(info: ImageInfo) -> float | None:
    return parse_percentage(cell) if (cell := percent_dense_cell(info)) else None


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
