"""Simulated networks' outputs for women of known density, so that an evaluation needs no images."""

from dataclasses import replace
from functools import cache

import numpy as np

from MammoDensityLib.evaluation.breakdown import find_columns
from MammoDensityLib.evaluation.collect import Collector
from MammoDensityLib.evaluation.labelled_exams import Selection
from MammoDensityLib.evaluation.metrics import evaluate
from MammoDensityLib.io.mammogram import ImageInfo, Labels
from MammoDensityLib.models.bundle import TrainingData
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.profile.corrections import LastLayer, VasScale
from MammoDensityLib.profile.site_profile import BiradsAdaptation, SiteProfile, VasAdaptation
from MammoDensityLib.results import Area, ModelSummary, Skipped
from MammoDensityLib.uncertainty.conformal import Calibration
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.vas_estimates import BINS
from Testing.builders import bundle_with

SHIFT = 8  # The simulated models read this many points too high, which the profile undoes.
_EDGES = (15, 35, 60)
_CENTRES = np.array([5, 25, 45, 75])
_WIDTH = 9
_VIEWS = (("L", "CC"), ("L", "MLO"), ("R", "CC"), ("R", "MLO"))


def simulated_exams(women, kind="classification"):
    """The women are the same for every kind of head. Some images are harder, for the readers and the model alike."""
    truth, model = np.random.default_rng(0), np.random.default_rng(len(kind))
    for woman in range(women):
        density = 100 * truth.beta(2.2, 3.8)
        category = int(np.searchsorted(_EDGES, density + truth.normal(0, 4)))
        images = []
        for side, view in _VIEWS:
            spread = truth.uniform(2, 9)
            readers = tuple(np.clip(density + truth.normal(0, spread, 2), 0, 100).tolist())
            seen = density + SHIFT + truth.normal(0, spread) + model.normal(0, spread / 3)
            info = ImageInfo(
                f"{woman}-{side}{view}.png",
                f"woman {woman}",
                laterality=side,
                view=view,
                labels=Labels(category, sum(readers) / 2, readers),
                columns={"Room Name": f"Room {8 + woman % 3}"},
            )
            vas = {
                "classification": -(((BINS - seen) / spread) ** 2) / 2,
                "ordinal": 1.8 * (seen + 0.5 - BINS) / spread,
                "regression": np.array([seen]),
            }
            logits = {"birads": -(((_CENTRES - seen) / _WIDTH) ** 2) / 2, "vas": vas[kind]}
            images.append(ImageOutputs(info, f"pixels of {info.path}", dict.fromkeys(logits, np.zeros(1)), logits))
        yield ExamOutputs("exam", f"woman {woman}", tuple(images))


def simulated_model(heads=("birads", "vas"), kind="classification", fitted_on=()):
    bundle = bundle_with(heads)
    own = {"vas": Head(kind, "readers", residual_sd=6.0)} if "vas" in heads else {}
    return replace(bundle, heads=bundle.heads | own, training_data=TrainingData("nothing", pixel_hashes=fitted_on))


def simulated_profile(fitted_on=()):
    layer = LastLayer(bias=tuple((-SHIFT * _CENTRES / _WIDTH**2).tolist()))
    return SiteProfile(
        "Our site",
        BiradsAdaptation("", "vector", layer, Calibration("simulated labels", (0.8,) * 20)),
        VasAdaptation("", "distribution-free", VasScale(-SHIFT), Calibration("simulated labels", (0.8,) * 20)),
        pixel_hashes=fitted_on,
    )


class AreaScorer(Scorer):
    """Gives each image the area that ``with_percent_dense`` put among its columns."""

    def score(self, exam):
        result = super().score(exam)
        return replace(result, images=tuple(replace(image, area=image.columns.get("area")) for image in result.images))


def scorer_of(bundle=None, profile=None):
    bundle = bundle or simulated_model()
    return AreaScorer(dict.fromkeys(bundle.heads, bundle), profile, 0.9)


def evaluation_of(exams, bundle=None, profile=None, by=(), compare=()):
    """``compare`` holds the kind and the outputs of each other VAS model."""
    collector = Collector(scorer_of(bundle, profile), find_columns(by, ["Room Name"]))
    for exam in exams:
        collector.add(exam)
    for kind, outputs in compare:
        collector.compare_with({"vas": simulated_model(["vas"], kind)}, outputs)
    return evaluate(collector, Selection((), 0, (), ()), ModelSummary("toy", "1", profile and profile.name))


def with_images(exam, change):
    return replace(exam, images=tuple(map(change, exam.images)))


def with_info(exam, **fields):
    return with_images(exam, lambda image: replace(image, info=replace(image.info, **fields)))


def with_percent_dense(exam, theirs, ours, source="model"):
    def change(image, figure, measured):
        columns = {"percent_dense": str(figure), "area": measured and Area(None, None, None, measured, source)}
        return replace(image, info=replace(image.info, columns=image.info.columns | columns))

    return replace(exam, images=tuple(map(change, exam.images, theirs, ours)))


@cache
def full_evaluation():
    """One with every part."""
    first, *others = simulated_exams(100)
    first = with_percent_dense(first, [20, 22, 25, 19], [24, 21, 28, 23])
    exams = [replace(first, skipped=(Skipped("lost.png", "it is damaged"),)), *others]
    profile = simulated_profile((first.images[0].pixel_hash,))
    compare = [(kind, simulated_exams(100, kind)) for kind in ("ordinal", "regression")]
    return evaluation_of(exams, profile=profile, by=["room name"], compare=compare)
