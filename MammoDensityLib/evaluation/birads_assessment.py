"""Everything that ``evaluate`` measures about the BI-RADS categories. Field names are JSON keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..categories import CATEGORIES, FIRST_DENSE
from ..statistics.agreement import confusion, linear_kappa, log_losses, roc_curve
from ..statistics.bootstrap import Estimate, bootstrap, bootstrap_mean
from ..statistics.category_mix import Distributions, Significance, compare_distributions, kl_t_test
from ..statistics.reliability import Reliability, reliability
from ..statistics.triage import Triage, triage
from ..statistics.view_agreement import ViewConsistency, view_consistency
from .cases import Case, birads_arrays, calibrated_on
from .headline import BiradsFigures, birads_figures

Answers = tuple[np.ndarray, np.ndarray]
"""The exams' probabilities and sets, each (N, 4)."""

_STANDARD_IMAGES = 4


@dataclass(frozen=True)
class UnadaptedBirads(BiradsFigures):
    """The same exams without the site profile. ``change`` is with it minus without it, from paired draws."""

    distributions: Distributions
    kl_t_test: Significance
    change: Mapping[str, Estimate]


@dataclass(frozen=True)
class ComparedBirads(BiradsFigures):
    """Another model, on the exams that both scored. ``difference`` is ours minus it, from paired draws."""

    model: str
    difference: Mapping[str, Estimate]


@dataclass(frozen=True)
class BiradsAssessment(BiradsFigures):
    calibrated_on: str | None
    confusion: tuple[tuple[int, ...], ...]
    roc: Mapping[str, tuple[float, ...]]
    set_sizes: tuple[int, ...]
    reliability: Mapping[str, Reliability]
    review: Mapping[str, Triage]
    distributions: Distributions
    views: Mapping[str, ViewConsistency]
    without_profile: UnadaptedBirads | None
    compared: tuple[ComparedBirads, ...] = ()


def assess_birads(
    cases: Sequence[Case], unadapted: Sequence[Case], others: Sequence[tuple[str, Sequence[Case]]] = ()
) -> BiradsAssessment | None:
    """``unadapted`` holds the same exams scored without the profile, or none. ``others`` are named models' cases."""
    cases = [case for case in cases if case.birads]
    if not cases:
        return None
    labels, probabilities, sets, patients = birads_arrays(cases)
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    dense, probability_dense = labels >= FIRST_DENSE, probabilities[:, FIRST_DENSE:].sum(axis=1)
    flagged, unfamiliar = np.array([(case.flagged, case.unfamiliar) for case in cases]).T
    return BiradsAssessment(
        **vars(birads_figures(labels, probabilities, sets, patients)),
        calibrated_on=calibrated_on(case.birads[1] for case in cases if case.birads),
        confusion=tuple(map(tuple, confusion(labels, predicted).tolist())),
        roc={name: roc_curve(labels == index, probabilities[:, index]) for index, name in enumerate(CATEGORIES)}
        | {"dense": roc_curve(dense, probability_dense)},
        set_sizes=tuple(np.bincount(sets.sum(axis=1) - 1, minlength=len(CATEGORIES)).tolist()),
        reliability={
            "category": reliability(confidence, predicted == labels, patients),
            "dense": reliability(probability_dense, dense, patients),
        },
        review={
            "category": triage(predicted != labels, 1 - confidence, unfamiliar, flagged, patients),
            "dense": triage(
                dense != (predicted >= FIRST_DENSE),
                np.where(predicted >= FIRST_DENSE, 1 - probability_dense, probability_dense),
                unfamiliar,
                flagged,
                patients,
            ),
        },
        distributions=compare_distributions(labels, predicted, patients),
        views={
            "two_or_more": _consistency(cases),
            "four": _consistency([case for case in cases if len(case.image_categories) == _STANDARD_IMAGES]),
        },
        without_profile=_without_profile(unadapted, probabilities, sets) if unadapted else None,
        compared=tuple(filter(None, (_compared(cases, *other) for other in others))),
    )


def _consistency(cases: Sequence[Case]) -> ViewConsistency:
    return view_consistency([case.image_categories for case in cases], [case.patient for case in cases])


def _without_profile(cases: Sequence[Case], adapted: np.ndarray, adapted_sets: np.ndarray) -> UnadaptedBirads:
    labels, probabilities, sets, patients = birads_arrays(cases)
    before, after = probabilities.argmax(axis=1), adapted.argmax(axis=1)
    return UnadaptedBirads(
        **vars(birads_figures(labels, probabilities, sets, patients)),
        distributions=compare_distributions(labels, before, patients),
        kl_t_test=kl_t_test(labels, before, after, patients),
        change=differences(labels, patients, (adapted, adapted_sets), (probabilities, sets)),
    )


def _compared(cases: Sequence[Case], model: str, others: Sequence[Case]) -> ComparedBirads | None:
    theirs = {(case.patient, case.exam): case for case in others if case.birads}
    if not (shared := [case for case in cases if (case.patient, case.exam) in theirs]):
        return None
    labels, probabilities, sets, patients = birads_arrays(shared)
    other = birads_arrays([theirs[case.patient, case.exam] for case in shared])[1:3]
    difference = differences(labels, patients, (probabilities, sets), other)
    return ComparedBirads(**vars(birads_figures(labels, *other, patients)), model=model, difference=difference)


def differences(labels: np.ndarray, patients: np.ndarray, first: Answers, second: Answers) -> dict[str, Estimate]:
    """The first's figures minus the second's, from paired draws of patients."""
    ours, theirs = first[0].argmax(axis=1), second[0].argmax(axis=1)
    added = first[1].astype(int) - second[1]
    return {
        "accuracy": bootstrap_mean((ours == labels).astype(int) - (theirs == labels), patients),
        "linear_kappa": bootstrap(
            lambda rows: linear_kappa(labels[rows], ours[rows]) - linear_kappa(labels[rows], theirs[rows]), patients
        ),
        "log_loss": bootstrap_mean(log_losses(labels, first[0]) - log_losses(labels, second[0]), patients),
        "coverage": bootstrap_mean(added[np.arange(len(labels)), labels], patients),
        "set_size": bootstrap_mean(added.sum(axis=1), patients),
    }
