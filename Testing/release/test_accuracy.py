"""A floor under each default model on part of its own training table. It guards the code, and measures nothing."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from MammoDensityLib import analyze
from MammoDensityLib.models.folders import RELEASED_DEFAULTS
from MammoDensityLib.pipeline import decode
from Testing.training.support import read_rows

PRETRAINED = Path(__file__).parents[2] / "MammoDensityLib" / "pretrained"
WOMEN = 48
# The least number right and the greatest log loss: one image and 0.03 from what the model reaches.
FLOORS = {"default-1": (36, 0.59), "default-2": (30, 0.72), "default-3": (34, 0.70)}


def clears_its_floor(model, data):
    """On the last image of each woman."""
    rows = list({row["patient_id"]: row for row in read_rows(data / "rsna" / "adapt.csv")}.values())[:WOMEN]
    labels = {data / "rsna" / row["path"]: row["density"] for row in rows}
    exams = analyze(labels, model, workers=0).exams
    pairs = [(exam.birads, labels[Path(exam.images[0].path)]) for exam in exams]
    right = sum(birads.category == label for birads, label in pairs)
    loss = -np.mean([np.log(birads.probabilities[label]) for birads, label in pairs])
    print(f"{right} of {len(pairs)} right, with a log loss of {loss:.3f}")
    return right >= FLOORS[model][0] and loss <= FLOORS[model][1]


@pytest.mark.parametrize("model", sorted(folder.name for folder in PRETRAINED.glob("default-*")))
def test_a_default_model_clears_its_floor(model, data):
    assert model in FLOORS, "every default model needs a floor"
    assert clears_its_floor(model, data)


@pytest.mark.parametrize(
    ("model", "axis"),
    [("default-1", 1), (RELEASED_DEFAULTS[0].name, 2)],
    ids=["the first default, upside down", "the current default, with the chest wall on the wrong side"],
)
def test_a_breast_that_is_prepared_flipped_falls_through_the_floor(data, monkeypatch, model, axis):
    """The current default was trained on images that are upside down too, so that fault does not trouble it."""

    def flipped(mammogram, spec, prepare=decode.prepare):
        prepared = prepare(mammogram, spec)
        return replace(prepared, array=np.flip(prepared.array, axis).copy())

    monkeypatch.setattr(decode, "prepare", flipped)
    assert not clears_its_floor(model, data)
