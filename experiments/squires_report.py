"""The simulated experiment's findings, tables and plot, beside the figures of Squires et al."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from MammoDensityLib.evaluation.headline import VasFigures
from MammoDensityLib.evaluation.vas_assessment import ReadoutAssessment, VasAssessment
from MammoDensityLib.statistics.bootstrap import Estimate
from MammoDensityLib.storage.atomic import atomic_path

from .common import table

LEVEL = 0.9

# The paper gives no thresholds for "similar". These are ours, and were fixed before the first run.
_SIMILAR_RMSE_RATIO = 1.1
_AGREEING_RMSE, _AGREEING_SPEARMAN = 2.0, 0.99

_TABLE_1 = {
    "regression": (8.42, 0.843),
    "classification, distribution-free": (8.38, 0.845),
    "classification, gamma": (8.37, 0.845),
    "ordinal, distribution-free": (8.38, 0.846),
    "ordinal, logistic": (8.44, 0.846),
}
_TABLE_2 = (  # In the order of the pairs of the rows above.
    (2.31, 0.987), (2.32, 0.987), (2.21, 0.991), (2.33, 0.991), (0.16, 1.000),
    (2.35, 0.989), (2.51, 0.989), (2.32, 0.989), (2.53, 0.989), (1.32, 0.999),
)  # fmt: skip
_DIFFERENCES = {
    "label": "error against the label",
    "between_readers": "disagreement between the readers",
    "regression": "gap to the regression model",
    "other_views": "disagreement between views",
}


@dataclass(frozen=True)
class Outcome:
    """``nominal`` holds each read-out's figures by exam without conformal calibration, and ``fell_back`` counts each
    kind of fit's failures. ``label_noise`` is the RMSE of the true density against the labels.
    """

    vas: VasAssessment
    nominal: Mapping[str, VasFigures]
    fell_back: Mapping[str, int]
    label_noise: float


@dataclass(frozen=True)
class Finding:
    claim: str
    held: bool
    measured: str


def findings(assessment: VasAssessment) -> Iterator[Finding]:
    errors = [readout.by_image.rmse.value for readout in assessment.readouts]
    similar = max(errors) <= _SIMILAR_RMSE_RATIO * min(errors)
    yield Finding("The three heads have similar RMSE", similar, f"{min(errors):.2f} to {max(errors):.2f}")
    twins = [pair for pair in assessment.predictions_against_each_other if _head(pair.first) == _head(pair.second)]
    yield Finding(
        "A head's two read-outs agree",
        all(pair.rmse <= _AGREEING_RMSE and pair.spearman >= _AGREEING_SPEARMAN for pair in twins),
        "RMSE " + ", ".join(f"{pair.rmse:.2f} ({_head(pair.first)})" for pair in twins),
    )
    uncertain = _with_uncertainty(assessment)
    for key, wording in _DIFFERENCES.items():
        trends = [readout.uncertainty_against[key].spearman for readout in uncertain]
        yield _above_zero(f"Uncertainty rises with the {wording}", "Spearman", trends)
    gains = [readout.error_ranking.gain for readout in uncertain if readout.error_ranking]
    yield _above_zero("Uncertainty ranks errors better than density alone (not in the paper)", "gain", gains)


def markdown(outcome: Outcome) -> str:
    assessment, nominal = outcome.vas, outcome.nominal
    readouts, uncertain = assessment.readouts, _with_uncertainty(assessment)
    images = readouts[0].by_image
    sections = [
        f"Simulated: {images.count:,} phantom images of {images.patients:,} women. The simulated readers differ by "
        f"{assessment.reader_disagreement:.1f} points on average, and the true density itself has an RMSE of "
        f"{outcome.label_noise:.2f} against their mean. Fits that fell back: "
        f"{', '.join(f'{fit} {count}' for fit, count in outcome.fell_back.items())}.",
        table(
            ("Finding, simulated", "Held", "Measured"),
            ((one.claim, "yes" if one.held else "**no**", one.measured) for one in findings(assessment)),
        ),
        table(
            ("Against the labels", "RMSE, simulated", "Paper", "Spearman, simulated", "Paper"),
            (
                (one.name, f"{one.by_image.rmse:.2f}", f"{rmse}", f"{one.by_image.spearman:.3f}", f"{spearman}")
                for one, (rmse, spearman) in zip(readouts, _TABLE_1.values(), strict=True)
            ),
        ),
        table(
            ("One read-out", "Another", "RMSE, simulated", "Paper", "Spearman, simulated", "Paper"),
            (
                (pair.first, pair.second, f"{pair.rmse:.2f}", f"{rmse}", f"{pair.spearman:.3f}", f"{spearman:.3f}")
                for pair, (rmse, spearman) in zip(assessment.predictions_against_each_other, _TABLE_2, strict=True)
            ),
        ),
        table(
            ("Spearman with uncertainty, simulated", *map(str.capitalize, _DIFFERENCES.values())),
            (
                (one.name, *(f"{one.uncertainty_against[key].spearman:.2f}" for key in _DIFFERENCES))
                for one in uncertain
            ),
        ),
        table(
            ("Spearman with the error, simulated", "Uncertainty", "Density alone", "Gain"),
            (
                (one.name, f"{ranking.uncertainty:.2f}", f"{ranking.density:.2f}", f"{ranking.gain:.2f}")
                for one in uncertain
                if (ranking := one.error_ranking)
            ),
        ),
        table(
            (f"Coverage at {LEVEL} and width, simulated", "Image, nominal", "Exam, nominal", "Exam, conformal"),
            (
                (one.name, *map(_coverage, (one.by_image, nominal[one.name], one.by_exam)))
                for one in readouts
                if one.by_exam
            ),
        ),
    ]
    return "\n\n".join(sections) + "\n"


def write_plot(assessment: VasAssessment, path: Path) -> None:
    """The right-hand panels of the paper's figures 5, 6 and A3, and one more for the readers."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    for axes, (key, wording) in zip(figure.subplots(1, len(_DIFFERENCES)), _DIFFERENCES.items(), strict=True):
        for readout, marker in zip(_with_uncertainty(assessment), "os^v", strict=True):
            bins = readout.uncertainty_against[key].bins
            means, lows, highs = np.array([(one.mean.value, one.mean.low, one.mean.high) for one in bins]).T
            places = np.linspace(1, 6, len(bins))
            axes.plot(places, means, marker=marker, label=readout.name)
            axes.fill_between(places, lows, highs, alpha=0.12)
        axes.set_title(wording.capitalize(), fontsize="medium")
        axes.set(xlabel="Bin of uncertainty, low to high", ylim=(0, None))
    figure.supylabel("Mean, in VAS points", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle("Simulated: phantoms and simulated readers")
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=100)


def _with_uncertainty(assessment: VasAssessment) -> list[ReadoutAssessment]:
    return [readout for readout in assessment.readouts if readout.error_ranking]


def _head(readout_name: str) -> str:
    return readout_name.partition(",")[0]


def _above_zero(claim: str, measure: str, estimates: Sequence[Estimate]) -> Finding:
    """It holds when every read-out's 95% interval lies above zero."""
    clear, values = sum(estimate.low > 0 for estimate in estimates), [estimate.value for estimate in estimates]
    measured = f"{measure} {min(values):.2f} to {max(values):.2f}; above zero for {clear} of {len(values)} read-outs"
    return Finding(claim, clear == len(values), measured)


def _coverage(figures: VasFigures) -> str:
    return f"{figures.coverage:.2f}; {figures.interval_width.value:.1f}"
