"""A fit in plain words, numbers and tables: what ``adapt`` returns, and the terminal and Slicer's panel show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from ..categories import CATEGORIES, calibration_wording
from ..models.folders import LABEL_WORDING
from ..results import Skipped
from ..statistics.arrays import json_ready
from .figures import HeadFit, MixFit
from .fit import SiteFit

_METHODS = {
    "none": "left alone, as these labels do not show that a change would help",
    "shift-scale": "shifted and scaled along the density axis",
    "thresholds": "shifted and scaled, with each threshold moved",
    "features": "new thresholds, and a correction of the density score from the features",
    "vector": "vector calibration",
    "matrix": "matrix calibration",
    "finetune": "last layer fine-tuned",
    "linear": "put on your readers' scale",
    "factor": "the dense threshold moved to your reader's, by a factor",
    "curve": "the dense threshold moved to your reader's, along a curve",
}
_FIGURES = {
    "linear_kappa": ("Linear kappa", ".2f"),
    "accuracy": ("Accuracy", ".0%"),
    "log_loss": ("Log loss", ".2f"),
    "rmse": ("RMSE", ".1f"),
    "bias": ("Model - readers", ".1f"),
    "coverage": ("Coverage at {level:g}", ".0%"),
    "set_size": ("Categories in a set", ".2f"),
    "width": ("Width of an interval", ".1f"),
}


class Table(TypedDict):
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


class FitSummary(TypedDict):
    tables: list[Table]
    warnings: list[str]
    verdict: list[str]


@dataclass(frozen=True)
class Adaptation:
    """The profile at ``path``, and whether to use it.

    ``verdict`` has a line for each head. ``better`` than no profile is ``None`` when the data cannot tell or the
    heads disagree, and ``more_patients`` are worth labelling. ``figures["birads"]["linear_kappa"]["after"]`` has a
    value, low and high; with a mix, ``figures["mix"]`` has the shares. ``tables`` are the same figures as text.
    """

    path: Path
    verdict: str
    better: bool | None
    more_patients: int
    warnings: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    figures: dict[str, Any] = field(repr=False)
    tables: list[Table] = field(repr=False)


def outcome_of(fit: SiteFit, path: Path, notes: Sequence[str] = ()) -> Adaptation:
    """``notes`` are the table's remarks, which become warnings."""
    verdicts = fit.verdicts.values()
    findings = {verdict.better for verdict in verdicts}
    return Adaptation(
        path,
        verdict="\n".join(verdict.text for verdict in verdicts),
        better=findings.pop() if len(findings) == 1 else None,
        more_patients=max(verdict.more_patients for verdict in verdicts),
        warnings=(*notes, *fit.warnings),
        skipped=fit.skipped,
        figures=json_ready({"mix": fit.mix} if fit.mix else {head: part.figures for head, part in fit.heads.items()}),
        tables=[_mix_table(fit.mix)] if fit.mix else [_table(fit, head, part) for head, part in fit.heads.items()],
    )


def summarise_fit(adaptation: Adaptation) -> FitSummary:
    """What a display shows, ready for JSON."""
    return {"tables": adaptation.tables, "warnings": [*adaptation.warnings], "verdict": adaptation.verdict.splitlines()}


def _mix_table(mix: MixFit) -> Table:
    rows = {"Your shares": mix.wanted, "Without the profile": mix.before, "With it": mix.after}
    return {
        "title": "BI-RADS: thresholds placed by your mix, without labels",
        "header": ["", *CATEGORIES],
        "rows": [[name, *(f"{share:.0%}" for share in shares)] for name, shares in rows.items()],
        "notes": [
            f"{mix.patients:,} patients, {mix.exams:,} exams, {mix.images:,} images. The profile is right only if they "
            "are representative: consecutive or random exams, not a sample enriched with cancers or dense breasts.",
            f"Sets: {calibration_wording(None)}.",
        ],
    }


def _table(fit: SiteFit, head: str, part: HeadFit) -> Table:
    rows = []
    for name, figure in part.figures.items():
        label, spec = _FIGURES[name]
        cells = f"{figure.before:z{spec}}", f"{figure.after:z{spec}}", f"{figure.change:+z{spec}}"
        if head == "area" and name in ("coverage", "width"):
            cells = "", cells[1], ""
        rows.append([label.format(level=fit.level), *cells])
    calibration = getattr(fit.profile, head).calibration
    calibrated_on = None if calibration.threshold(fit.level) is None else calibration.calibrated_on
    notes = [
        f"{part.patients:,} patients, {part.exams:,} exams, {part.images:,} images. Figures are by exam, with 95% "
        "intervals; After is cross-validated by patient, the choice of method included.",
        f"{'Sets' if head == 'birads' else 'Intervals'}: {calibration_wording(calibrated_on)}.",
    ]
    if head == "vas" and (vas := fit.profile.vas) and part.method == "linear":
        notes.append(f"Your VAS = {vas.scale.offset:z.1f} + {vas.scale.slope:.2f} x the model's.")
    if head == "area" and (area := fit.profile.area):
        theirs = ", ".join(f"{percent:.0f}" for percent in area.scale.percents(np.array([10, 25, 50, 75])))
        notes.append(f"The model's 10, 25, 50 and 75% are your {theirs}%. Without the profile there is no interval.")
    name = LABEL_WORDING[head]
    title = f"{name[0].upper()}{name[1:]}: {_METHODS[part.method]}"
    return {"title": title, "header": ["", "Before", "After", "Change"], "rows": rows, "notes": notes}
