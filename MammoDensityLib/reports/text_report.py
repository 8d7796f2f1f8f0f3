"""The result as a terminal shows it: each exam when there are few, and a digest when there are many."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ..categories import CATEGORIES, RESEARCH_ONLY, VAS_SOURCE_WORDING, WORDING, calibration_wording, unfamiliar_wording
from ..results import Area, BiradsResult, BreastResult, Change, ExamResult, Result, Skipped
from .names import printable

_MOST_LISTED = 10


def summary_text(result: Result, most_listed: int = _MOST_LISTED) -> str:
    few = len(result.exams) <= most_listed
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
        members, border = ", ".join(birads.prediction_set), " (borderline)" * birads.borderline
        yield f"              {_probabilities(birads)}   {_percent(birads.level)} set: {members}{border}"
    if vas := exam.vas:
        low, high = vas.interval
        yield f"  VAS         {vas.mean:.0f}%   {_percent(vas.level)} interval: {low:.0f} to {high:.0f}"
    if exam.area:
        yield f"  Area        {_area(exam.area)}"
    if exam.area and exam.area.interval and exam.area.level:
        low, high = exam.area.interval
        basis = calibration_wording(exam.area.calibrated_on)
        yield f"              {_percent(exam.area.level)} interval: {low:.0f} to {high:.0f}, {basis}"
    if len(exam.breasts) > 1:
        yield f"  Breasts     {';  '.join(map(_breast, exam.breasts))}"
    if inferred := [image.inferred_view for image in exam.images if image.inferred_view and not image.view]:
        yield f"  Views       {', '.join(inferred)}: inferred from the pictures"
    if exam.change:
        yield f"  Change      {change_wording(exam.change)}"
    for index, (reason, code) in enumerate(zip(exam.review, exam.review_codes, strict=True)):
        yield f"  {'' if index else 'Review':<12}{reason} [{code}]"


def change_wording(change: Change, prior: str | None = None) -> str:
    measures = (
        ("VAS", change.vas, change.vas_limit),
        ("percent dense", change.percent_dense, change.percent_dense_limit),
    )
    sizes = ", ".join(
        f"{name} {value:+.1f}" + ("" if limit is None else f" (limit {limit:.1f})")
        for name, value, limit in measures
        if value is not None
    )
    verdict = {True: "beyond noise", False: "within noise", None: None}[change.beyond_noise]
    since = f"{sizes or 'unknown'} in {_count(change.days, 'day')} since {prior or f'exam {change.prior_id}'}"
    return "; ".join(filter(None, [since, verdict, change.note]))


def _area(area: Area) -> str:
    sizes = "no cm2, since the size is unknown"
    if area.breast_cm2 is not None:
        sizes = f"dense {area.dense_cm2:.1f}, non-dense {area.non_dense_cm2:.1f}, breast {area.breast_cm2:.1f} cm2"
    return f"{area.percent_dense:.0f}% dense{_edited(area)}   {sizes}"


def _edited(area: Area) -> str:
    return " (edited)" if area.source == "edited" else ""


def _probabilities(birads: BiradsResult) -> str:
    return "  ".join(f"{category} {birads.probabilities[category]:.2f}" for category in CATEGORIES)


def _breast(breast: BreastResult) -> str:
    parts = (
        breast.birads and breast.birads.category,
        breast.vas and f"VAS {breast.vas.mean:.0f}%",
        breast.area and f"{breast.area.percent_dense:.0f}% dense{_edited(breast.area)}",
    )
    return f"{breast.laterality} {', '.join(part for part in parts if isinstance(part, str))}"


def _digest(exams: Sequence[ExamResult]) -> Iterator[str]:
    unfamiliar = reviewed = edited = borderline = 0
    categories, codes, changes = Counter[str](), Counter[str](), Counter[bool | None]()
    vas, dense = [], []
    for exam in exams:
        reviewed += exam.needs_review
        codes.update(dict.fromkeys(exam.open_codes, 1))
        if exam.change:
            changes[exam.change.beyond_noise] += 1
        if all(image.unfamiliar for image in exam.images):
            unfamiliar += 1
            continue
        if exam.birads:
            categories[exam.birads.category] += 1
            borderline += exam.birads.borderline
        if exam.vas:
            vas.append(exam.vas.mean)
        if exam.area:
            dense.append(exam.area.percent_dense)
            edited += exam.area.source == "edited"
    yield f"Analysed {_count(len(exams), 'exam')}"
    if unfamiliar:
        yield f"  UNFAMILIAR  {_count(unfamiliar, 'exam')} unlike the training data, and left out of these figures"
    for category in CATEGORIES if categories else ():
        count = categories[category]
        yield f"  BI-RADS {category}   {count:>7,} {count / categories.total():>4.0%}  {WORDING[category]}"
    if categories:
        yield f"  Borderline  {_count(borderline, 'exam')} with both dense and non-dense categories in the set"
    if vas:
        yield f"  VAS         {_quartiles(vas)}"
    if dense:
        yield f"  Dense area  {_quartiles(dense)}" + (
            f"; {_count(edited, 'exam')} with an edited mask" if edited else ""
        )
    if changes:
        counts = f"{changes[True]:,} beyond noise, {changes[False]:,} within it, {changes[None]:,} without a limit"
        yield f"  Change      {_count(changes.total(), 'exam')} with a prior one: {counts}"
    yield f"  Review      {_count(reviewed, 'exam')}; the CSV, HTML and JSON give each exam and its reasons"
    if codes:
        yield f"              {', '.join(f'{code} {count:,}' for code, count in codes.most_common())}"


def _quartiles(percentages: Sequence[float]) -> str:
    lower, median, upper = np.percentile(percentages, [25, 50, 75])
    return f"median {median:.0f}%, quartiles {lower:.0f} and {upper:.0f}"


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
