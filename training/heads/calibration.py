"""Conformal calibration of a trained head, by exam, on patients used neither for fitting nor for selection."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from MammoDensityLib.evaluation.headline import headline_figures
from MammoDensityLib.io.tables.labels import exam_density, exam_vas
from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs, image_weights
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.statistics.arrays import json_ready
from MammoDensityLib.uncertainty.conformal import Calibration
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.readouts import readouts_of
from MammoDensityLib.uncertainty.sets import label_scores
from MammoDensityLib.uncertainty.vas_estimates import interval_scores, mix

from ..data.examples import Example
from ..data.rows import Rows
from ..data.split import FEWEST_TO_CALIBRATE
from .links import threshold_rows

_LEVEL = 0.9


def calibrated(bundle: Bundle, exams: Sequence[ExamOutputs]) -> Bundle:
    """Add each read-out's scores and the figures on those patients or, when they are too few, a note that says so."""
    ((name, head),) = bundle.heads.items()
    chosen = _one_for_each_patient(exams)
    if len(chosen) < FEWEST_TO_CALIBRATE:
        note = (
            f"Not calibrated: too few patients to calibrate ({len(chosen)} could be held out, and the {_LEVEL} level "
            f"needs {FEWEST_TO_CALIBRATE}). Every level is only nominal until `mammodensity adapt` calibrates it."
        )
        return replace(bundle, notes=(*bundle.notes, note))
    calibrations, figures = {}, {}
    for readout in readouts_of(head.kind) if name == "vas" else (head.kind,):
        scorer = Scorer({name: bundle}, None, _LEVEL, readout)
        scores = sorted(_score(exam, name, scorer) for exam in chosen)
        calibrations[readout] = Calibration(f"{len(chosen):,} patients held out of its training data", tuple(scores))
        figures[readout] = _figures(exams, name, scorer)
    heads = {name: replace(head, calibrations=calibrations)}
    return replace(bundle, heads=heads, figures={**bundle.figures, "calibration_patients_by_exam": figures})


def with_calibrated_head(bundle: Bundle, name: str, head: Head, rows: Rows, logits: np.ndarray, sites: str) -> Bundle:
    """Add a head, calibrated on labelled rows and their held-out logits. ``sites`` ends its ``calibrated_on``."""
    chosen = threshold_rows(rows)
    rows, logits = rows[chosen], logits[chosen]
    outputs = (ImageOutputs(e.info, e.pixel_hash, {}, {name: own}) for e, own in zip(rows.images, logits, strict=True))
    alone = calibrated(replace(bundle, heads={name: head}, figures={}), exams_of(rows.images, outputs))
    medium = "film" if rows.film.all() else "digital"
    calibrations = {
        key: replace(own, calibrated_on=f"{len(own.scores):,} cross-validated {medium} exams {sites}")
        for key, own in alone.heads[name].calibrations.items()
    }
    return replace(
        bundle,
        heads={**bundle.heads, name: replace(head, calibrations=calibrations)},
        figures={**bundle.figures, name: alone.figures},
        notes=tuple(dict.fromkeys(alone.notes)),
    )


def exams_of(examples: Iterable[Example], outputs: Iterable[ImageOutputs]) -> list[ExamOutputs]:
    """The examples' outputs by exam, as the pipeline would give them."""
    exams: dict[tuple[int, str], list[ImageOutputs]] = {}
    for example, image in zip(examples, outputs, strict=True):
        exams.setdefault((example.exam, example.patient), []).append(image)
    return [ExamOutputs(str(exam), patient, tuple(images)) for (exam, patient), images in exams.items()]


def _one_for_each_patient(exams: Sequence[ExamOutputs]) -> list[ExamOutputs]:
    """A woman's exams share their errors. One with no familiar image gets no calibrated result, so it is left out."""
    familiar = [exam for exam in exams if not all(image.ood_reasons for image in exam.images)]
    return list({exam.patient_id: exam for exam in familiar}.values())


def _score(exam: ExamOutputs, name: str, scorer: Scorer) -> float:
    weights, infos = image_weights(exam.images)[None], [image.info for image in exam.images]
    if name == "birads":
        return label_scores(weights @ scorer.probabilities(exam.images), np.array([exam_density(infos)])).item()
    return interval_scores(mix(scorer.vas_estimates(exam.images), weights), np.array([exam_vas(infos)])).item()


def _figures(exams: Sequence[ExamOutputs], name: str, scorer: Scorer) -> dict[str, Any]:
    """Coverage is left out: these patients set it, so only others can measure it."""
    figures = json_ready(getattr(headline_figures(exams, scorer), name))
    kept = ("patients", "accuracy", "linear_kappa", "macro_auc", "log_loss", "rmse", "bias", "spearman")
    return {key: figures[key] for key in kept if key in figures}
