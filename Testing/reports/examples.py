"""Results to write: made by hand where a test reads the numbers back, and simulated where it needs many."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydicom.uid import generate_uid

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.results import (
    BiradsResult,
    BreastResult,
    ExamResult,
    ImageResult,
    ModelSummary,
    Preview,
    Result,
    VasResult,
)
from Testing.builders import bundle_with, exam_of, image_with
from Testing.io.dicom_factory import breast, write_dicom

MODEL = ModelSummary("toy", "7", "Site A", {"birads": "ab12", "vas": "ab12"}, ("For tests only.",))
UNDECODABLE = "caf\udce9.dcm"  # What Python makes of a Latin-1 file name on a UTF-8 system.


def birads(probabilities=(0.05, 0.6, 0.33, 0.02), members="bc", calibrated_on="200 women"):
    category = CATEGORIES[np.argmax(probabilities)]
    return BiradsResult(category, dict(zip(CATEGORIES, probabilities, strict=True)), tuple(members), 0.9, calibrated_on)


def vas(mean=31.0, sd=9.5, source="categories", **fields):
    return VasResult(mean, sd, (mean - 14, mean + 17), 0.9, None, source, "gamma", **fields)


def image(laterality="L", view="CC", **fields):
    usual = ImageResult(f"{laterality}{view}.dcm", laterality, view, False, birads(calibrated_on=None), vas(), 0.5)
    return replace(usual, **fields)


def stored_image(folder, laterality="L", view="CC", **attributes):
    """The result of a DICOM file that is really there."""
    attributes = {"SOPInstanceUID": generate_uid(), "ImageLaterality": laterality} | attributes
    path = write_dicom(folder / f"{laterality}{view}.dcm", **attributes)
    return image(laterality, view, path=str(path), sop_instance_uid=attributes["SOPInstanceUID"])


def exam(*images, **fields):
    usual = ExamResult(
        "E1",
        "P1",
        birads(),
        vas(distribution=(0.0,) * 20 + (0.05,) * 20 + (0.0,) * 60),
        (),
        images or (image("R"), image("L")),
        (
            BreastResult("R", birads((0.0, 0.2, 0.7, 0.1), calibrated_on=None), vas(40.0)),
            BreastResult("L", birads((0.1, 0.8, 0.1, 0.0), calibrated_on=None), vas(22.0)),
        ),
        "2024-02-29",
        57,
    )
    return replace(usual, **{"review_codes": ("other",) * len(fields.get("review", ()))} | fields)


def without(head, whole):
    """The exam as a model without that head gives it."""
    images, breasts = (
        tuple(replace(part, **{head: None}) for part in parts) for parts in (whole.images, whole.breasts)
    )
    return replace(whole, images=images, breasts=breasts, **{head: None})


def result(*exams, skipped=()):
    return Result(MODEL, exams, skipped)


def preview(chest_wall_right=False, rows=192):
    """The evidence is one block in the upper half, near the chest wall."""
    pixels = breast(rows, 160)
    evidence = np.zeros(pixels.shape)
    evidence[rows // 3 : rows // 2, 16:48] = 1
    arrays = (np.rint(255 * pixels).astype(np.uint8), pixels > 0.1, evidence)
    return Preview(*(np.fliplr(array) if chest_wall_right else array for array in arrays))


class SimulatedCohort(Sequence):
    """Four-view exams from the real scorer, each built when it is asked for, as in a long run."""

    def __init__(self, size, distinct=20):
        generator = np.random.default_rng(0)
        scorer = Scorer(dict.fromkeys(("birads", "vas"), bundle_with()), None, 0.9)
        self._size = size
        self._exams = [scorer.score(_simulated_outputs(generator)) for _ in range(distinct)]

    def __len__(self):
        return self._size

    def __getitem__(self, index):
        number = range(self._size)[index]
        identity = {"id": f"1.2.826.0.1.3680043.8.498.{10**20 + number}", "patient_id": f"S{number:07}"}
        return replace(self._exams[number % len(self._exams)], study_date="2024-02-29", **identity)


def _simulated_outputs(generator):
    density = generator.normal(1.4, 0.8)
    images = []
    for side, view in ("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO"):
        own = density + generator.normal(0, 0.15)
        odds = np.exp(-2 * (np.arange(4) - own) ** 2)
        ood_reasons = ("it is unlike the training images",) if generator.random() < 0.01 else ()
        images.append(image_with(odds / odds.sum(), np.clip(8 + 19 * own, 3, 95), side, view, ood_reasons))
    return exam_of(*images)
