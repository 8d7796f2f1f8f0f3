"""Which of a site's exams can be fitted on. The checks need only the labels, so they run before the network does."""

from collections.abc import Collection, Sequence

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..evaluation.labelled_exams import all_label_problems, has_label
from ..evaluation.percent_dense import has_percent_dense
from ..exams.scan import Inventory
from ..io.mammogram import Exam, ImageInfo, info_of
from ..io.tables.labels import listed
from ..models.folders import HEAD_WORDING
from ..results import Skipped
from .sample import label_of

LEAST_PATIENTS = 2
MOST_IMAGES = 50_000
_MOST_LISTED = 20


def labelled_exams(inventory: Inventory, heads: Collection[str]) -> tuple[Exam, ...]:
    """The exams with a label for one of the model's ``heads``, or for the area. Bad labels are refused."""
    if problems := all_label_problems(inventory.exams):
        raise MammoDensityError(f"These labels cannot be fitted:\n{listed(problems)}")
    exams = tuple(exam for exam in inventory.exams if has_area(exam) or any(has_label(exam, head) for head in heads))
    if nameless := [_infos(exam)[0].labels.row for exam in exams if exam.patient_id is None]:
        raise MammoDensityError(f"Row {nameless[0]}: no patient in the table or the headers; fill in patient_id.")
    check_size(exams)
    fittable_heads(inventory.exams, heads, inventory.skipped)
    return exams


def has_area(exam: Exam) -> bool:
    return has_percent_dense(exam) or any(info.tissue_mask for info in _infos(exam))


def check_size(exams: Sequence[Exam]) -> None:
    if (count := sum(len(exam.images) for exam in exams)) > MOST_IMAGES:
        raise MammoDensityError(
            f"A profile is fitted on at most {MOST_IMAGES:,} images; found {count:,}. Draw a random sample of "
            "patients. On the command line, `mammodensity train` fits a model of your own to any number."
        )


def fittable_heads(exams: Sequence[Exam], heads: Collection[str], skipped: Sequence[Skipped]) -> list[str]:
    """Those of ``heads`` and the area that have labels for enough patients: at least one of them, or an error."""
    by_head = {head: [exam for exam in exams if has_label(exam, head)] for head in HEAD_WORDING}
    by_head["area"] = [*filter(has_area, exams)]
    patients = {head: len({exam.patient_id for exam in labelled}) for head, labelled in by_head.items()}
    fittable = [head for head in by_head if head in (*heads, "area") and patients[head] >= LEAST_PATIENTS]
    if not fittable:
        raise MammoDensityError(_too_few(patients, heads) + skipped_note(skipped))
    for head in filter(HEAD_WORDING.__contains__, fittable):
        labels = {label_of(_infos(exam), head) for exam in by_head[head]}
        if len(labels) == 1:
            raise MammoDensityError(_single_label(by_head[head], head) + skipped_note(skipped))
    return fittable


def _too_few(patients: dict[str, int], heads: Collection[str]) -> str:
    wanted = " or ".join(HEAD_WORDING[head] for head in heads)
    found = " and ".join(f"{patients[head]} with {name}" for head, name in HEAD_WORDING.items())
    return (
        f"This model needs {wanted} labels for at least {LEAST_PATIENTS} patients; found {found}. BI-RADS categories "
        "go in a column called density (a to d), and VAS scores in one called vas (0 to 100). Your own percent_dense, "
        f"or a tissue_mask, sets the scale of the areas; {patients['area']} patients have one. Without labels, "
        "give your site's percentages of a, b, c and d. On the command line, that is --mix 10/40/40/10."
    )


def _single_label(exams: Sequence[Exam], head: str) -> str:
    label = label_of(_infos(exams[0]), head)
    assert label is not None
    shown = f"the category {CATEGORIES[int(label)]}" if head == "birads" else f"a VAS of {label:g}"
    labelled = [info for exam in exams for info in _infos(exam) if label_of([info], head) is not None]
    rows = sorted(info.labels.row for info in labelled if info.labels.row is not None)
    where = f" (rows {', '.join(_first([*map(str, rows)]))})" if rows else ""
    return (
        f"All {len(exams)} labelled exams have {shown}{where}. A single class cannot show where your site draws its "
        "lines: add exams of other densities."
    )


def skipped_note(skipped: Sequence[Skipped]) -> str:
    lines = _first([f"{item.path}: {item.reason}" for item in skipped])
    return f"\nThese files were skipped:\n{listed(lines)}" if skipped else ""


def _first(items: Sequence[str]) -> list[str]:
    more = [f"and {len(items) - _MOST_LISTED:,} more"] if len(items) > _MOST_LISTED else []
    return [*items[:_MOST_LISTED], *more]


def _infos(exam: Exam) -> list[ImageInfo]:
    return [info_of(source) for source in exam.images]
