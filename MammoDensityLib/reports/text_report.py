"""The result as a terminal shows it: each exam when there are few, and a digest when there are many."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ..categories import CATEGORIES, RESEARCH_ONLY, VAS_SOURCE_WORDING, WORDING, calibration_wording, unfamiliar_wording
from ..results import BiradsResult, ExamResult, Result, Skipped, VasResult
from .names import printable

_MOST_LISTED = 10


def summary_text(result: Result) -> str:
    few = len(result.exams) <= _MOST_LISTED
    blocks = [*map(_exam, result.exams)] if few else [_digest(result.exams)]
    if result.skipped:
        blocks.append(skipped_lines(result.skipped))
    if result.exams:
        blocks.append(_basis(result))
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def skipped_lines(skipped: Sequence[Skipped], heading: str = "Skipped") -> Iterator[str]:
    """Each file when there are few, and otherwise the commonest reasons with an example of each."""
    yield f"{heading} {_count(len(skipped), 'file')}"
    if len(skipped) <= _MOST_LISTED:
        yield from (printable(f"  {item.path}: {item.reason}") for item in skipped)
        return
    examples = {item.reason: item.path for item in reversed(skipped)}
    commonest = Counter(item.reason for item in skipped).most_common(_MOST_LISTED)
    for reason, count in commonest:
        yield printable(f"  {examples[reason]}{f' and {count - 1:,} more' if count > 1 else ''}: {reason}")
    if rest := len(skipped) - sum(count for _, count in commonest):
        yield f"  and {rest:,} for other reasons"


def _exam(exam: ExamResult) -> Iterator[str]:
    patient = f", patient {exam.patient_id}" if exam.patient_id else ""
    yield f"Exam {exam.id}{patient}, {_count(len(exam.images), 'image')}"
    if exam.unfamiliar:
        count = sum(image.unfamiliar for image in exam.images)
        yield f"  UNFAMILIAR  {unfamiliar_wording(count, len(exam.images))}"
    if birads := exam.birads:
        yield f"  BI-RADS     {birads.category}: {WORDING[birads.category]} ({'' if birads.dense else 'not '}dense)"
        members = ", ".join(birads.prediction_set)
        yield f"              {_probabilities(birads)}   {_percent(birads.level)} set: {members}"
    if vas := exam.vas:
        low, high = vas.interval
        yield f"  VAS         {vas.mean:.0f}%   {_percent(vas.level)} interval: {low:.0f} to {high:.0f}"
    if len(exam.breasts) > 1:
        sides = (f"{breast.laterality} {_brief(breast.birads, breast.vas)}" for breast in exam.breasts)
        yield f"  Breasts     {';  '.join(sides)}"
    for index, reason in enumerate(exam.review):
        yield f"  {'' if index else 'Review':<12}{reason}"


def _probabilities(birads: BiradsResult) -> str:
    return "  ".join(f"{category} {birads.probabilities[category]:.2f}" for category in CATEGORIES)


def _brief(birads: BiradsResult | None, vas: VasResult | None) -> str:
    parts = (birads.category if birads else "", f"VAS {vas.mean:.0f}%" if vas else "")
    return ", ".join(filter(None, parts))


def _digest(exams: Sequence[ExamResult]) -> Iterator[str]:
    unfamiliar = reviewed = 0
    categories: Counter[str] = Counter()
    vas = []
    for exam in exams:
        reviewed += bool(exam.review)
        if all(image.unfamiliar for image in exam.images):
            unfamiliar += 1
            continue
        if exam.birads:
            categories[exam.birads.category] += 1
        if exam.vas:
            vas.append(exam.vas.mean)
    yield f"Analysed {_count(len(exams), 'exam')}"
    if unfamiliar:
        yield f"  UNFAMILIAR  {_count(unfamiliar, 'exam')} unlike the training data, and left out of these figures"
    for category in CATEGORIES if categories else ():
        count = categories[category]
        yield f"  BI-RADS {category}   {count:>7,} {count / categories.total():>4.0%}  {WORDING[category]}"
    if vas:
        lower, median, upper = np.percentile(vas, [25, 50, 75])
        yield f"  VAS         median {median:.0f}%, quartiles {lower:.0f} and {upper:.0f}"
    yield f"  Review      {_count(reviewed, 'exam')}; --csv, --html and --json give each exam and its reasons"


def _basis(result: Result) -> Iterator[str]:
    """What the numbers rest on. It is the same for every exam that has a familiar image."""
    familiar = (exam for exam in result.exams if not all(image.unfamiliar for image in exam.images))
    model, exam = result.model, next(familiar, result.exams[0])
    yield f"Model {model.name} {model.version}" + (f", site profile {model.profile}" if model.profile else "")
    if exam.birads:
        yield f"  BI-RADS sets: {calibration_wording(exam.birads.calibrated_on)}"
    if exam.vas:
        yield f"  VAS intervals: {calibration_wording(exam.vas.calibrated_on)}"
        yield f"  VAS: {VAS_SOURCE_WORDING[exam.vas.source]}"
    yield from (f"  {note}" for note in model.notes)
    yield RESEARCH_ONLY


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _percent(level: float) -> str:
    return f"{100 * level:g}%"
