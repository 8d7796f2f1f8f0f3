"""An evaluation as a terminal shows it."""

from collections.abc import Iterator

from ..categories import RESEARCH_ONLY, VAS_SOURCE_WORDING, calibration_wording
from ..evaluation.birads_assessment import BiradsAssessment
from ..evaluation.breakdown import Breakdown
from ..evaluation.metrics import Evaluation
from ..evaluation.percent_dense import PercentDenseAssessment
from ..evaluation.vas_assessment import VasAssessment
from ..reports.names import printable
from ..reports.text_report import skipped_lines

_MOST_GROUPS_LISTED = 10


def summary_text(evaluation: Evaluation) -> str:
    blocks = [[f"WARNING: {warning}" for warning in evaluation.warnings], [*_basis(evaluation)]]
    if evaluation.birads:
        blocks.append([*_birads(evaluation.birads, evaluation.level)])
    if evaluation.vas:
        blocks.append([*_vas(evaluation.vas, evaluation.level)])
    if evaluation.percent_dense:
        blocks.append([*_percent_dense(evaluation.percent_dense)])
    blocks += [[*_groups(breakdown)] for breakdown in evaluation.by]
    if evaluation.skipped:
        blocks.append([*skipped_lines(evaluation.skipped)])
    blocks.append([f"Brackets are 95% intervals, by patient. {RESEARCH_ONLY}"])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def _basis(evaluation: Evaluation) -> Iterator[str]:
    model, counts = evaluation.model, evaluation.counts
    yield f"Model {model.name} {model.version}" + (f", site profile {model.profile}" if model.profile else "")
    yield from (f"  {note}" for note in model.notes)
    yield f"  Patients {counts.patients:,}, exams {counts.exams:,}, images {counts.images:,}"
    if counts.unlabelled_images:
        yield f"  Images left out for want of a label: {counts.unlabelled_images:,}"


def _row(name: str, part: BiradsAssessment | VasAssessment, key: str, spec: str) -> str:
    before = f"without profile {getattr(part.without_profile, key):{spec}}" if part.without_profile else ""
    return f"  {name:<16}{getattr(part, key):{spec}}".ljust(42) + before


def _birads(birads: BiradsAssessment, level: float) -> Iterator[str]:
    yield f"BI-RADS: {100 * level:g}% sets, {calibration_wording(birads.calibrated_on)}"
    for name in ("Linear kappa", "Accuracy", "Macro AUC", "Log loss", "Coverage", "Set size"):
        yield _row(name, birads, name.lower().replace(" ", "_"), ".2f").rstrip()
    yield f"  {'Dense or not':<16}{birads.dense.accuracy:.2f}"
    recalls = (
        f"{name} {one.recall.value:.2f} of {one.exams:,}" for name, one in birads.categories.items() if one.exams
    )
    yield f"  {'Recall':<16}{', '.join(recalls)}"
    for other in birads.compared:
        yield f"  Minus {other.model}, on the {other.exams:,} exams that both scored"
        for name in ("Linear kappa", "Accuracy", "Log loss", "Coverage", "Set size"):
            yield f"    {name:<14}{other.difference[name.lower().replace(' ', '_')]:+.2f}"


def _vas(vas: VasAssessment, level: float) -> Iterator[str]:
    yield f"VAS: {100 * level:g}% intervals, {calibration_wording(vas.calibrated_on)}"
    yield f"  {VAS_SOURCE_WORDING[vas.source]}"
    for name, spec in (("RMSE", ".1f"), ("Bias", "+.1f"), ("Spearman", ".2f"), ("Coverage", ".2f")):
        yield _row(name, vas, name.lower(), spec).rstrip()


def _percent_dense(figures: PercentDenseAssessment) -> Iterator[str]:
    yield f"Percent dense against your figures: {figures.count:,} exams, {figures.by_image.count:,} images"
    for name, spec in (("RMSE", ".1f"), ("Bias", "+.1f"), ("Spearman", ".2f"), ("Pearson", ".2f")):
        yield f"  {name:<16}{getattr(figures, name.lower()):{spec}}"
    if figures.count > 1:
        yield f"  {'95% limits':<16}{figures.lower_limit.value:+.1f} to {figures.upper_limit.value:+.1f}"


def _groups(breakdown: Breakdown) -> Iterator[str]:
    yield f"By {breakdown.column}"
    shown = breakdown.groups[:_MOST_GROUPS_LISTED]
    width = max((len(group.name) for group in shown), default=0)
    for group in shown:
        kappa = f"   kappa {group.birads.linear_kappa:.2f}" if group.birads else ""
        rmse = f"   VAS RMSE {group.vas.rmse:.1f}" if group.vas else ""
        dense = f"   percent dense RMSE {group.percent_dense.rmse:.1f}" if group.percent_dense else ""
        yield f"  {group.name:<{width}}   exams {group.exams:>6,}{kappa}{rmse}{dense}"
    if len(breakdown.groups) > len(shown):
        yield f"  and {len(breakdown.groups) - len(shown)} more in the report"
