"""A fit in words and tables of plain text, which the terminal and Slicer's panel both show."""

from typing import TypedDict

from ..categories import calibration_wording
from ..models.folders import HEAD_WORDING
from .figures import HeadFit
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


def summarise_fit(fit: SiteFit) -> FitSummary:
    return {"tables": [_table(fit, head, part) for head, part in fit.heads.items()], "warnings": list(fit.warnings)}


def _table(fit: SiteFit, head: str, part: HeadFit) -> Table:
    rows = []
    for name, figure in part.figures.items():
        label, spec = _FIGURES[name]
        cells = f"{figure.before:z{spec}}", f"{figure.after:z{spec}}", f"{figure.change:+z{spec}}"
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
    title = f"{HEAD_WORDING[head]}: {_METHODS[part.method]}"
    return {"title": title, "header": ["", "Before", "After", "Change"], "rows": rows, "notes": notes}
