"""Everything that ``evaluate`` measures about the VAS: by exam as ``analyze`` gives it, and by image as Squires et
al. do. Field names are JSON keys.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..statistics.arrays import codes
from ..statistics.bootstrap import Estimate, bootstrap, bootstrap_mean
from ..statistics.triage import Triage, triage
from ..statistics.vas_errors import (
    ErrorRanking,
    Pair,
    Trend,
    Window,
    against_each_other,
    covered,
    error_ranking,
    gap_to_other_views,
    reader_disagreement,
    rmse,
    sliding_rmse,
    uncertainty_trend,
)
from ..storage.documents import NOT_STORED
from .cases import Case, calibrated_on, vas_arrays
from .headline import VasFigures, vas_figures
from .readings import Readings, VasImage


@dataclass(frozen=True, eq=False)
class Points:
    """What the scatter plots show, by image."""

    labels: np.ndarray
    means: np.ndarray
    uncertainties: np.ndarray


@dataclass(frozen=True)
class ReadoutAssessment:
    """``uncertainty_against`` has the differences that the data allow; a regression model has no uncertainty.

    A read-out ``with_profile`` is on the site's scale, and so is set against no other read-out or model.
    """

    name: str
    model: str
    with_profile: bool
    calibrated_on: str | None
    by_exam: VasFigures
    by_image: VasFigures
    sliding_rmse: tuple[Window, ...]
    uncertainty_against: Mapping[str, Trend]
    error_ranking: ErrorRanking | None
    points: Points = field(metadata=NOT_STORED)


@dataclass(frozen=True)
class UnadaptedVas(VasFigures):
    """The same exams without the site profile. ``change`` is with it minus without it, from paired draws."""

    change: Mapping[str, Estimate]


@dataclass(frozen=True)
class VasAssessment(VasFigures):
    """The first of ``readouts`` is the one that ``analyze`` gives."""

    calibrated_on: str | None
    source: str
    review: Triage
    reader_disagreement: Estimate
    readouts: tuple[ReadoutAssessment, ...]
    predictions_against_each_other: tuple[Pair, ...]
    uncertainties_against_each_other: tuple[Pair, ...]
    without_profile: UnadaptedVas | None


def assess_vas(
    cases: Sequence[Case], unadapted: Sequence[Case], images: Sequence[VasImage], readings: Sequence[Readings]
) -> VasAssessment | None:
    """``unadapted`` holds the same exams scored without the profile, or none."""
    cases = [case for case in cases if case.vas]
    if not cases:
        return None
    labels, means, intervals, patients = vas_arrays(cases)
    results = [case.vas[1] for case in cases if case.vas]
    flagged, unfamiliar = np.array([(case.flagged, case.unfamiliar) for case in cases]).T
    # Read-outs are compared on the same images, also when one model cannot use some.
    table = _ImageTable([image for image in images if all(image.key in one.images for one in readings)])
    readouts = tuple(_assess_readouts(table, readings)) if table.labelled.any() else ()
    unscaled = [one for one in readouts if not one.with_profile]
    several_readers = np.isfinite(table.disagreement)
    return VasAssessment(
        **vars(vas_figures(labels, means, intervals, patients)),
        calibrated_on=calibrated_on(results),
        source=results[0].source,
        review=triage(np.abs(labels - means), np.array([r.sd for r in results]), unfamiliar, flagged, patients),
        reader_disagreement=bootstrap_mean(table.disagreement[several_readers], table.patients[several_readers]),
        readouts=readouts,
        predictions_against_each_other=against_each_other({one.name: one.points.means for one in unscaled}),
        uncertainties_against_each_other=against_each_other(
            {one.name: one.points.uncertainties for one in unscaled if one.error_ranking}
        ),
        without_profile=_without_profile(unadapted, means, intervals) if unadapted else None,
    )


class _ImageTable:
    """Columns by image. An image without a label still serves as another view of its exam."""

    def __init__(self, images: Sequence[VasImage]) -> None:
        self.keys = [image.key for image in images]
        self.patients = codes(np.array([patient for patient, _, _ in self.keys]))
        self.exams = self.patients * len(images) + codes(np.array([exam for _, exam, _ in self.keys]))
        self.views = codes(np.array([image.view for image in images]))
        self.labels = np.array([image.labels.vas for image in images], dtype=float)
        self.labelled = np.isfinite(self.labels)
        self.disagreement = reader_disagreement([image.labels.vas_readers for image in images])

    def values(self, readings: Readings) -> np.ndarray:
        return np.array([readings.images[key] for key in self.keys])


def _assess_readouts(table: _ImageTable, readings: Sequence[Readings]) -> Iterator[ReadoutAssessment]:
    regression = next((table.values(one)[:, 0] for one in readings if one.kind == "regression"), np.nan)
    labels, patients = table.labels[table.labelled], table.patients[table.labelled]
    seen: Counter[str] = Counter()
    for one in readings:
        seen[one.name] += 1
        values = table.values(one)
        differences = {
            "label": values[:, 0] - table.labels,
            "regression": values[:, 0] - (np.nan if one.with_profile else regression),
            "other_views": gap_to_other_views(values[:, 0], table.exams, table.views),
            "between_readers": table.disagreement,
        }
        means, uncertainties, *limits = values[table.labelled].T
        has_uncertainty = one.kind != "regression"
        yield ReadoutAssessment(
            name=one.name if seen[one.name] == 1 else f"{one.name} ({seen[one.name]})",
            model=one.model,
            with_profile=one.with_profile,
            calibrated_on=calibrated_on(case.vas[1] for case in one.cases if case.vas),
            by_exam=vas_figures(*vas_arrays(one.cases)),
            by_image=vas_figures(labels, means, np.column_stack(limits), patients),
            sliding_rmse=sliding_rmse(labels, means),
            uncertainty_against={
                name: uncertainty_trend(values[:, 1], difference, table.patients)
                for name, difference in differences.items()
                if has_uncertainty and np.isfinite(difference).any()
            },
            error_ranking=error_ranking(uncertainties, labels, means, patients) if has_uncertainty else None,
            points=Points(labels, means, uncertainties),
        )


def _without_profile(cases: Sequence[Case], adapted: np.ndarray, adapted_intervals: np.ndarray) -> UnadaptedVas:
    labels, means, intervals, patients = vas_arrays(cases)
    newly_covered = covered(labels, adapted_intervals).astype(int) - covered(labels, intervals)
    return UnadaptedVas(
        **vars(vas_figures(labels, means, intervals, patients)),
        change={
            "rmse": bootstrap(
                lambda rows: rmse(labels[rows], adapted[rows]) - rmse(labels[rows], means[rows]), patients
            ),
            "bias": bootstrap_mean(adapted - means, patients),
            "coverage": bootstrap_mean(newly_covered, patients),
            "interval_width": bootstrap_mean(np.diff(adapted_intervals - intervals)[:, 0], patients),
        },
    )
