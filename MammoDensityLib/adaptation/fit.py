"""From a site's labelled exams to its profile. The networks have already run, so nothing here needs torch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..errors import MammoDensityError
from ..models.bundle import Bundle
from ..models.folders import LABEL_WORDING
from ..models.outputs import ExamOutputs
from ..profile.site_appearance import SiteAppearance
from ..profile.site_profile import LEAST_TO_KNOW_SITE, AreaAdaptation, BiradsAdaptation, SiteProfile, VasAdaptation
from ..results import Skipped
from ..uncertainty.conformal import check_level
from ..uncertainty.head_kinds import Head
from ..uncertainty.readouts import check_readout, read_out, readouts_of
from ..uncertainty.site_spread import widened
from . import cautions
from .axis import density_scores
from .birads import adapt_birads, assess_birads, candidates_of, unadapted_probabilities
from .dense_scale import adapt_area, assess_area, dense_sample
from .figures import HeadFit, MixFit, calibration_of
from .fitting_exams import gather
from .labelled import LEAST_PATIENTS
from .methods import DEFAULT_RIDGE, check_method
from .sample import Sample, counted_images, sample_of
from .vas_scale import adapt_vas, assess_vas
from .verdict import Verdict, judge


class Adaptable(Protocol):
    """The part of a loaded model that a fit reads."""

    @property
    def bundle(self) -> Bundle: ...

    @property
    def hash(self) -> str: ...

    def head_parameters(self, head: str) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass(frozen=True)
class SiteFit:
    """The profile, and for each adapted head its cross-validated figures at ``level`` and its verdict.

    A fit without labels has ``mix`` in the place of figures.
    """

    profile: SiteProfile
    level: float
    heads: Mapping[str, HeadFit]
    verdicts: Mapping[str, Verdict]
    warnings: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    mix: MixFit | None = None


def fit_profile(
    outputs: Iterable[ExamOutputs],
    models: Mapping[str, Adaptable],
    *,
    name: str,
    method: str = "auto",
    level: float = 0.9,
    readout: str | None = None,
    ridge: float = DEFAULT_RIDGE,
    warm_start: bool = False,
    skipped: Sequence[Skipped] = (),
    tissue_hash: str = "",
) -> SiteFit:
    """Adapt each head of ``models`` that has labels. ``method``, ``ridge`` and ``warm_start`` concern BI-RADS.

    ``level`` is that of the figures: the profile serves every level. ``skipped`` are the files that the scan left out.
    ``tissue_hash`` is that of the model that measured the areas, which are adapted too if they have labels.
    """
    check_level(level)
    check_method(method, ridge)
    check_name(name)
    site = gather(outputs, models, skipped)
    heads, labelled = site.heads, site.labelled
    warnings = list(cautions.about_images(site, [models[head].bundle for head in heads if head in models]))
    warnings += [_unused(head, models) for head in LABEL_WORDING if labelled[head] and head not in heads]
    birads = vas = area = None
    fits = {}
    if "birads" in heads:
        model = models["birads"]
        own = model.bundle.heads["birads"]
        sample = sample_of(labelled["birads"], "birads")
        before, sample = unadapted_probabilities(sample, own), _as_analysed(sample, own)
        start = model.head_parameters("birads") if warm_start else None
        layers, scores = adapt_birads(sample, candidates_of(method, sample.patient_count, ridge, start))
        calibration = calibration_of(sample, scores, _calibrated_on(name, labelled["birads"], model.bundle))
        birads = BiradsAdaptation(model.hash, layers.method, layers.fitted, calibration, _kinds(labelled["birads"]))
        threshold = _own_threshold(model.bundle, "birads", "categories", level)
        fits["birads"] = assess_birads(sample, before, layers, scores, level, threshold)
        warnings += cautions.about_categories(sample)
        warnings += cautions.about_direction("birads", sample, density_scores(sample.logits))
    if "vas" in heads:
        model = models["vas"]
        sample = sample_of(labelled["vas"], "vas")
        own = model.bundle.heads["vas"]
        readout = readout or readouts_of(own.kind)[0]
        check_readout(own.kind, readout)
        estimates = read_out(_as_analysed(sample, own).logits, own, readout)
        scales, scores = adapt_vas(sample, estimates)
        calibration = calibration_of(sample, scores, _calibrated_on(name, labelled["vas"], model.bundle))
        vas = VasAdaptation(model.hash, readout, scales.fitted, calibration, _kinds(labelled["vas"]))
        threshold = _own_threshold(model.bundle, "vas", readout, level)
        wide = read_out(widened(sample.logits, own), own, readout) if own.site_spread else estimates
        fits["vas"] = assess_vas(sample, estimates, wide, scales, scores, level, threshold)
        warnings += cautions.about_direction("vas", sample, estimates.mean)
    if "area" in heads:
        sample = dense_sample(labelled["area"])
        dense_scales, scores = adapt_area(sample)
        calibration = calibration_of(sample, scores, f"{sample.patient_count} patients of {name}")
        area = AreaAdaptation(tissue_hash, dense_scales.fitted, calibration, _kinds(labelled["area"]))
        fits["area"] = assess_area(sample, dense_scales, scores, level)
        warnings += cautions.about_direction("area", sample, sample.logits[:, 0])
    warnings += [warning for head, fit in fits.items() for warning in cautions.about_fit(head, fit, level)]
    verdicts = {head: judge(head, fit, level, auto=method == "auto" or head != "birads") for head, fit in fits.items()}
    profile = profile_of(name, birads, vas, site.exams, site.appearance, area)
    return SiteFit(profile, level, fits, verdicts, tuple(warnings), site.skipped)


def check_name(name: str) -> None:
    if not (isinstance(name, str) and name.strip()):
        raise MammoDensityError("A site profile needs a name, which every result will show.")


def _as_analysed(sample: Sample, head: Head) -> Sample:
    """With the logits that an analysis will apply the profile to."""
    if sample.patient_count >= LEAST_TO_KNOW_SITE:
        return sample
    return replace(sample, logits=widened(sample.logits, head))


def _unused(head: str, models: Mapping[str, Adaptable]) -> str:
    few = head in (*models, "area")
    reason = f"they cover fewer than {LEAST_PATIENTS} patients" if few else "the model has no such head"
    return f"The {LABEL_WORDING[head]} labels were not used: {reason}."


def _calibrated_on(name: str, exams: Sequence[ExamOutputs], bundle: Bundle) -> str:
    trained_on = cautions.patients_in_training(exams, bundle)
    caveat = f", {trained_on} of whom the model was trained on" if trained_on else ""
    return f"{len({exam.patient_id for exam in exams})} patients of {name}{caveat}"


def _own_threshold(bundle: Bundle, head: str, readout: str, level: float) -> float | None:
    calibration = bundle.heads[head].calibrations.get(readout)
    return calibration.threshold(level) if calibration else None


def profile_of(
    name: str,
    birads: BiradsAdaptation | None,
    vas: VasAdaptation | None,
    exams: Sequence[ExamOutputs],
    appearance: SiteAppearance | None = None,
    area: AreaAdaptation | None = None,
) -> SiteProfile:
    return SiteProfile(
        name,
        birads,
        vas,
        kinds=_kinds(exams),
        manufacturers=_distinct(image.info.manufacturer for exam in exams for image, _ in counted_images(exam)),
        pixel_hashes=_distinct(image.pixel_hash for exam in exams for image in exam.images),
        look=appearance,
        area=area,
        scanner_models=_distinct(image.info.scanner_model for exam in exams for image, _ in counted_images(exam)),
    )


def _kinds(exams: Sequence[ExamOutputs]) -> tuple[str, ...]:
    return _distinct(image.info.kind for exam in exams for image, _ in counted_images(exam))


def _distinct(values: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted(set(filter(None, values))))
