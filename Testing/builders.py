"""Bundles and raw outputs made by hand, for tests that need no network."""

import numpy as np

from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.models.bundle import Bundle, TrainingData
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.uncertainty.conformal import Calibration
from MammoDensityLib.uncertainty.head_kinds import Head


def bundle_with(heads=("birads", "vas"), scores=(0.8,) * 20, kinds=("unknown",), architecture="resnet18"):
    calibration = Calibration("the test's labels", scores)
    both = {
        "birads": Head("categories", calibrations={"categories": calibration}),
        "vas": Head("classification", "categories", calibrations={"distribution-free": calibration}),
    }
    return Bundle(
        "toy",
        "1",
        architecture,
        Preprocessing("matthews", 64, 48),
        {head: both[head] for head in heads},
        TrainingData("nothing", kinds),
        "Apache-2.0",
    )


def image_with(probabilities=(0.02, 0.9, 0.06, 0.02), vas=30, side="L", view="CC", ood_reasons=(), warnings=(), **info):
    logits = {"birads": np.log(probabilities), "vas": -0.5 * ((np.arange(1, 101) - vas) / 5) ** 2}
    info = ImageInfo(f"{side}{view}.png", laterality=side, view=view, **info)
    return ImageOutputs(info, "", dict.fromkeys(logits, np.zeros(3)), logits, ood_reasons, warnings)


def exam_of(*images):
    return ExamOutputs("exam", "patient", images)
