"""Which exams of a table can be evaluated. The checks need only the labels, so they run before the network does."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from ..errors import MammoDensityError
from ..exams.scan import Inventory
from ..io.mammogram import Exam, ImageInfo, info_of
from ..io.tables.labels import assessment_note, exam_density, exam_vas, label_problems, listed
from ..models.folders import HEAD_WORDING
from ..results import Skipped
from .percent_dense import has_percent_dense, percent_dense_problems

_LABELS: dict[str, Callable[[Iterable[ImageInfo]], float | None]] = {"birads": exam_density, "vas": exam_vas}
_COLUMNS = {"birads": "a column density (a-d or 1-4)", "vas": "a column vas, or vas_1 and vas_2 (0-100)"}


@dataclass(frozen=True)
class Selection:
    """``exams`` have a label for a head of the model, or a percent dense. The other fields account for the rest."""

    exams: tuple[Exam, ...]
    unlabelled_images: int
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]


def has_label(exam: Exam, head: str) -> bool:
    return _LABELS[head](map(info_of, exam.images)) is not None


def all_label_problems(exams: Sequence[Exam]) -> list[str]:
    problems = [*label_problems(exams), *percent_dense_problems(exams)]
    infos = [info_of(image) for exam in exams for image in exam.images]
    # Beside measurements, a column of assessments is no sign of a mistake.
    if any(map(has_percent_dense, exams)) or any(info.tissue_mask for info in infos):
        note = assessment_note({name for info in infos for name in info.columns})
        problems = [problem for problem in problems if problem != note]
    return [*dict.fromkeys(problems)]


def select(inventory: Inventory, heads: Collection[str], notes: Sequence[str] = ()) -> Selection:
    """``notes`` are the manifest's remarks, which become warnings."""
    if problems := all_label_problems(inventory.exams):
        raise MammoDensityError(f"These labels cannot be evaluated on:\n{listed(problems)}")
    if not inventory.exams:
        raise nothing_to_evaluate(inventory.skipped)
    unused = [
        f"The table's {name} labels were not used, because the model has no {name} head."
        for head, name in HEAD_WORDING.items()
        if head not in heads and any(has_label(exam, head) for exam in inventory.exams)
    ]
    exams = tuple(e for e in inventory.exams if has_percent_dense(e) or any(has_label(e, head) for head in heads))
    if not exams:
        wanted = " or ".join(f"{HEAD_WORDING[head]} labels in {_COLUMNS[head]}" for head in heads)
        wanted += ", or your own measurements in a column percent_dense (0-100)"
        found = f"found none beside the images that can be used ({len(inventory.skipped):,} were skipped)."
        raise MammoDensityError(" ".join([f"This model is evaluated against {wanted}; {found}", *unused, *notes]))
    unlabelled = sum(len(exam.images) for exam in inventory.exams) - sum(len(exam.images) for exam in exams)
    return Selection(exams, unlabelled, inventory.skipped, (*unused, *notes))


def nothing_to_evaluate(skipped: Sequence[Skipped]) -> MammoDensityError:
    reasons = listed([f"{item.path}: {item.reason}" for item in skipped])
    return MammoDensityError(f"No labelled image could be analysed. These were skipped:\n{reasons}")
