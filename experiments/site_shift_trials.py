"""One draw of a site's patients: adapt on them in every way, and measure on other patients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from MammoDensityLib.adaptation.birads import candidates_of, exam_probabilities
from MammoDensityLib.adaptation.fit import Adaptable, fit_profile
from MammoDensityLib.adaptation.sample import Sample, sample_of
from MammoDensityLib.evaluation.cases import Case, birads_arrays, case_of, vas_arrays
from MammoDensityLib.models.outputs import ExamOutputs
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.profile.corrections import LastLayer, as_matrix
from MammoDensityLib.profile.site_profile import SiteProfile
from MammoDensityLib.statistics.agreement import linear_kappa, log_loss
from MammoDensityLib.statistics.vas_errors import coverage, rmse
from training.heads.distributions import fit_categories
from training.heads.linear import Linear

LEVEL = 0.9
_RIDGE = 5e-4  # For each image and feature; chosen on patients of the training tables.

Exams = Sequence[ExamOutputs]


@dataclass(frozen=True)
class Trial:
    """``images`` is the size that the draw aimed at; ``chosen`` is what auto chose."""

    images: int
    patients: int
    method: str
    figures: Mapping[str, float]
    chosen: str | None = None


def draw(exams: Exams, images: int, seed: int) -> tuple[list[ExamOutputs], list[ExamOutputs]]:
    """Whole patients at random until they have ``images`` images, and the rest."""
    counts: dict[str | None, int] = {}
    for exam in exams:
        counts[exam.patient_id] = counts.get(exam.patient_id, 0) + len(exam.images)
    order = np.random.default_rng([images, seed]).permutation(len(counts))
    patients, totals = list(counts), np.array(list(counts.values()))[order].cumsum()
    drawn = {patients[index] for index in order[: np.searchsorted(totals, images) + 1]}
    return [exam for exam in exams if exam.patient_id in drawn], [e for e in exams if e.patient_id not in drawn]


def fit_alone(sample: Sample) -> LastLayer:
    """A model from the site's images alone: a ridge on the frozen features, and categories from its held-out scores."""
    centre, scale = sample.features.mean(axis=0), sample.features.std(axis=0) + 1e-6
    features, labels = (sample.features - centre) / scale, sample.image_labels
    ridge = Ridge(_RIDGE * features.size)
    scores = cross_val_predict(ridge, features, labels, groups=sample.patients[sample.exam_of_image], cv=GroupKFold(5))
    ridge.fit(features, labels)
    score = Linear((ridge.coef_ / scale)[None], np.array([ridge.intercept_ - ridge.coef_ @ (centre / scale)]))
    head = fit_categories(scores[:, None], labels, sample.image_shares).after(score)
    return LastLayer(as_matrix(np.zeros((4, 4))), tuple(head.bias.tolist()), as_matrix(head.weight))


def birads_trials(model: Adaptable, site: Exams, test: Exams, images: int) -> Iterator[Trial]:
    """Auto goes the product's whole way, from the fit to the sets. The others need no sets, and are only fitted."""
    profile = fit_profile(site, {"birads": model}, name="the site", level=LEVEL).profile
    assert profile.birads is not None
    patients = len({exam.patient_id for exam in site})
    yield Trial(images, patients, "auto", birads_figures(model, profile, test), profile.birads.method)

    scorer = Scorer({"birads": model.bundle}, profile, LEVEL)
    sample, held_out = (sample_of([scorer.recognise(exam) for exam in exams], "birads") for exams in (site, test))
    fitters = {
        "vector": candidates_of("vector", patients)["vector"],
        "matrix": candidates_of("matrix", patients)["matrix"],
        "matrix, no ridge": candidates_of("matrix", patients, ridge=0)["matrix"],
        "finetune": candidates_of("finetune", patients)["finetune"],
        "finetune, warm": candidates_of("finetune", patients, start=model.head_parameters("birads"))["finetune"],
        "site images alone": fit_alone,
    }
    for method, fitter in fitters.items():
        probabilities = exam_probabilities(held_out, fitter(sample))
        yield Trial(images, patients, method, _agreement(held_out.labels, probabilities))


def vas_trial(model: Adaptable, site: Exams, test: Exams, images: int) -> Trial:
    fit = fit_profile(site, {"vas": model}, name="the simulated site", level=LEVEL)
    part = fit.heads["vas"]
    return Trial(images, part.patients, "auto", vas_figures(model, fit.profile, test), part.method)


def birads_figures(model: Adaptable, profile: SiteProfile | None, test: Exams) -> dict[str, float]:
    cases = _cases("birads", model, profile, test)
    labels, probabilities, sets, _ = birads_arrays(cases)
    return _agreement(labels, probabilities) | {
        "coverage": float(sets[np.arange(len(labels)), labels].mean()),
        "size": float(sets.sum(axis=1).mean()),
        "uncalibrated": float(np.mean([not case.birads[1].calibrated_on for case in cases if case.birads])),
    }


def vas_figures(model: Adaptable, profile: SiteProfile | None, test: Exams) -> dict[str, float]:
    cases = _cases("vas", model, profile, test)
    labels, means, limits, _ = vas_arrays(cases)
    return {
        "rmse": rmse(labels, means),
        "coverage": coverage(labels, limits),
        "size": float(np.diff(limits).mean()),
        "uncalibrated": float(np.mean([not case.vas[1].calibrated_on for case in cases if case.vas])),
    }


def _cases(head: str, model: Adaptable, profile: SiteProfile | None, test: Exams) -> list[Case]:
    scorer = Scorer({head: model.bundle}, profile, LEVEL)
    return [case_of(exam, scorer.score(exam)) for exam in test]


def _agreement(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    return {"kappa": linear_kappa(labels, probabilities.argmax(axis=1)), "log_loss": log_loss(labels, probabilities)}
