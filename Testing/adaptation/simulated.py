"""A simulated site, and a model whose logits are right for it until they are shifted."""

from dataclasses import dataclass, field, replace

import numpy as np

from MammoDensityLib.adaptation.fit import fit_profile
from MammoDensityLib.adaptation.sample import sample_of
from MammoDensityLib.io.mammogram import ImageInfo, Labels
from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.profile.corrections import softmax
from Testing.builders import bundle_with

FEATURES = 8
WEIGHT = np.outer(np.arange(4) - 1.5, np.eye(FEATURES)[0]) * 2.5
BIAS = np.array([-3.0, 0, 0, -3])
VIEWS = (("L", "CC"), ("R", "MLO"))


@dataclass(frozen=True)
class FakeModel:
    bundle: Bundle = field(default_factory=bundle_with)
    hash: str = "f" * 64

    def head_parameters(self, head):
        return WEIGHT, BIAS


def site(patients, seed=0, shift=0.0, hidden=0.0, vas=None, visits=1):
    """The readers see the score plus ``shift``, plus ``hidden`` times a feature that the model ignores.

    ``vas`` is the (offset, slope) of their VAS on the model's; their noise is 1.5 of the model's SDs.
    """
    random = np.random.default_rng(seed)
    exams = []
    for patient in range(patients):
        woman = random.normal(size=FEATURES)
        truth = softmax(WEIGHT @ woman + BIAS + (shift + hidden * woman[1]) * (np.arange(4) - 1.5))
        density, sd = int(random.choice(4, p=truth)), random.uniform(2, 6)
        mean = 40 + 20 * np.tanh(woman[0])
        score = vas and vas[0] + vas[1] * mean + 1.5 * sd * random.normal()
        for visit in range(visits):
            images = []
            for side, view in VIEWS:
                features = woman + 0.05 * random.normal(size=FEATURES)
                logits = {"birads": WEIGHT @ features + BIAS, "vas": -0.5 * ((np.arange(1, 101) - mean) / sd) ** 2}
                labels = Labels(density, score, row=2 + len(exams) * len(VIEWS) + len(images))
                path = f"/secret/woman{patient}-{visit}{side}.png"
                info = ImageInfo(path, f"woman{patient}", f"visit{visit}", side, view, "ffdm", "Acme", labels=labels)
                images.append(ImageOutputs(info, random.bytes(8).hex(), dict.fromkeys(logits, features), logits))
            exams.append(ExamOutputs(f"visit{visit}", f"woman{patient}", tuple(images)))
    return exams


def birads_sample(patients, **options):
    return sample_of(site(patients, **options), "birads")


def fitted(exams, model=None, heads=("birads", "vas"), **options):
    return fit_profile(exams, dict.fromkeys(heads, model or FakeModel()), name="Clinic", **options)


def changed(exam, only=None, **changes):
    """``changes`` are fields of the labels or of the outputs, for all images or those at the indices ``only``."""
    labels = {name: changes.pop(name) for name in ("density", "vas") if name in changes}

    def change(image):
        return replace(image, info=replace(image.info, labels=replace(image.info.labels, **labels)), **changes)

    images = (change(image) if only is None or index in only else image for index, image in enumerate(exam.images))
    return replace(exam, images=tuple(images))
